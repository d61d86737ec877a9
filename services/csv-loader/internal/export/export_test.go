package export_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/export"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/load"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type fields = sqltest.Fields

func TestATableLoadsBackUnchanged(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, `CREATE TABLE t ("=note" text, n bigint, amount numeric, ok boolean, day date, at timestamptz);
		INSERT INTO t VALUES ('=1+1', -1, -12.50, true, '2026-03-04', '2026-03-04 10:20:30.5+01'), (NULL, NULL, NULL, NULL, NULL, NULL),
			('', NULL, NULL, NULL, NULL, NULL), ('''@x', 2, 0.10000000000000000001, false, NULL, NULL), (E' a;"b"\r\n', 3, 1, NULL, NULL, NULL)`)
	for _, decimal := range []string{".", ","} {
		task := db.Task()
		task.Dir = t.TempDir()
		output, err := task.Run(t.Context(), export.Handler(csvfile.Format, db.Dialects), fields{"source": fields{"connection": "db", "table": "t"}, "path": "out/t.csv", "decimal": decimal}.JSON())
		content, _ := os.ReadFile(filepath.Join(task.Dir, "out/t.csv"))
		if want := fmt.Sprintf(`{"name":"t.csv","size":%d,"rows":5,"uri":"file://%s/out/t.csv",`, len(content), task.Dir); !strings.HasPrefix(output, want) || !strings.Contains(output, `"version":`) {
			t.Fatalf("got %s, %v; want %s", output, err, want)
		}
		task.Params = `{"file": ` + output + `}`
		if _, err := task.Run(t.Context(), load.Handler(csvfile.Format, db.Dialects), fields{"source": "{{ params.file }}", "table": "back"}.JSON()); err != nil {
			t.Fatal(err)
		}
		db.WantColumns("back", "=note text, n bigint, amount numeric, ok boolean, day date, at timestamp with time zone")
		db.Want("TABLE back; DROP TABLE back", db.Query("TABLE t"))
	}
}

func TestTheFileIsWhatItsNameSays(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	dir := t.TempDir()
	run := func(name string) error {
		given := fields{"sql": "SELECT 1 AS a, 2 AS b", "path": filepath.Join(dir, name)}
		_, err := db.Task().Run(t.Context(), export.Handler(csvfile.Format, db.Dialects), given.JSON())
		return err
	}
	sqltest.WantError(t, run("t.xlsx"), "would be CSV")
	if err := run("t.TSV.gz"); err != nil {
		t.Fatal(err)
	}
	packed, _ := os.ReadFile(filepath.Join(dir, "t.TSV.gz"))
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	if content, err := io.ReadAll(reader); err != nil || string(content) != "a\tb\n1\t2\n" {
		t.Errorf("got %q, %v", content, err)
	}
}

func TestAFailureLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	dir := t.TempDir()
	path := filepath.Join(dir, "n.csv")
	run := func(given fields) error {
		given["path"] = "file://" + path
		_, err := db.Task().Run(t.Context(), export.Handler(csvfile.Format, db.Dialects), given.JSON())
		return err
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := run(fields{"sql": "SELECT :n + {{ 1 }} AS n", "params": fields{"n": 6}}); err != nil {
		t.Fatal(err)
	}
	sqltest.WantError(t, run(fields{"sql": "SELECT n, 1 / (90000 - n) FROM generate_series(1, 90000) n"}), "division by zero")
	sqltest.WantError(t, run(fields{"sql": "SELECT 1; SELECT 2"}), "one query")
	sqltest.WantError(t, run(fields{}), "either `source` or `sql`")
	content, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if info, _ := os.Stat(path); string(content) != "n\n7\n" || len(entries) != 1 || info.Mode().Perm() != 0o600 {
		t.Errorf("the folder holds %v, and the file, of mode %v, %q", entries, info.Mode(), content)
	}
}

func TestFormulasAreEscapedUnlessTheTaskSaysNot(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	path := filepath.Join(t.TempDir(), "t.csv")
	for escape, want := range map[any]string{nil: `"'+44 20","'=a,b"`, false: `+44 20,"=a,b"`} {
		given := fields{"sql": "SELECT '+44 20' AS phone, '=a,b' AS note", "path": path, "escape_formulas": escape}
		if _, err := db.Task().Run(t.Context(), export.Handler(csvfile.Format, db.Dialects), given.JSON()); err != nil {
			t.Fatal(err)
		}
		if content, _ := os.ReadFile(path); string(content) != "phone,note\n"+want+"\n" {
			t.Errorf("with escape_formulas %v the file is %q", escape, content)
		}
	}
}
