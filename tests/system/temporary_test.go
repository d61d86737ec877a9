package system

import (
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

const (
	temporaryTables = `SELECT count(*) FROM pg_tables WHERE tablename LIKE '\_sluice\_%'`
	stagesThenWaits = `
defaults: {connection: local}
tasks:
  stage: {type: sql.transform, sql: SELECT 7 AS n}
  double: {type: sql.transform, sql: "SELECT 2 * n AS n FROM {{ tasks.stage.output }}"}
  gate: {type: wait, event: go, needs: double}
  read: {type: sql, needs: gate, for_each: [1, 2, 3], sql: "SELECT n FROM {{ tasks.double.output }}"}
  copy: {type: sql.load, needs: gate, source: "{{ tasks.double.output }}", table: copied, if_exists: append}
  export: {type: csv.export, needs: gate, source: "{{ tasks.double.output }}", path: DIR/out.csv}`
)

func TestCleanupSparesTheOldTablesOfARunThatMayNeedThem(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor", "csv-loader")
	data := d.connect(d.dataURL)
	waiting := d.begin(stagesThenWaits)
	d.awaitTask(waiting, "gate", record.Waiting)
	d.put("failing", "tasks: {stage: {type: sql.transform, connection: local, sql: SELECT 1}, stop: {type: fail, needs: stage}}")
	failedLately := d.trigger("failing")
	failedLongAgo := d.trigger("failing")
	d.expect(failedLately, record.Failed)
	d.expect(failedLongAgo, record.Failed)
	d.execute(d.stateURL, "UPDATE sluice.runs SET ended_at = ended_at - interval '8 days' WHERE id = $1", failedLongAgo)
	d.execute(d.dataURL, `UPDATE pg_description SET description = regexp_replace(description, '\d{4}', '2020') WHERE description LIKE 'Written by Sluice%'`)

	d.put("other", "tasks: {stage: {type: sql.transform, connection: local, sql: SELECT 1}}")
	d.expect(d.trigger("other"), record.Success)
	if left := d.count(data, temporaryTables); left != 3 {
		t.Errorf("%d tables are left", left)
	}
	d.post(cloudEvent("1", "go", "{}"))
	if attempts := d.expect(waiting, record.Success).Tasks["double"].Attempts; attempts != 1 {
		t.Errorf("its table was made %d times", attempts)
	}
}

func TestATemporaryTableThatIsGoneIsMadeAgain(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor", "csv-loader")
	run := d.begin(stagesThenWaits)
	d.awaitTask(run, "gate", record.Waiting)
	d.execute(d.dataURL, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	d.post(cloudEvent("1", "go", "{}"))
	wantParts(t, string(d.expect(run, record.Success).Tasks["read"].Items[2].Output), `"n":14`)
	data := d.connect(d.dataURL)
	if copied, exported := d.count(data, "SELECT sum(n) FROM copied"), d.lines("out.csv"); copied != 14 || len(exported) != 2 {
		t.Errorf("%d was copied, and %v exported", copied, exported)
	}
	if left := d.count(data, temporaryTables); left != 0 {
		t.Errorf("%d tables are left", left)
	}
}

func TestACancelledRunDropsItsTables(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor", "csv-loader")
	run := d.begin(stagesThenWaits)
	stranded := d.trigger("flow")
	d.awaitTask(run, "gate", record.Waiting)
	d.awaitTask(stranded, "gate", record.Waiting)
	must(d.Cancel(t.Context(), run, 0))
	d.expect(run, record.Cancelled)
	if left := d.count(d.connect(d.dataURL), temporaryTables); left != 2 {
		t.Errorf("%d tables are left", left)
	}

	d.services["sql-executor"].stop(syscall.SIGTERM)
	must(d.Cancel(t.Context(), stranded, 0))
	d.expect(stranded, record.Cancelled)

	d.start("sql-executor")
	d.post(cloudEvent("2", "go", "{}"))
	d.rerun(run, api.Clearing{Failed: true}, record.Success)
}
