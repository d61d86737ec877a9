package system

import (
	"regexp"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func TestTransformsExampleRunsAsItIs(t *testing.T) {
	m := newMachine(t)
	for range 2 {
		run := m.sluice("run", "../../examples/transforms/transforms.yaml")
		if run.exitCode() != 0 || !regexp.MustCompile(`Asia\W+42.25\s+Europe\W+200.50\s+\(2 rows`).MatchString(run.printed()) {
			t.Errorf("it printed:\n%s", run.printed())
		}
	}
}

func TestOnlyReapplyAppendsAgain(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor")
	db := d.connect(d.dataURL)
	run := d.begin(`tasks: {add: {type: sql.load, connection: local, for_each: [1, 2], source: [{n: "{{ item }}"}], table: t, if_exists: append}}`)
	d.expect(run, record.Success)
	for _, step := range []struct {
		args []string
		sum  int
	}{{nil, 3}, {[]string{"--reapply"}, 6}, {nil, 6}, {[]string{"add[1]", "--reapply"}, 8}, {nil, 8}} {
		if cli := d.cli(append([]string{"clear", run, "--wait"}, step.args...)...); cli.exitCode() != 0 {
			t.Fatal(cli.printed())
		}
		if sum := d.count(db, "SELECT sum(n)::int FROM t"); sum != step.sum {
			t.Errorf("after clear %v the sum is %d, want %d", step.args, sum, step.sum)
		}
	}
}

func TestATaskReachesTheConnectionsOfItsTables(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor")
	if cli := d.cli("connections", "add", "far", d.dataURL); cli.exitCode() != 0 {
		t.Fatal(cli.printed())
	}
	d.expect(d.begin(`
params: {from: {default: {connection: far, table: made}}}
defaults: {connection: local}
tasks:
  make: {type: sql.transform, connection: far, sql: SELECT 1 AS n, table: made}
  inline: {type: sql.transform, sql: "TABLE {{ tasks.make.output }}"}
  named: {type: sql.load, needs: make, source: {connection: far, table: made}}
  given: {type: sql.merge, needs: make, source: "{{ params.from }}", table: merged, keys: n}
`), record.Success)
}
