package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const (
	oldPerNewFile = 10
	rowsPerFile   = 10
	timedChecks   = 5
)

const onFiles = `on: {files: "%s/*.csv", existing: skip, stable_for: 1s, poke_interval: %s}
tasks:
  load: {type: csv.load, source: "{{ event.data.file }}", connection: data, table: claims, if_exists: append}
`

// files has n small files arrive among ten times as many old ones.
func files() bench.Workload {
	figures := []bench.Figure{{Name: "files", Unit: "s"}, {Name: "files:check", Unit: "ms"}, {Name: "files:listing", Unit: "ms"}}
	return bench.Workload{Figures: figures, N: 10_000, Measure: func(n int) []float64 {
		dir := bench.Must(os.MkdirTemp(folder("drops"), ""))
		defer os.RemoveAll(dir)
		writeClaims(dir, "old", oldPerNewFile*n)
		bench.PSQL(bench.DSN(), "DROP TABLE IF EXISTS claims", "CREATE TABLE claims (id bigint, payer text, amount numeric)")

		deploy("files", fmt.Sprintf(onFiles, dir, "1s"))
		defer call("DELETE", "/workflows/files", "", "")
		awaitChecks(2) // the first enters the old files in the ledger
		check := awaitChecks(timedChecks)
		deploy("files", fmt.Sprintf(onFiles, dir, "1m"))
		awaitChecks(2) // the second follows the start of the folder's watch
		listing := timeListing(dir)

		landed := bench.Millis(func() {
			writeClaims(dir, "new", n)
			bench.Await("the files' rows", 500*time.Millisecond, 15*time.Minute, func() bool { return countClaims() >= n*rowsPerFile })
		})
		if rows := countClaims(); rows != n*rowsPerFile {
			bench.Fatal("%d files gave %d rows", n, rows)
		}
		return []float64{landed / 1000, check, listing}
	}}
}

func writeClaims(dir, prefix string, count int) {
	for i := range count {
		content := []byte("id,payer,amount\n")
		for row := range rowsPerFile {
			content = fmt.Appendf(content, "%d,payer %d,%d.50\n", i*rowsPerFile+row, row, i)
		}
		bench.Check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%07d.csv", prefix, i)), content, 0o600))
	}
}

func countClaims() int {
	return bench.Must(strconv.Atoi(strings.TrimSpace(bench.PSQL(bench.DSN(), "SELECT count(*) FROM claims"))))
}

// timeListing returns the mean ms that it takes to read the name, size and time of each file.
func timeListing(dir string) float64 {
	return bench.Millis(func() {
		for range timedChecks {
			for _, entry := range bench.Must(os.ReadDir(dir)) {
				bench.Must(entry.Info())
			}
		}
	}) / timedChecks
}

// awaitChecks waits for at least that many more, and returns their mean ms.
func awaitChecks(n float64) float64 {
	countBefore, secondsBefore := checksSoFar()
	var count, seconds float64
	bench.Await("checks of the folder", 100*time.Millisecond, 5*time.Minute, func() bool {
		count, seconds = checksSoFar()
		return count >= countBefore+n
	})
	return 1000 * (seconds - secondsBefore) / (count - countBefore)
}

func checksSoFar() (count, seconds float64) {
	response, err := client.Get("http://" + address(gatewayPort) + "/metrics")
	bench.Check(err)
	defer response.Body.Close()
	page := string(bench.Must(io.ReadAll(response.Body)))
	read := func(suffix string) float64 {
		_, rest, _ := strings.Cut(page, "\nsluice_file_check_duration_seconds"+suffix+" ")
		return bench.Must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
	}
	return read("_count"), read("_sum")
}
