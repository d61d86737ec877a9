package contract_test

import (
	"os"
	"path/filepath"
	"strings"
)

// A drop is a folder that files arrive in.
type drop struct {
	*database
	dir string
}

func (d *database) drop() drop { return drop{d, d.TempDir()} }

func (d drop) put(name, content string) {
	if err := os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o600); err != nil {
		d.Fatal(err)
	}
}

func (d drop) loading(pattern string) fields {
	return fields{"source": filepath.Join(d.dir, pattern), "table": "t", "if_exists": "append", "once_per": "file", "file_column": "origin"}
}

func (d drop) wantLoad(k task, f fields, counts string, logged ...string) {
	d.Helper()
	if output := k.must("csv.load", f); !strings.HasSuffix(output, counts+"}") {
		d.Errorf("the output is %s, and should end in %s", output, counts)
	}
	for _, part := range logged {
		if !strings.Contains(k.Log(), part) {
			d.Errorf("the log lacks %q:\n%s", part, k.Log())
		}
	}
}

const everyRow = "SELECT origin, id FROM t ORDER BY origin, id"

func fileIsLoadedOnce(db *database) {
	d := db.drop()
	d.put("a.csv", "id\n1\n")
	first := d.task()
	d.wantLoad(first, d.loading("*.csv"), `"row_count":1,"rejected":0,"skipped_files":0`)
	d.wantLoad(d.task(), d.loading("*.csv"), `"row_count":0,"rejected":0,"skipped_files":1`, "Skipped a.csv", first.ID.Run.String())

	d.put("b.csv", "id\n1\n")
	d.wantLoad(d.task(), plus(d.loading("*.csv"), fields{"once_per": "content"}), `"skipped_files":2`, "the same content as a.csv")
	d.wantLoad(d.task(), d.loading("*.csv"), `"row_count":1,"rejected":0,"skipped_files":1`, "b.csv has the same content as a.csv")

	d.put("a.csv", "id\n2\n") // of equal size
	d.wantLoad(d.task(), d.loading("*.csv"), `"row_count":1,"rejected":0,"skipped_files":1`, "Another version of a.csv", "its rows stay")

	moved := db.drop()
	moved.put("a.csv", "id\n1\n")
	d.wantLoad(d.task(), moved.loading("a.csv"), `"skipped_files":1`)
	d.want(everyRow, "a.csv|1", "a.csv|2", "b.csv|1")

	d.wantLoad(d.task(), plus(moved.loading("a.csv"), fields{"table": "u"}), `"row_count":1,"rejected":0,"skipped_files":0`)
	_ = d.task().fails("csv.load", plus(d.loading("a.csv"), fields{"if_exists": "fail"}), "if_exists: append")
}

func fileOnceAcrossAttempts(db *database) {
	const one = `"row_count":1,"rejected":0,"skipped_files":0`
	d := db.drop()
	d.put("a.csv", "id\n1\n")
	k := d.task()
	d.wantLoad(k, d.loading("*.csv"), one)
	d.wantLoad(k, d.loading("*.csv"), one) // its first answer was lost
	k.Clear()
	d.wantLoad(k, d.loading("*.csv"), one)
	k.Clear()
	d.wantLoad(k, d.loading("gone.csv"), one, "no new file") // a later task has moved it

	d.put("b.csv", "id\n2\n")
	d.task().must("csv.load", d.loading("b.csv"))
	d.put("c.csv", "id\n3\n")
	k.Clear()
	d.wantLoad(k, d.loading("*.csv"), `"row_count":2,"rejected":0,"skipped_files":1`)

	d.sql("DELETE FROM t WHERE id <> 2")
	k.Clear()
	_ = k.fails("csv.load", d.loading("*.csv"), "fewer rows", "--reapply")
	k.Reapply()
	for range 2 {
		d.wantLoad(k, d.loading("*.csv"), `"row_count":2,"rejected":0,"skipped_files":1`)
		k.Clear()
	}
	d.want(everyRow, "a.csv|1", "b.csv|2", "c.csv|3")
}

func filesOfALostTable(db *database) {
	d := db.drop()
	d.put("a.csv", "id\n1\n")
	d.put("b.csv", "id\n2\n")
	d.task().must("csv.load", d.loading("*.csv"))
	d.sql("DROP TABLE t")
	d.task().must("csv.load", d.loading("a.csv"))
	d.task().must("csv.load", d.loading("*.csv"))
	d.want(everyRow, "a.csv|1", "b.csv|2")

	d.sql("DELETE FROM t")
	k := d.task()
	_ = k.fails("csv.load", d.loading("*.csv"), "a.csv has been loaded into t before", "now empty", "--reapply")
	k.Reapply()
	k.must("csv.load", d.loading("*.csv"))
	d.want(everyRow, "a.csv|1", "b.csv|2")
}

func newVersionReplaces(db *database) {
	d := db.drop()
	replacing := func(name string) fields {
		return plus(d.loading(name), fields{"replace_where": "origin = '" + name + "'"})
	}
	d.put("a.csv", "id\n1\n")
	d.put("b.csv", "id\n2\n")
	d.task().must("csv.load", replacing("a.csv"))
	d.task().must("csv.load", replacing("b.csv"))
	d.wantLoad(d.task(), replacing("a.csv"), `"skipped_files":1`)
	d.put("a.csv", "id\n3\n")
	d.task().must("csv.load", replacing("a.csv"))
	d.want(everyRow, "a.csv|3", "b.csv|2")

	d.put("a.csv", "id\n1\n") // the correction is taken back
	d.task().must("csv.load", replacing("a.csv"))
	d.want(everyRow, "a.csv|1", "b.csv|2")
}

func failedFileIsNotNoted(db *database) {
	d := db.drop()
	d.put("a.csv", "id\n1\n")
	_ = d.task().fails("csv.load", plus(d.loading("a.csv"), checks(fields{"every": "id > 1"})), "not met")
	d.wantLoad(d.task(), d.loading("a.csv"), `"row_count":1,"rejected":0,"skipped_files":0`)
	d.put("b.csv", "id\n0\n")
	_ = d.task().fails("csv.load", plus(d.loading("*.csv"), checks(fields{"every": "id > 0"})), "not met")
	d.wantLoad(d.task(), d.loading("*.csv"), `"row_count":1,"rejected":0,"skipped_files":1`)
	d.put("c.csv", "id,Origin\n0,x\n")
	_ = d.task().fails("csv.load", d.loading("c.csv"), `a column "origin" of its own`, "file_column")
}
