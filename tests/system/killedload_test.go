package system

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Each trigger stops a load at one point, for as long as the test holds the lock.
var loadPoints = map[string]string{
	"before any row": "CREATE TRIGGER hold BEFORE INSERT OR DELETE ON t EXECUTE FUNCTION hold()",
	"amid the rows":  "CREATE TRIGGER hold BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.n = 15000) EXECUTE FUNCTION hold()",
	"after the rows": "CREATE TRIGGER hold AFTER INSERT ON t EXECUTE FUNCTION hold()",
	"in the commit":  "CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.n = 1) EXECUTE FUNCTION hold()",
}

const afterCommit = "after the commit"

func TestLoaderKilledLeavesOldRowsOrNewRowsOnce(t *testing.T) {
	for _, mode := range []string{"replace", "append"} {
		t.Run(mode, func(t *testing.T) {
			d := deploy(t, "scheduler", "csv-loader")
			for point, trigger := range loadPoints {
				d.killLoad(mode, point, trigger)
			}
			d.killLoad(mode, afterCommit, loadPoints["in the commit"])
		})
	}
}

func (d *deployment) killLoad(mode, point, trigger string) {
	const rows = 30_000
	db := d.connect(d.dataURL)
	exec := func(sql string) { must(db.Exec(d.t.Context(), sql)) }
	await := func(what, query string) { eventually(d.t, what, func() bool { return d.count(db, query) > 0 }) }
	expectRows := func(when string, old, fresh int) {
		got := [3]int{d.count(db, "SELECT count(*) FROM t WHERE n < 0"), d.count(db, "SELECT count(*) FROM t WHERE n > 0"), d.count(db, "SELECT count(DISTINCT n) FROM t WHERE n > 0")}
		if got != [3]int{old, fresh, fresh} {
			d.t.Errorf("killed %s, %s: old, new and distinct new rows are %v", point, when, got)
		}
	}
	var content strings.Builder
	content.WriteString("n\n")
	for n := range rows {
		fmt.Fprintln(&content, n+1)
	}
	if err := os.WriteFile(filepath.Join(d.dir, "rows.csv"), []byte(content.String()), 0o600); err != nil {
		d.t.Fatal(err)
	}
	exec(`DROP TABLE IF EXISTS t; CREATE TABLE t (n bigint); INSERT INTO t VALUES (-1), (-2); SELECT pg_advisory_lock(1);
		CREATE OR REPLACE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';` + trigger)

	run := d.begin("tasks: {load: {type: csv.load, connection: local, source: DIR/rows.csv, table: t, if_exists: " + mode + "}}")
	await("the load is "+point, `SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`)
	loader := d.services["csv-loader"]
	if point == afterCommit {
		// Frozen, the loader cannot report what the server goes on to commit.
		loader.freeze()
		exec("SELECT pg_advisory_unlock(1)")
		await("the rows are committed", "SELECT count(*) FROM t WHERE n = 1")
		loader.stop(syscall.SIGKILL)
	} else {
		loader.stop(syscall.SIGKILL)
		expectRows("before the next attempt", 2, 0)
		exec("SELECT pg_advisory_unlock(1)")
	}

	d.start("csv-loader")
	if attempts := d.expect(run, record.Success).Tasks["load"].Attempts; attempts < 2 {
		d.t.Errorf("killed %s, the load took %d attempt", point, attempts)
	}
	expectRows("at the end", map[string]int{"append": 2}[mode], rows)
}
