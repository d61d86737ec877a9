package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

func irisURI() string { return "iris://_SYSTEM:SYS@" + address(irisPort) + "/USER" }

// irisRequests starts the simulator if need be, and returns how many requests it has had.
func irisRequests() int {
	return strings.Count(string(bench.Must(os.ReadFile(irisTrace()))), "\n")
}

var irisTrace = sync.OnceValue(func() string {
	trace := folder("iris") + "/requests"
	bench.Start("sluice-sim", nil, filepath.Join(os.Getenv("PEERS_SLUICE_BIN"), "sluice-sim"), "iris", "--addr", address(irisPort), "--latency", "1ms", "--trace", trace)
	bench.Await("sluice-sim", 10*time.Millisecond, 30*time.Second, func() bool { return isListening(irisPort) })
	return trace
})

func runTask(name, fields string) {
	deploy(name, "tasks: {only: {connection: iris, "+fields+"}}")
	runOne(name, "{}", 1)
}

func loadingOrders(n int, table string) string {
	return fmt.Sprintf("type: csv.load, source: %q, table: %s", bench.OrdersFile(n), table)
}

// irisRows times a run of one task of the csv-loader. prepare gives its fields, and what checks it afterwards.
func irisRows(name string, size int, prepare func(n int) (task string, check func(roundTrips int))) bench.Workload {
	figures := []bench.Figure{{Name: name, Unit: "rows/s"}, {Name: name + ":memory", Unit: "MiB"}, {Name: name + ":round-trips", Unit: "requests"}}
	return bench.Workload{Figures: figures, N: size, Measure: func(n int) []float64 {
		pid := serving("csv-loader", loaderPort)
		serving("iris-executor", irisExecutorPort)
		irisRequests()
		task, check := prepare(n)
		deploy(name, "tasks: {move: {connection: iris, "+task+"}}")
		before := irisRequests()
		ms := bench.Millis(func() { runOne(name, "{}", 1) })
		roundTrips := irisRequests() - before
		check(roundTrips)
		return []float64{float64(n) / ms * 1000, peakMiB(pid), float64(roundTrips)}
	}}
}

func irisLoad() bench.Workload {
	return irisRows("iris-load", 100_000, func(n int) (string, func(int)) {
		runTask("iris-drop", "type: sql, sql: DROP TABLE IF EXISTS loaded")
		return loadingOrders(n, "loaded"), func(roundTrips int) {
			if limit := 150 * max(n, 100_000) / 100_000; roundTrips > limit {
				bench.Fatal("%d rows took %d round trips, and should take at most %d", n, roundTrips, limit)
			}
			runTask("iris-count", fmt.Sprintf("type: sql, sql: 'SELECT 1 / CASE WHEN COUNT(*) = %d THEN 1 ELSE 0 END FROM loaded'", n))
		}
	})
}

func irisRead() bench.Workload {
	filled := map[int]bool{}
	return irisRows("iris-read", 1_000_000, func(n int) (string, func(int)) {
		table := fmt.Sprint("orders", n)
		path := folder("exports") + "/iris.csv"
		if !filled[n] {
			runTask("iris-fill", loadingOrders(n, table))
			filled[n] = true
		}
		return fmt.Sprintf("type: csv.export, sql: SELECT * FROM %s, path: %q", table, path), func(int) {
			if read := bench.RowsIn(path)(); read != n {
				bench.Fatal("%d of %d rows were read", read, n)
			}
		}
	})
}
