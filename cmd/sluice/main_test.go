package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sluice-workflows/sluice/libs/python/pythontest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"sluice": main,
		// status runs sluice and prints its exit code, which a script cannot otherwise see.
		"status": func() { _, _ = os.Stderr.WriteString("exit " + strconv.Itoa(execute()) + "\n") },
	})
}

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SLUICE_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("SLUICE_HTTP_ADDR", "127.0.0.1:0")
			env.Setenv("HOME", os.Getenv("HOME")) // Postgres may be installed beneath it
			env.Setenv("SLUICE_PYTHON", pythontest.Interpreter(t))
			env.Setenv("EXAMPLES", examples)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"await": await, "capture": capture, "isjson": isJSON},
	})
}

// await FILE returns once the file exists.
func await(script *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(script.MkAbs(args[0])); err == nil {
			return
		}
	}
	script.Fatalf("%s never appeared", args[0])
}

// capture NAME sets a variable to the last command's output or, given a pattern, to its first group.
func capture(script *testscript.TestScript, _ bool, args []string) {
	text := strings.TrimSpace(script.ReadFile("stdout"))
	if len(args) > 1 {
		text = regexp.MustCompile(args[1]).FindStringSubmatch(text)[1]
	}
	script.Setenv(args[0], text)
}

// isjson checks that the last command printed one JSON document.
func isJSON(script *testscript.TestScript, _ bool, _ []string) {
	if !json.Valid([]byte(script.ReadFile("stdout"))) {
		script.Fatalf("the output is not one JSON document")
	}
}
