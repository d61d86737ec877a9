package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

// dataConnections are the databases that the data workloads use.
func dataConnections() []string {
	uri := func(dsn string) string {
		return strings.Replace(dsn, "postgresql:", "postgres:", 1) + "?sslmode=disable"
	}
	return []string{
		"SLUICE_CONN_DATA=" + uri(bench.DSN()), "SLUICE_CONN_OTHER=" + uri(bench.OtherDSN()), "SLUICE_CONN_IRIS=" + irisURI(), "SLUICE_CONN_TM1=" + tm1URI(),
		"SLUICE_CONN_MARIA=" + mariaURI(), "SLUICE_CONN_LITE=sqlite:///" + sqliteFile(),
	}
}

// executors holds the process of each data executor that has been started.
var executors = map[string]int{}

// serving returns the process that runs an executor's tasks. In a split deployment it is started
// only now, so that it does not count towards the figures of other workloads.
func serving(executor string, port int) (pid int) {
	if !is("split") {
		return bench.Children()[0]
	}
	if !slices.Contains(bench.Children(), executors[executor]) {
		launch(executor, port, executorEnv())
		awaitReady(port)
		executors[executor] = bench.Children()[len(bench.Children())-1]
	}
	return executors[executor]
}

// peakMiB is the most memory that a process has held since it started.
func peakMiB(pid int) float64 {
	_, rest, _ := strings.Cut(string(bench.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), "VmHWM:")
	return bench.Must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}

// moveRows times a run of one task, for which prepare gives the fields.
func moveRows(name, executor string, port int, count func() int, prepare func(n int) (task string)) bench.Workload {
	figures := []bench.Figure{{Name: name, Unit: "rows/s"}, {Name: name + ":memory", Unit: "MiB"}}
	return bench.Workload{Figures: figures, N: bench.OrdersRows, Measure: func(n int) []float64 {
		pid := serving(executor, port)
		deploy(name, "tasks: {move: {"+prepare(n)+"}}")
		return []float64{bench.RowRate(n, func() { runOne(name, "{}", 1) }, count), peakMiB(pid)}
	}}
}

func csvLoad() bench.Workload {
	return moveRows("csv-load", "csv-loader", loaderPort, bench.OrdersIn(bench.DSN()), func(n int) string {
		bench.PSQL(bench.DSN(), "DROP TABLE IF EXISTS orders")
		return fmt.Sprintf("type: csv.load, source: %q, connection: data, table: orders", bench.OrdersFile(n))
	})
}

func csvExport() bench.Workload {
	path := folder("exports") + "/orders.csv"
	return moveRows("csv-export", "csv-loader", loaderPort, bench.RowsIn(path), func(n int) string {
		bench.FillOrders(n)
		return fmt.Sprintf("type: csv.export, source: {connection: data, table: orders}, path: %q", path)
	})
}

func tableCopy() bench.Workload {
	return moveRows("table-copy", "sql-executor", sqlPort, bench.OrdersIn(bench.OtherDSN()), func(n int) string {
		bench.FillOrders(n)
		return "type: sql.load, source: {connection: data, table: orders}, connection: other, table: orders, if_exists: replace"
	})
}
