package system

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/testing/pythontest"
)

func TestADefinitionUsesDeployedOperators(t *testing.T) {
	d := deploy(t, "scheduler")
	runner := d.start("script-runner", "SLUICE_PYTHON="+pythontest.Interpreter(t))
	if cli := d.cli("deploy", "../../examples/operators"); cli.exitCode() != 0 {
		t.Fatal(cli.printed())
	}
	for path, part := range map[string]string{
		"/operators":           `"required":["string_to_print"]`,
		"/operators/fill_gaps": `"powered_by":"pandas"`,
		"/operators/fill_gaps/inputs/strategy/values": `["drop","mean"]`,
		"/operators/fil_gaps":                         `did you mean \"fill_gaps\"?`,
	} {
		if _, reply := d.request(http.MethodGet, path, ""); !strings.Contains(reply, part) {
			t.Errorf("%s gives %s", path, reply)
		}
	}
	if status, reply := d.request(http.MethodPut, "/workflows/w", "tasks: {a: {type: operator, name: print_string}}"); status != http.StatusUnprocessableEntity {
		t.Errorf("without its input: %d %s", status, reply)
	}
	d.expect(d.begin(`tasks:
  read: {type: operator, name: csv_connector, with: {path: flats.csv}}
  clean: {type: operator, name: fill_gaps, needs: [read]}`), record.Success)

	// Nothing of a task outlives a runner that is killed.
	script := filepath.Join(t.TempDir(), "hang.py")
	if err := os.WriteFile(script, []byte("import os\ndef main(pid): os.system(f'echo $$ >{pid}; exec sleep 600')"), 0o600); err != nil {
		t.Fatal(err)
	}
	d.begin(`tasks: {hang: {type: python, file: "` + script + `", kwargs: {pid: "` + filepath.Join(d.dir, "pid") + `"}}}`)
	pid := d.awaitPID("pid")
	runner.stop(syscall.SIGKILL)
	eventually(t, "the task's process ends", func() bool { return !alive(pid) })
}
