package contract_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/handlers/sqltask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/mysqltest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/load"
)

// BenchmarkLoadAndMerge loads 200,000 rows, and merges them into a copy by a key of text.
func BenchmarkLoadAndMerge(b *testing.B) {
	const rows = 200_000
	file, csv := filepath.Join(b.TempDir(), "in.csv"), []byte("code,amount,day\n")
	for i := range rows {
		csv = fmt.Appendf(csv, "c%d,%d.25,2026-03-04\n", i, i)
	}
	if err := os.WriteFile(file, csv, 0o600); err != nil {
		b.Fatal(err)
	}
	handlers := map[string]worker.Handler{}
	for _, h := range append(sqltask.Handlers(dialects.All()), load.Handler(csvfile.Format, dialects.All())) {
		handlers[h.Type.Name] = h
	}
	for name, uri := range map[string]string{"SQLite": "sqlite:///" + file + ".db", "MariaDB": "mysql://root@" + mysqltest.MariaDB.Start(b) + "/mysql"} {
		run := func(b *testing.B, typeName string, f fields) {
			task := workertest.NewTask()
			task.Connections = map[string]string{"db": uri}
			if _, err := task.Run(b.Context(), handlers[typeName], f.JSON()); err != nil {
				b.Fatal(err)
			}
		}
		run(b, "csv.load", fields{"source": file, "table": "kept"})
		b.Run(name+"/load", func(b *testing.B) {
			for b.Loop() {
				run(b, "csv.load", fields{"source": file, "table": "t", "if_exists": "replace"})
			}
		})
		b.Run(name+"/merge", func(b *testing.B) {
			for b.Loop() {
				run(b, "sql.merge", fields{"source": fields{"connection": "db", "table": "t", "row_count": rows}, "table": "kept", "keys": []string{"code"}})
			}
		})
	}
}
