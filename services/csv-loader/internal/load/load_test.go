package load_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/load"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type fields = sqltest.Fields

var (
	replace  = fields{"if_exists": "replace"}
	appended = fields{"if_exists": "append"}
)

// task loads data.csv into table t, unless its fields say otherwise. Each run is a further attempt.
type task struct {
	*workertest.Task
	t  *testing.T
	db *sqltest.Database
}

func newTask(t *testing.T, db *sqltest.Database) *task {
	k := &task{Task: db.Task(), t: t, db: db}
	k.Dir = t.TempDir()
	store, err := artifact.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	k.Artifacts = store
	return k
}

func (k *task) write(content string) {
	if err := os.WriteFile(filepath.Join(k.Dir, "data.csv"), []byte(content), 0o600); err != nil {
		k.t.Fatal(err)
	}
}

func (k *task) attempt(ctx context.Context, given ...fields) (string, error) {
	all := fields{"source": "data.csv", "table": "t"}
	for _, f := range given {
		maps.Copy(all, f)
	}
	return k.Run(ctx, load.Handler(csvfile.Format, k.db.Dialects), all.JSON())
}

func (k *task) load(content string, given ...fields) string {
	k.t.Helper()
	k.write(content)
	output, err := k.attempt(k.t.Context(), given...)
	if err != nil {
		k.t.Fatal(err)
	}
	return output
}

// refuses checks for an error that a retry would only repeat.
func (k *task) refuses(content string, given fields, parts ...string) {
	k.t.Helper()
	k.write(content)
	_, err := k.attempt(k.t.Context(), given)
	sqltest.WantError(k.t, err, parts...)
	if !fault.IsPermanent(err) {
		k.t.Errorf("%v would be retried", err)
	}
}

func TestValuesSurvive(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	got := newTask(t, db).load("code, Big Id ,n,amount,ok,day,note\n" +
		"007,9223372036854775808,1,0.10000000000000000001,true,2026-03-04,NA\n" +
		"12,1234567890123456789,,12.50,FALSE,25/12/2026,\"\"\n")
	if want := `{"connection":"db","table":"t","row_count":2}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	db.WantColumns("t", "code text, Big Id text, n bigint, amount numeric, ok boolean, day date, note text")
	db.Want("TABLE t", "007|9223372036854775808|1|0.10000000000000000001|t|2026-03-04|NA", "12|1234567890123456789|∅|12.50|f|2026-12-25|")
}

func TestHostileTextComesBackUnchanged(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	pieces := []string{`\`, `\N`, `\.`, "\n\\.\n", "\t", "\r", "\r\n", `"`, "'", ",", ";", " ", "é", "😀", "NULL", "=1+1", "{{ 1 }}"}
	random := rand.New(rand.NewPCG(1, 2))
	var content strings.Builder
	content.WriteString(`n,"v""); DROP TABLE t; --"` + "\n")
	want := make([]string, 20_000)
	for i := range want {
		for range random.IntN(5) {
			want[i] += pieces[random.IntN(len(pieces))]
		}
		fmt.Fprintf(&content, "%d,\"%s\"\n", i, strings.ReplaceAll(want[i], `"`, `""`))
	}
	newTask(t, db).load(content.String())
	var got []string
	if err := json.Unmarshal([]byte(db.Query(`SELECT json_agg("v""); DROP TABLE t; --" ORDER BY n) FROM t`)), &got); err != nil || len(got) != len(want) {
		t.Fatalf("got %d rows, %v", len(got), err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("row %d: got %q, want %q", i, got[i], want[i])
		}
	}
}

var unguarded = fields{"change_columns": true, "allow_empty": true}

func TestAnOddValueInTheLastRowRetypesItsColumn(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	content := "a,b,c\n" + strings.Repeat("1,2,\n", 30_000) + "007,2.5,3\n"
	for _, mode := range []fields{appended, replace} {
		newTask(t, db).load(content, mode, unguarded)
		db.WantColumns("t", "a text, b numeric, c bigint")
		db.Want("SELECT count(*), min(a), max(b), max(c) FROM t", "30001|007|2.5|3")
		db.Query("DROP TABLE t; CREATE TABLE t (z int)")
	}
}

func TestTheLogSaysWhyNumbersBecameText(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t))
	k.load("name,mass,zip\nAnn,NA,007\nBob,1.5,120\n3,2,121\n")
	if log := k.Log(); strings.Count(log, "mostly numbers") != 1 || !strings.Contains(log, `"mass" is mostly numbers, but is text because of «NA» on line 2`) {
		t.Errorf("log: %s", log)
	}
}

func TestOptionsReachTheReader(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	newTask(t, db).load("x^y\nID^n^day^code^Zo\xeb\n007^1,250^03/04/2026^1^NA\nTotal^1\n", fields{
		"delimiter": "^", "decimal": ",", "date_format": "%d/%m/%Y", "encoding": "latin1", "nulls": []string{"NA"},
		"header_line": 2, "footer_rows": 1, "rename": fields{"n": "amount"},
		"columns": fields{"id": "int", "amount": "numeric(6, 3)", "code": "text"},
	})
	db.WantColumns("t", "ID integer, amount numeric(6,3), day date, code text, Zoë text")
	db.Want("TABLE t", "7|1.250|2026-04-03|1|∅")
}

