package load_test

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/load"
)

var benchRows = flag.Int("rows", 2_000_000, "how many rows BenchmarkLoad loads")

func writeSales(path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "id,day,region,customer,quantity,amount,paid,at")
	for n := range rows {
		month, day := 1+n%12, 1+n%28
		fmt.Fprintf(out, "%d,2026-%02d-%02d,region %d,\"Customer %d, Ltd\",%d,%d.%02d,%t,2026-%02d-%02d %02d:%02d:00\n",
			n, month, day, n%7, n%50_000, n%90, n%10_000, n%100, n%3 == 0, month, day, n%24, n%60)
	}
	return errors.Join(out.Flush(), file.Close())
}

// BenchmarkLoad takes turns between psql's \copy into a ready table, a load into a new
// table with its types inferred, and a load that replaces those rows.
func BenchmarkLoad(b *testing.B) {
	db := sqltest.New(b)
	path := filepath.Join(b.TempDir(), "sales.csv")
	if err := writeSales(path, *benchRows); err != nil {
		b.Fatal(err)
	}
	sluice := func() error {
		_, err := db.Task().Run(b.Context(), load.Handler(csvfile.Format, db.Dialects), fields{"source": path, "table": "loaded", "if_exists": "replace"}.JSON())
		return err
	}
	psql := func() error {
		return exec.CommandContext(b.Context(), "psql", "-X", db.URL, "-c", `\copy copied FROM '`+path+`' CSV HEADER`).Run()
	}
	seconds := func(work func() error) float64 {
		db.Query("CHECKPOINT")
		start := time.Now()
		if err := work(); err != nil {
			b.Fatal(err)
		}
		return time.Since(start).Seconds()
	}
	var copied, loaded, replaced float64
	for b.Loop() {
		db.Query(`DROP TABLE IF EXISTS loaded, copied;
			CREATE TABLE copied (id bigint, day date, region text, customer text, quantity bigint, amount numeric, paid boolean, at timestamp)`)
		copied += seconds(psql)
		loaded += seconds(sluice)
		replaced += seconds(sluice)
	}
	const digest = "SELECT count(*), sum(hashtext(t::text)) FROM "
	db.Want(digest+"loaded t", db.Query(digest+"copied t"))

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(copied/float64(b.N), "psql-s")
	b.ReportMetric(loaded/float64(b.N), "new-s")
	b.ReportMetric(replaced/float64(b.N), "replace-s")
	b.ReportMetric(float64(memory.Sys)/(1<<20), "process-MiB")
}
