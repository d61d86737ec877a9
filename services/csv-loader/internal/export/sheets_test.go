package export_test

import (
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/format/excelfile"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/export"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/load"
)

func TestEachSheetOfAWorkbookLoadsBack(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, `CREATE TABLE t ("=note" text, n bigint, amount numeric, ok boolean, day date, at timestamptz, clock time);
		INSERT INTO t VALUES ('=1+1', -1, -12.25, true, '2026-03-04', '2026-03-04 10:20:30.123456+01', '10:20'), ('', 2, 3, false, NULL, NULL, NULL)`)
	task := db.Task()
	task.Dir = t.TempDir()
	task.Params = `{"note": "x' OR 'a' = 'a", "query": "SELECT 1"}`
	run := func(given fields) error {
		given["path"] = "book.xlsx"
		_, err := task.Run(t.Context(), export.Handler(excelfile.Format, db.Dialects), given.JSON())
		return err
	}
	sheets := fields{
		"By name": "t", "By mapping": fields{"connection": "db", "table": "t", "where": "n < 9"},
		"By query": `SELECT * FROM t WHERE "=note" <> {{ params.note }}`, "By key": fields{"sql": "SELECT * FROM t WHERE n < :most"},
	}
	if err := run(fields{"sheets": sheets, "params": fields{"most": 9}}); err != nil {
		t.Fatal(err)
	}
	sqltest.WantError(t, run(fields{"sheets": fields{"A": "t", "B": "SELECT 1 / 0"}}), "sheets: B: ")
	sqltest.WantError(t, run(fields{"sheets": fields{"A": "{{ params.query }}"}}), "cannot come from a value")
	sqltest.WantError(t, run(fields{"sheets": sheets, "sql": "SELECT 1"}), "one of `source`, `sql` and `sheets`")
	for name := range sheets {
		given := fields{"source": "book.xlsx", "sheet": name, "table": "back"}
		if _, err := task.Run(t.Context(), load.Handler(excelfile.Format, db.Dialects), given.JSON()); err != nil {
			t.Fatal(err)
		}
		db.WantColumns("back", "=note text, n bigint, amount numeric, ok boolean, day date, at timestamp with time zone, clock time without time zone")
		db.Want("TABLE back; DROP TABLE back", db.Query("TABLE t"))
	}
}
