package shell_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestCancellingReachesOtherSessions(t *testing.T) {
	for name, command := range map[string]string{
		"a child":                    `setsid -w sh -c 'echo ready; sleep 600'; true`,
		"a daemon that ignores TERM": `(env -i setsid -f /bin/sh -c 'trap "" TERM; echo ready; sleep 600' &); sleep 600`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := cancelWhenReady(t, command); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestACommandThatEndsByItselfMayLeaveADaemon(t *testing.T) {
	output, _, err := run(t, `mkfifo up; setsid -f sh -c 'echo $$ >up; exec sleep 60' >/dev/null 2>&1; cat up`)
	pid, _ := strconv.Atoi(strings.Trim(output, `"`))
	if err != nil || pid == 0 {
		t.Fatalf("got %s, %v", output, err)
	}
	defer func() { _ = syscall.Kill(pid, syscall.SIGKILL) }()
	if _, err := cancelWhenReady(t, "echo ready; sleep 600"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if state, _, _ := run(t, "cut -d' ' -f3 /proc/"+strconv.Itoa(pid)+"/stat"); state != `"S"` {
		t.Errorf("after another task was cancelled, the daemon's state is %s", state)
	}
}
