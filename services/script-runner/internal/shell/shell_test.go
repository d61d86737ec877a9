package shell_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/shell"
)

func run(t *testing.T, command string) (output, log string, err error) {
	task := workertest.NewTask()
	task.Dir = t.TempDir()
	fields, _ := json.Marshal(map[string]any{"command": command, "env": map[string]string{"ADDED": "{{ ds }}"}})
	output, err = task.Run(t.Context(), worker.Handle(shell.Run), string(fields))
	return output, task.Log(), err
}

func TestTheOutputIsTheLastLine(t *testing.T) {
	t.Setenv("SLUICE_SECRET_KEY", "not for tasks")
	for command, want := range map[string]string{
		"echo one; echo two; echo noise >&2":     `"two"`,
		"printf unfinished":                      `"unfinished"`,
		"printf 'dos\\r\\n'":                     `"dos"`,
		`echo "$ADDED/$SLUICE_SECRET_KEY"`:       `"2026-01-02/"`,
		"cat; echo stdin is empty":               `"stdin is empty"`,
		"sleep 600 & echo not held by its child": `"not held by its child"`,

		"# " + strings.Repeat("long ", 100_000) + "\necho past the limit of an argument": `"past the limit of an argument"`,
	} {
		if output, _, err := run(t, command); output != want || err != nil {
			t.Errorf("%.50s gives %s, %v", command, output, err)
		}
	}
}

func TestExitStatuses(t *testing.T) {
	if _, _, err := run(t, "exit 99"); !errors.Is(err, fault.ErrSkip) {
		t.Errorf("99 gives %v", err)
	}
	_, log, err := run(t, "echo out; echo cause >&2; exit 2")
	if err == nil || err.Error() != "exit status 2: cause" || fault.IsPermanent(err) || !strings.Contains(log, "out\n") || !strings.Contains(log, "cause\n") {
		t.Errorf("2 gives %v, and logs %q", err, log)
	}
}

func TestALongLineIsLoggedWhole(t *testing.T) {
	const numbers = "seq -s , "
	output, log, err := run(t, numbers+"100000")
	if err != nil || !strings.HasSuffix(output, `,100000"`) || output != `"`+strings.ReplaceAll(log, "\n", "")+`"` {
		t.Errorf("an output of %d bytes, with a log of %d: %v", len(output), len(log), err)
	}
	output, log, err = run(t, numbers+"2500000; echo done")
	if commas := strings.Count(log, ","); output != `"done"` || commas != 2_499_999 || err != nil {
		t.Errorf("past the limit of an output: %.50s, with %d commas in the log: %v", output, commas, err)
	}
	_, _, err = run(t, numbers+"2500000")
	if !fault.IsPermanent(err) || !strings.Contains(err.Error(), "16 MB") {
		t.Errorf("as the last line: %v", err)
	}
}
