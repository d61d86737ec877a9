package python_test

import (
	"context"
	"errors"
	"testing"
)

func TestCancellingReachesOtherSessions(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	k := newTask(t, holding+`def main():
    subprocess.Popen(["sleep", "600"], stdin=os.open("held", os.O_RDWR), start_new_session=True)
    print("ready"); time.sleep(600)`).wantNoHolder()
	k.OnLog = func(string) { cancel() }
	if _, err := k.try(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, and the log\n%s", err, k.Log())
	}
}