func TestAnExistingTableNeedsIfExists(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	k := newTask(t, db)
	k.load("n\n1\n")
	newTask(t, db).refuses("n\n2\n", nil, "table t exists", "if_exists")

	// A further attempt, whose worker was lost after the commit, is no second load.
	k.load("n\n3\n")
	k.load("n\n4\n")
	db.Want("TABLE t", "4")
	db.Query("INSERT INTO t VALUES (5)")
	k.refuses("n\n6\n", nil, "table t exists")
	db.Want("TABLE t", "4", "5")
}

func TestWithoutATableTheResultIsTemporary(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	k := newTask(t, db)
	first := k.load("n\n1\n", fields{"table": nil})
	var output struct{ Table string }
	if again := k.load("m\nx\n", fields{"table": nil}, appended); again != first || json.Unmarshal([]byte(again), &output) != nil {
		t.Fatalf("got %s, and then %s", first, again)
	}
	db.Want("SELECT m, tableoid::regclass::text LIKE '\\_sluice\\_%' FROM "+output.Table, "x|t")
}

func TestReplaceFollowsTheFile(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	for _, c := range []struct{ content, columns, row string }{
		{"id,v,w\n1,NA,1\n", "id bigint, v text, w bigint", "1|NA|1"},
		{"ID,V,W\n2,5,0.5\n", "id bigint, v bigint, w numeric", "2|5|0.5"},
		{"id,v,w\n3,,7\n", "id bigint, v bigint, w numeric", "3|∅|7"},
		{"id,v,w\n", "id bigint, v bigint, w numeric", ""},
		{"other\nx\n", "other text", "x"},
	} {
		newTask(t, db).load(c.content, replace, unguarded)
		db.WantColumns("t", c.columns)
		db.Want("TABLE t", c.row)
	}
}

func TestReplaceKeepsATableThatSomeoneDesigned(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, `
		CREATE TABLE t (id serial, zip text, amount numeric(6,2)); INSERT INTO t (zip) VALUES ('old');
		CREATE VIEW v AS SELECT zip FROM t; GRANT SELECT ON t TO pg_monitor`)
	newTask(t, db).refuses("amount\n1\n", fields{"if_exists": "replace", "change_columns": true}, "view v")
	db.Want("TABLE v", "old")
	newTask(t, db).load("Amount,ZIP\n1.5,1234\n", replace)
	db.WantColumns("t", "id integer, zip text, amount numeric(6,2)")
	db.Want("SELECT zip, amount, has_table_privilege('pg_monitor', 't', 'SELECT') FROM v JOIN t USING (zip)", "1234|1.50|t")
}

func TestAppendGoesByNameAndLandsOnce(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE DOMAIN day AS date; CREATE TABLE t (n int, code text, d day, extra text DEFAULT 'x')")
	const content = "D,Code,N\n13/04/2026,12,1\n"
	k := newTask(t, db)
	k.refuses("n,cod\n1,2\n", appended, `no column "cod"`, `did you mean "code"`)
	if first, again := k.load(content, appended), k.load(content, appended); first != again {
		t.Errorf("got %s, and then %s", first, again)
	}
	db.Want("TABLE t", "1|12|2026-04-13|x")
	newTask(t, db).load("n\n007\n", appended, fields{"columns": fields{"n": "integer"}})
	db.Want("SELECT n FROM t", "1", "7")

	db.Query("DROP TABLE t")
	k.refuses(content, appended, "the table has been dropped", "--reapply")
	k.Reapply()
	k.load(content, appended)
	db.Want("TABLE t", "2026-04-13|12|1")
}

func TestARoleThatOwnsNothingLoadsWithoutDDL(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t (a text, b numeric); GRANT INSERT, DELETE ON t TO pg_monitor; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	k := newTask(t, db)
	k.Connections["db"] += "&options=-c%20role%3Dpg_monitor"
	k.load("b,a\n1,2\n", replace)
	_, err := k.attempt(t.Context(), appended)
	sqltest.WantError(t, err, "create the ledger public.sluice_ledger", "permission denied")

	db.Query(`CREATE TABLE sluice_ledger (run text, task text, item integer, PRIMARY KEY (run, task, item), output text NOT NULL DEFAULT 'null');
		GRANT SELECT, INSERT, UPDATE ON sluice_ledger TO pg_monitor`)
	k.load("b,a\n3,4\n", appended)
	db.WantColumns("t", "a text, b numeric")
	db.Want("TABLE t", "2|1", "4|3")
}

