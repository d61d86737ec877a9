package dave

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const script = `db.operator_meta.insertOne({op_name: "feed", op_params: {python_callable_file: "feed.py"}})`

func TestAScriptOverALimitFailsAlone(t *testing.T) {
	for runaway, want := range map[string]string{
		"while (true) {}": "did not end within 2s",
		"const held = []; while (true) held.push(new ArrayBuffer(5e7))": "more than 200 MB",
	} {
		var r reader
		defer r.Close()
		if _, err := r.Read(runaway); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", runaway, err)
		}
		if operators, err := r.Read(script); err != nil || operators[0].Name != "feed" {
			t.Errorf("the next script gives %v, %v", operators, err)
		}
	}
}

func TestScriptsShareAProcessAndNothingElse(t *testing.T) {
	t.Setenv("SLUICE_SECRET_KEY", "not for scripts")
	var r reader
	defer r.Close()
	if _, err := r.Read("globalThis.left = 1;" + script); err != nil {
		t.Fatal(err)
	}
	process := r.interpreter.process
	operators, err := r.Read("if (globalThis.left) throw 'it is still there';" + script)
	if err != nil || len(operators) != 1 || r.interpreter.process != process {
		t.Errorf("got %v, %v", operators, err)
	}
	if process.Process.Pid == os.Getpid() || len(process.Environ()) > 0 {
		t.Errorf("the interpreter has the environment %q", process.Environ())
	}
}
