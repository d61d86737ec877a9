package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"testing"
)

func TestACommandIsPassedSIGTERMButNoSecondCtrlC(t *testing.T) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for _, c := range []struct {
		script string
		want   exitCode
	}{
		{"kill -INT $PPID; sleep 0.1; exit 7", 7},
		{"trap 'kill $!; exit 8' TERM; sleep 10 & kill -TERM $PPID; wait", 8},
	} {
		if err := runCommand(ctx, []string{"sh", "-c", c.script}, "A=b"); !errors.Is(err, c.want) {
			t.Errorf("%s: %v", c.script, err)
		}
	}
}