func TestReplaceWhere(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	today := fields{"replace_where": "day = {{ ds }} OR day IS NULL; -- today's"}
	newTask(t, db).load("day,n\n2026-01-02,1\n", today)
	db.Query("INSERT INTO t VALUES ('2026-01-01', 0)")
	newTask(t, db).load("n,day\n2,2026-01-02\n3,\n", today)
	newTask(t, db).refuses("day,n\n2026-01-02,4\n2026-01-01,5\n", today, "not true of 1 of the 2 rows")
	newTask(t, db).refuses("day\n", fields{"replace_where": "true; DROP TABLE t"}, "one condition")
	db.Want("SELECT n FROM t ORDER BY n", "0", "2", "3")
}

func TestABadRowNamesItsPlaceAndLeavesTheOldTable(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, `
		CREATE TABLE t (id int PRIMARY KEY, note varchar(3), amount numeric(4,2), u uuid, f real, at timestamp(0));
		INSERT INTO t (id) VALUES (0)`)
	const start = "id,note,amount,u,f,at\n\n1,\"a\nb\",1.5,,,\n" // the next row is on line 5
	for row, parts := range map[string][]string{
		"x,,,,,":                      {`line 5, column "id"`, `«x»`},
		"007,,,,,":                    {`line 5, column "id"`, "007"},
		"3000000000,,,,,":             {`line 5, column "id"`, "out of range"},
		",a,,,,":                      {`line 5, column "id"`, "null"},
		"1,,,,,":                      {"line 5", "duplicate key"},
		"2,abc ,,,,":                  {`line 5, column "note"`, "cut"},
		"2,,1.005,,,":                 {`line 5, column "amount"`, "rounded"},
		"2,,100,,,":                   {`line 5, column "amount"`, "overflow"},
		"2,,,zzz,,":                   {`line 5, column "u"`, "uuid"},
		"2,,,,16777217,":              {`line 5, column "f"`, "rounded"},
		"2,,,,,2026-01-02 10:00:00.5": {`line 5, column "at"`, "rounded"},
		"2,a":                         {"line 5", "2 fields"},
	} {
		for _, mode := range []fields{replace, appended, {"replace_where": "true"}} {
			newTask(t, db).refuses(start+row+"\n", mode, append(parts, "data.csv: ")...)
		}
	}
	db.Want("SELECT id FROM t", "0")

	newTask(t, db).refuses("n\n"+strings.Repeat("1\n", 30_000)+"x\n", fields{"table": "fresh", "columns": fields{"n": "integer"}}, `line 30002, column "n"`)
	db.Want("SELECT to_regclass('fresh')", "∅")
}

func TestLoadsThatAreRefused(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	k := newTask(t, db)
	k.refuses("", nil, "empty")
	k.refuses("xmin\n1\n", nil, "xmin", "`rename`")
	k.refuses("n\n1\n", fields{"columns": fields{"n": "int); DROP TABLE x; --"}}, "columns: the type of")
	k.refuses("n\n1\n", fields{"columns": fields{"m": "text"}}, `"m"`)
	k.refuses("n\n1\n", fields{"decimal": ";"}, "decimal")
	k.refuses("n\n1\n", fields{"source": "."}, "folder")
	k.refuses("n\n1\n", fields{"table": nil, "replace_where": "true"}, "needs a `table`")
	if _, err := k.attempt(t.Context(), fields{"source": "late.csv"}); !errors.Is(err, os.ErrNotExist) || fault.IsPermanent(err) {
		t.Errorf("a missing file gave %v", err)
	}
	db.Want("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", "0")
}

// startHeldLoad starts a replace, and returns once its COPY waits for advisory lock 1.
func startHeldLoad(ctx context.Context, t *testing.T) (*task, <-chan error) {
	db := sqltest.New(t, `
		CREATE FUNCTION hold() RETURNS boolean LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1) IS NOT NULL';
		CREATE TABLE t (n int CHECK (n = 0 OR hold())); INSERT INTO t VALUES (0); SELECT pg_advisory_lock(1)`)
	k, done := newTask(t, db), make(chan error, 1)
	k.write("n\n" + strings.Repeat("1\n", 300_000))
	go func() {
		_, err := k.attempt(ctx, replace)
		done <- err
	}()
	db.Await(copying)
	return k, done
}

const copying = "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory')"

func TestACancelledLoadStopsAndLeavesTheOldRows(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	k, done := startHeldLoad(ctx, t)
	k.db.Want("TABLE t", "0")
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	k.db.Want("TABLE t; SELECT "+copying, "0", "f")
}

func TestAFileThatIsStillBeingWrittenIsNotLoaded(t *testing.T) {
	t.Parallel()
	k, done := startHeldLoad(t.Context(), t)
	k.write("n\n2\n")
	k.db.Query("SELECT pg_advisory_unlock(1)")
	err := <-done
	sqltest.WantError(t, err, "changed while it was read")
	if fault.IsPermanent(err) {
		t.Errorf("%v would not be retried", err)
	}
	k.db.Want("TABLE t", "0")
}
