package system

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func (d *deployment) writeFile(name, text string) {
	if err := os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

// wantRegions compares the table sales with a list such as "north south".
func (d *deployment) wantRegions(want string) {
	d.t.Helper()
	var got string
	query := "SELECT coalesce(string_agg(region, ' ' ORDER BY region), '') FROM sales"
	if err := d.connect(d.dataURL).QueryRow(d.t.Context(), query).Scan(&got); err != nil {
		d.t.Fatal(err)
	}
	if got != want {
		d.t.Fatalf("sales has %q, and not %q", got, want)
	}
}

// rerun clears a run, and waits for it to end in that state.
func (d *deployment) rerun(run string, clearing api.Clearing, state record.State) *api.Run {
	d.t.Helper()
	must(d.Clear(d.t.Context(), run, clearing))
	return d.expect(run, state)
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

const appendRegion = "type: csv.load, connection: local, table: sales, if_exists: append"

func (d *deployment) writeRegion(name string) { d.writeFile(name+".csv", "region,n\n"+name+",1\n") }

func TestAClearedForEachAppendsEachItemOnce(t *testing.T) {
	for name, tasks := range map[string]string{
		"files of a sensor": `
  list: {type: file.sensor, path: DIR/*.csv}
  load: {` + appendRegion + `, for_each: "{{ tasks.list.output.files }}", source: "{{ item }}"}`,
		"names from a command": `
  list: {type: shell, command: cd DIR && echo *.csv}
  load: {` + appendRegion + `, for_each: "{{ tasks.list.output.split() }}", source: "DIR/{{ item }}"}`,
		"temporary tables": `
  list: {type: file.sensor, path: DIR/*.csv}
  stage: {type: csv.load, connection: local, for_each: "{{ tasks.list.output.files }}", source: "{{ item }}"}
  load: {type: sql.load, connection: local, for_each: "{{ tasks.stage.output }}", source: "{{ item }}", table: sales, if_exists: append}`,
		"exactly_once": `
  make: {type: sql, connection: local, sql: CREATE TABLE IF NOT EXISTS sales (region text)}
  list: {type: file.sensor, path: DIR/*.csv}
  load: {type: sql, connection: local, needs: make, for_each: "{{ tasks.list.output.files }}", exactly_once: true, sql: "INSERT INTO sales VALUES ({{ item.name[:-4] }})"}`,
		"children": `
  list: {type: file.sensor, path: DIR/*.csv}
  load: {type: workflow, workflow: child, for_each: "{{ tasks.list.output.files }}", params: {name: "{{ item.name }}"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			d := deploy(t, "scheduler", "sensor-poller", "script-runner", "csv-loader", "sql-executor")
			d.put("child", `{params: {name: x}, tasks: {load: {`+appendRegion+`, source: "DIR/{{ params.name }}"}}}`)
			d.writeRegion("north")
			d.writeRegion("south")
			run := d.begin("tasks:" + tasks)
			d.expect(run, record.Success)
			d.writeRegion("east")
			d.writeRegion("south") // only its time changes
			d.rerun(run, api.Clearing{}, record.Success)
			d.wantRegions("east north south")

			d.rerun(run, api.Clearing{Tasks: []string{"load[1]"}, Reapply: true}, record.Success)
			d.wantRegions("east north north south")
			d.writeRegion("central")
			d.rerun(run, api.Clearing{}, record.Success)
			d.wantRegions("central east north north south")
		})
	}
}

func TestARerunOfTruncateThenAppendStops(t *testing.T) {
	d := deploy(t, "scheduler", "csv-loader", "sql-executor")
	d.writeRegion("north")
	d.put("flow", `
schedule: "@daily"
tasks:
  empty: {type: sql, connection: local, sql: "CREATE TABLE IF NOT EXISTS sales (region text, n int); TRUNCATE sales; INSERT INTO sales VALUES ('other')"}
  between: {type: noop, needs: empty}
  load: {`+appendRegion+`, source: DIR/north.csv, needs: between}`)
	day := api.Backfilling{From: "2025-01-01", To: "2025-01-01"}
	run := must(d.Backfill(t.Context(), "flow", day)).Runs[0].ID.String()
	d.expect(run, record.Success)

	preview := d.cli("clear", run, "--dry-run")
	preview.exitCode()
	wantParts(t, preview.printed(), "load will fail", "empty runs again", "--reapply", "mark")
	alone := must(d.Clear(t.Context(), run, api.Clearing{Tasks: []string{"empty"}, DryRun: true}))
	wantParts(t, strings.Join(alone.Warnings, "\n"), "empty may undo what load has written")

	wantParts(t, errorOf(d.rerun(run, api.Clearing{}, record.Failed).Tasks["load"]), "task empty", "--reapply", "sluice mark")
	d.rerun(run, api.Clearing{Failed: true}, record.Failed)
	d.rerun(run, api.Clearing{Failed: true, Reapply: true}, record.Success)
	d.wantRegions("north other")

	day.Reprocess = "completed"
	wantParts(t, strings.Join(must(d.Backfill(t.Context(), "flow", day)).Warnings, "\n"), "load will fail")
	d.expect(run, record.Failed)
	if code := d.cli("backfill", "flow", "--from", day.From, "--to", day.To, "--reprocess", "--reapply").exitCode(); code != 0 {
		t.Fatalf("backfill exited with %d", code)
	}
	d.expect(run, record.Success)
	d.wantRegions("north other")

	d.writeFile("north.csv", "region,n\nmended,1\n")
	failed := d.rerun(run, api.Clearing{Tasks: []string{"load"}}, record.Failed)
	wantParts(t, errorOf(failed.Tasks["load"]), "has changed since", "--reapply", "sluice mark")
}

func TestAnAppendThatGainsAForEachIsNotRerunUnasked(t *testing.T) {
	d := deploy(t, "scheduler", "csv-loader")
	d.writeRegion("north")
	d.writeRegion("south")
	const daily = "schedule: '@daily'\n"
	d.put("flow", daily+"tasks: {load: {"+appendRegion+", source: DIR/north.csv}}")
	day := api.Backfilling{From: "2025-01-01", To: "2025-01-01"}
	run := must(d.Backfill(t.Context(), "flow", day)).Runs[0].ID.String()
	d.expect(run, record.Success)

	d.put("flow", daily+"tasks: {load: {"+appendRegion+", for_each: [north, south], source: 'DIR/{{ item }}.csv'}}")
	_, err := d.Clear(t.Context(), run, api.Clearing{Latest: true})
	wantParts(t, fmt.Sprint(err), "load has gained or lost its for_each", "--reapply")
	day.Reprocess = "completed"
	_, err = d.Backfill(t.Context(), "flow", day)
	wantParts(t, fmt.Sprint(err), "load has gained or lost its for_each", "--reapply")

	must(d.connect(d.dataURL).Exec(t.Context(), "DELETE FROM sales"))
	d.rerun(run, api.Clearing{Latest: true, Reapply: true}, record.Success)
	d.wantRegions("north south")
}

func TestARetriedParentResumesItsChild(t *testing.T) {
	d := deploy(t, "scheduler", "csv-loader", "script-runner")
	d.writeRegion("north")
	d.put("child", `
tasks:
  load: {`+appendRegion+`, source: DIR/north.csv}
  tell: {type: shell, needs: load, command: echo told >> DIR/told}
  check: {type: shell, needs: tell, command: "echo x >> DIR/tries; test $(wc -l < DIR/tries) -ge 3"}`)
	run := d.begin("tasks: {call: {type: workflow, workflow: child, retries: 1, retry_delay: 0}}")
	child := *d.expect(run, record.Failed).Tasks["call"].Child
	if again := *d.rerun(run, api.Clearing{Failed: true}, record.Success).Tasks["call"].Child; again != child {
		t.Errorf("the child was %s, and is now %s", child, again)
	}
	d.wantRegions("north")
	if told, tries := len(d.lines("told")), len(d.lines("tries")); told != 1 || tries != 3 {
		t.Errorf("tell ran %d times, and check %d", told, tries)
	}

	d.rerun(run, api.Clearing{}, record.Success)
	d.wantRegions("north")
	if told := len(d.lines("told")); told != 2 {
		t.Errorf("after a full clear, tell has run %d times", told)
	}
	d.rerun(run, api.Clearing{Reapply: true}, record.Success)
	d.wantRegions("north north")
}

func TestAChildStopsAfterItsParentHasEmptiedTheTable(t *testing.T) {
	d := deploy(t, "scheduler", "csv-loader", "sql-executor")
	d.writeRegion("north")
	d.put("child", "tasks: {load: {"+appendRegion+", source: DIR/north.csv}}")
	run := d.begin(`
tasks:
  empty: {type: sql, connection: local, sql: "DROP TABLE IF EXISTS sales; CREATE TABLE sales AS SELECT 'other' AS region, 1 AS n"}
  call: {type: workflow, workflow: child, needs: empty}`)
	d.expect(run, record.Success)
	wantParts(t, errorOf(d.rerun(run, api.Clearing{}, record.Failed).Tasks["call"]), "task empty of flow", "--reapply")
	d.rerun(run, api.Clearing{Failed: true, Reapply: true}, record.Success)
	d.wantRegions("north other")
}

func TestAParentThatIsClearedWhileItWaitsKeepsItsChild(t *testing.T) {
	d := deploy(t, "scheduler", "csv-loader", "script-runner")
	d.writeRegion("north")
	d.put("child", `
tasks:
  load: {`+appendRegion+`, source: DIR/north.csv}
  wait: {type: shell, needs: load, command: 'echo $$ > DIR/pid; `+waitForGo+`'}`)
	run := d.begin("tasks: {call: {type: workflow, workflow: child}}")
	first := d.awaitPID("pid")
	must(d.Clear(t.Context(), run, api.Clearing{}))
	eventually(t, "the child's task has stopped", func() bool { return !alive(first) })
	d.release()
	d.expect(run, record.Success)
	d.wantRegions("north")
}
