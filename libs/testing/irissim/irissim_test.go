package irissim_test

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-workflows/sluice/libs/connectors/iris"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
	"github.com/sluice-workflows/sluice/libs/testing/irissim"
	"github.com/sluice-workflows/sluice/libs/testing/irissim/internal/database"
	"github.com/sluice-workflows/sluice/libs/testing/iristest"
)

var update = flag.Bool("update", false, "rewrite the results in testdata/sql.txt")

// TestSQL runs each line of a script that starts with a or b, on the connection of that name. Its result is below it, indented.
func TestSQL(t *testing.T) {
	script, err := os.ReadFile("testdata/sql.txt")
	if err != nil {
		t.Fatal(err)
	}
	server := iristest.Start(t, irissim.Options{LockTimeout: time.Millisecond})
	connections := map[string]*sql.DB{"a": server.Open(t), "b": server.Open(t)}
	var got strings.Builder
	for line := range strings.Lines(string(script)) {
		if strings.HasPrefix(line, "  ") {
			continue
		}
		got.WriteString(line)
		if name, statement, _ := strings.Cut(line, "> "); connections[name] != nil {
			for _, result := range run(connections[name], statement) {
				got.WriteString("  " + result + "\n")
			}
		}
	}
	if *update {
		err = os.WriteFile("testdata/sql.txt", []byte(got.String()), 0o644)
	}
	if diff := cmp.Diff(string(script), got.String()); err != nil || diff != "" && !*update {
		t.Error(diff, err)
	}
}

func run(db *sql.DB, statement string) (lines []string) {
	rows, err := db.Query(statement)
	if err == nil {
		defer rows.Close()
		names, _ := rows.Columns()
		for rows.Next() {
			values, targets := make([]any, len(names)), make([]any, len(names))
			for i := range values {
				targets[i] = &values[i]
			}
			_ = rows.Scan(targets...)
			for i, value := range values {
				if moment, ok := value.(time.Time); ok {
					value = strings.TrimSuffix(moment.Format(wire.TimestampLayout), " 00:00:00")
				}
				values[i] = fmt.Sprintf("%s=%v", names[i], value)
			}
			lines = append(lines, strings.TrimSpace(fmt.Sprintln(values...)))
		}
		err = rows.Err()
	}
	if refusal, ok := errors.AsType[*iris.Error](err); ok {
		return append(lines, fmt.Sprint("SQLCODE ", refusal.Code))
	} else if err != nil {
		return append(lines, err.Error())
	}
	return lines
}

// FuzzSQL wants any text answered, by a result or a SQLCODE.
func FuzzSQL(f *testing.F) {
	script, err := os.ReadFile("testdata/sql.txt")
	if err != nil {
		f.Fatal(err)
	}
	for line := range strings.Lines(string(script)) {
		if _, statement, ok := strings.Cut(line, "> "); ok {
			f.Add(statement)
		}
	}
	db := iristest.Start(f, irissim.Options{}).Open(f, "CREATE TABLE Demo.Sales (id IDENTITY, region VARCHAR(9), amount DECIMAL(8,2), sold DATE)", "INSERT INTO Demo.Sales VALUES ('a', 1, 1)")
	f.Fuzz(func(t *testing.T, statement string) {
		if _, err := db.Exec(statement); err != nil && (!errors.As(err, new(*iris.Error)) || strings.Contains(err.Error(), database.Crash+": runtime")) {
			t.Fatal(err)
		}
	})
}
