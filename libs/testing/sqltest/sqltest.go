// Package sqltest runs handlers against a real database, and lets a test look into it.
// A package that uses it needs pgtest's TestMain.
package sqltest

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/connectors/postgres"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
)

// A Database is a test's own, known to its tasks as the connection "db".
type Database struct {
	URL      string
	Dialects sqldb.Dialects

	t    testing.TB
	conn *pgconn.PgConn
}

// New makes a database, and runs the set-up statements in it.
func New(t testing.TB, setUp ...string) *Database {
	t.Helper()
	d := Connect(t, pgtest.NewDatabase(t))
	for _, sql := range setUp {
		d.Query(sql)
	}
	return d
}

// Connect opens a further connection to a database.
func Connect(t testing.TB, url string) *Database {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	d := &Database{URL: url, Dialects: sqldb.Dialects{"postgres": &postgres.Dialect{}}, t: t, conn: conn}
	t.Cleanup(func() {
		d.Dialects.Close()
		_ = conn.Close(context.Background())
	})
	return d
}

// Task makes a task of a new run.
func (d *Database) Task() *workertest.Task {
	task := workertest.NewTask()
	task.Connections = map[string]string{"db": d.URL}
	return task
}

// Query runs statements and returns their rows, a line each, with | between values and ∅ for NULL.
func (d *Database) Query(sql string) string {
	d.t.Helper()
	results, err := d.conn.Exec(d.t.Context(), sql).ReadAll()
	if err != nil {
		d.t.Fatalf("%s: %v", sql, err)
	}
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			cells := make([]string, len(row))
			for i, value := range row {
				cells[i] = string(value)
				if value == nil {
					cells[i] = "∅"
				}
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
	}
	return strings.Join(lines, "\n")
}

// Want fails the test unless Query gives these rows.
func (d *Database) Want(sql string, rows ...string) {
	d.t.Helper()
	got := d.Query(sql)
	want := strings.Join(rows, "\n")
	if got != want {
		d.t.Errorf("%s\n got: %q\nwant: %q", sql, got, want)
	}
}

// WantColumns fails the test unless a table has these columns, as in "id bigint, name text".
func (d *Database) WantColumns(table, columns string) {
	d.t.Helper()
	d.Want(`SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = '`+table+`'::regclass AND attnum > 0 AND NOT attisdropped`, columns)
}

// Await returns once a condition is true. The server has no event for what its other
// sessions do, so it is asked again and again, for up to a minute.
func (d *Database) Await(condition string) {
	d.t.Helper()
	for start := time.Now(); d.Query("SELECT "+condition) != "t"; d.Query("SELECT pg_sleep(0.005)") {
		if time.Since(start) > time.Minute {
			d.t.Fatalf("never true: %s", condition)
		}
	}
}

// Fields are a task's fields. The connection is "db" unless they name another.
type Fields map[string]any

// JSON returns the fields as [workertest.Task.Run] takes them.
func (f Fields) JSON() string {
	all := Fields{"connection": "db"}
	maps.Copy(all, f)
	document, err := json.Marshal(all)
	if err != nil {
		panic(err)
	}
	return string(document)
}

// WantError fails the test unless err mentions every one of the parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not mention %q", err, part)
		}
	}
}
