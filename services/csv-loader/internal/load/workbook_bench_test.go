package load_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/format/excelfile"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/export"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/load"
)

var (
	workbook = flag.String("workbook", "", "the file that BenchmarkWorkbook loads; by default, an export of 500,000 rows")
	polars   = flag.String("polars", "", "a Python with polars and fastexcel, for BenchmarkWorkbook to compare with")
)

const salesQuery = `SELECT n AS id, date '2026-01-01' + n % 365 AS day, 'region ' || n % 7 AS region, 'Customer ' || n % 50000 || ', Ltd' AS customer,
	n % 90 AS quantity, (n % 1000003 / 100.0)::numeric(9,2) AS amount, n % 3 = 0 AS paid, timestamp '2026-01-01' + n * interval '1 minute' AS at
	FROM generate_series(1, 500000) n`

// BenchmarkWorkbook takes turns between a load into a new table, with its types inferred,
// and Polars with calamine, whose rows are piped into psql's \copy.
func BenchmarkWorkbook(b *testing.B) {
	db := sqltest.New(b)
	path := *workbook
	if path == "" {
		path = filepath.Join(b.TempDir(), "sales.xlsx")
		if _, err := db.Task().Run(b.Context(), export.Handler(excelfile.Format, db.Dialects), fields{"sql": salesQuery, "path": path}.JSON()); err != nil {
			b.Fatal(err)
		}
	}
	var loaded, copied time.Duration
	for b.Loop() {
		db.Query("DROP TABLE IF EXISTS loaded, copied")
		db.Query("CHECKPOINT")
		start := time.Now()
		if _, err := db.Task().Run(b.Context(), load.Handler(excelfile.Format, db.Dialects), fields{"source": path, "table": "loaded"}.JSON()); err != nil {
			b.Fatal(err)
		}
		loaded += time.Since(start)
		if *polars != "" {
			copied += copyWithPolars(b, db, path)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(loaded.Seconds()/float64(b.N), "sluice-s")
	b.ReportMetric(copied.Seconds()/float64(b.N), "polars-s")
	b.ReportMetric(float64(memory.Sys)/(1<<20), "process-MiB")
}

func copyWithPolars(b *testing.B, db *sqltest.Database, path string) time.Duration {
	const pipeline = `"$1" -c 'import polars, sys; polars.read_excel(sys.argv[1], engine="calamine").write_csv(sys.stdout.buffer)' "$2" |
		psql -X "$3" -c '\copy copied FROM pstdin CSV HEADER'`
	db.Query("CREATE TABLE copied (LIKE loaded)")
	db.Query("CHECKPOINT")
	start := time.Now()
	output, err := exec.CommandContext(b.Context(), "sh", "-c", pipeline, "sh", *polars, path, db.URL).CombinedOutput()
	elapsed := time.Since(start)
	if err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	db.Want("SELECT count(*) FROM copied", db.Query("SELECT count(*) FROM loaded"))
	return elapsed
}
