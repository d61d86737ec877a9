package shell_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/shell"
)

// cancelWhenReady runs a command that has the named pipe `held` open, and cancels it once it
// prints "ready". It fails the test if any process still has the pipe when the task has ended.
func cancelWhenReady(t *testing.T, command string) (log string, err error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	task := workertest.NewTask()
	task.Dir = t.TempDir()
	task.OnLog = func(text string) {
		if strings.Contains(text, "ready") {
			cancel()
		}
	}
	held := filepath.Join(task.Dir, "held")
	if err := syscall.Mkfifo(held, 0o600); err != nil {
		t.Fatal(err)
	}
	fields, _ := json.Marshal(map[string]string{"command": "exec 9<>held; " + command})
	_, err = task.Run(ctx, worker.Handle(shell.Run), string(fields))
	if pipe, err := os.OpenFile(held, os.O_WRONLY|syscall.O_NONBLOCK, 0); !errors.Is(err, syscall.ENXIO) {
		pipe.Close()
		t.Errorf("a process outlived the task (%v)", err)
	}
	return task.Log(), err
}

func TestCancellingLeavesNothingOfTheSession(t *testing.T) {
	for name, command := range map[string]string{
		"a child with its own group": `timeout 600 sh -c 'echo ready; sleep 600'; true`,
		"job control":                `set -m; sleep 600 & echo ready; wait`,
		"a child that ignores TERM":  `set -m; sh -c 'trap "" TERM; echo ready; sleep 600' & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := cancelWhenReady(t, command); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestChildrenHaveTheGracePeriod(t *testing.T) {
	const tidy = `trap "sleep 0.3; echo tidied; exit" TERM; `
	for name, command := range map[string]string{
		"in the foreground": `sh -c '` + tidy + `echo ready; sleep 600'; true`,
		"in another group":  `set -m; sh -c '` + tidy + `echo ready; sleep 600' & wait`,
		"stopped":           `sh -c '` + tidy + `echo ready; kill -STOP $$; sleep 600'; true`,
		"left behind":       `mkfifo up; set -m; sh -c '` + tidy + `echo >up; while :; do sleep 0.05; done' & read <up`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if log, _ := cancelWhenReady(t, command); !strings.Contains(log, "tidied\n") {
				t.Errorf("the log is %q", log)
			}
		})
	}
}
