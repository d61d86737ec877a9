package python_test

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/irissim"
	"github.com/sluice-workflows/sluice/libs/testing/iristest"
	"github.com/sluice-workflows/sluice/libs/testing/mysqltest"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

//go:embed testdata/samples.py
var samples string

// remedy matches the advice that follows the cause in a refusal.
var remedy = regexp.MustCompile("; .*(`nulls`|`columns`|make the column| first)")

// The values go from a frame into a new table, from there into a frame, and from that back into the table.
func TestFramesAreCopiedExactlyOrRefused(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) string{
		"PostgreSQL": func(t *testing.T) string { return pgtest.NewDatabase(t) },
		"MariaDB":    func(t *testing.T) string { return "mariadb://root@" + mysqltest.MariaDB.Start(t) + "/mysql" },
		"MySQL":      func(t *testing.T) string { return "mysql://root@" + mysqltest.MySQL.Start(t) + "/sys" },
		"SQLite":     func(t *testing.T) string { return "sqlite:///" + filepath.Join(t.TempDir(), "a.db") },
		"IRIS":       func(t *testing.T) string { return iristest.Start(t, irissim.Options{}).URI },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := newTask(t, samples)
			k.Connections = map[string]string{"db": start(t)}
			var made struct {
				Kept    json.RawMessage
				Refused []fields
			}
			if err := json.Unmarshal([]byte(k.run(fields{"callable": "frames", "kwargs": fields{"database": name}})), &made); err != nil {
				t.Fatal(err)
			}
			for _, frame := range made.Refused {
				_, err := k.sql("sql.load", fields{"source": frame})
				columns, _ := frame["columns"].([]any)
				sqltest.WantError(t, err, fmt.Sprintf("row 2, column %q: ", columns...))
				if !remedy.MatchString(err.Error()) {
					t.Errorf("%v names no remedy", err)
				}
			}

			readBack := func(copies int) json.RawMessage {
				kwargs := fields{"table": fields{"connection": "db", "table": "t"}, "database": name, "copies": copies}
				return json.RawMessage(k.run(fields{"callable": "read_back", "kwargs": kwargs}))
			}
			k.mustSQL("sql.load", fields{"source": made.Kept, "table": "t"})
			k.mustSQL("sql.load", fields{"source": readBack(1), "table": "t", "if_exists": "append"})
			readBack(2)
		})
	}
}
