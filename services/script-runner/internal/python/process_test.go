package python_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// holding starts a child that holds the named pipe `held`, and ignores SIGTERM if it is told to.
const holding = `import os, subprocess, time
def start(prelude=""):
    subprocess.Popen(["sh", "-c", prelude + "exec sleep 600"], stdin=os.open("held", os.O_RDWR), process_group=0)
`

// wantNoHolder fails the test if, at its end, any process still has the task's pipe.
func (k *task) wantNoHolder() *task {
	held := filepath.Join(k.Dir, "held")
	if err := syscall.Mkfifo(held, 0o600); err != nil {
		k.t.Fatal(err)
	}
	k.t.Cleanup(func() {
		if pipe, err := os.OpenFile(held, os.O_WRONLY|syscall.O_NONBLOCK, 0); !errors.Is(err, syscall.ENXIO) {
			pipe.Close()
			k.t.Errorf("a process outlived the task (%v)", err)
		}
	})
	return k
}

func TestCancellingEndsEveryProcess(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	k := newTask(t, holding+`def main():
    start("trap '' TERM; ")
    try:
        print("ready"); time.sleep(600)
    finally:
        print("tidied")`).wantNoHolder()
	k.OnLog = func(string) { cancel() }
	if _, err := k.try(ctx, nil); !errors.Is(err, context.Canceled) || !strings.Contains(k.Log(), "tidied\nStopped at:") {
		t.Errorf("got %v, and the log\n%s", err, k.Log())
	}
}

func TestLeavingAChildBehindFailsTheTask(t *testing.T) {
	t.Parallel()
	_ = newTask(t, holding+"def main(): start()").wantNoHolder().fails(nil, "left processes or threads that were still running")
}

func TestACrashLeavesNoChild(t *testing.T) {
	t.Parallel()
	k := newTask(t, holding+"def main(): start(); os.abort()").wantNoHolder()
	_ = k.fails(nil, "SIGABRT")
	if !strings.Contains(k.Log(), `task.py", line 4 in main`) {
		t.Errorf("the log is\n%s", k.Log())
	}
}

func TestAFloodFailsTheTask(t *testing.T) {
	t.Parallel()
	_ = newTask(t, "def main():\n    while True: print('x' * 10_000)").fails(nil, "printed over 60 MB")
}

func TestTasksOutliveTheWarmInterpreter(t *testing.T) {
	t.Parallel()
	own := fields{"env": fields{"PYTHONHASHSEED": "2"}} // so that no other test has it
	want(t, newTask(t, "import os\ndef main(): os.kill(os.getppid(), 9); return 1").run(own), "1")
	for range 3 {
		want(t, newTask(t, "def main(): return 2").run(own), "2")
	}
}

func TestAForkCanBeEndedAtOnce(t *testing.T) {
	t.Parallel()
	want(t, newTask(t, `import multiprocessing, time
def ended():
    child = multiprocessing.Process(target=time.sleep, args=[5])
    child.start(); child.terminate(); child.join()
    return child.exitcode
def main(): return list({ended() for _ in range(20)})`).run(nil), "[-15]")
}

func TestAnUpgradedPackageIsSeenByTheNextTask(t *testing.T) {
	t.Parallel()
	k := newTask(t, "import requests\ndef main(): return requests.version")
	folder := filepath.Join(k.Dir, "site-packages")
	for _, version := range []string{"1", "22"} {
		if err := os.RemoveAll(filepath.Join(folder, "requests")); err != nil {
			t.Fatal(err)
		}
		k.with("site-packages/requests/__init__.py", "version = "+version)
		want(t, k.run(fields{"env": fields{"PYTHONPATH": folder}}), version)
	}
}
