package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const waiting = `params:
  n: {type: integer}
tasks:
  wait: {type: sql, connection: data, sql: SELECT 1 FROM pg_sleep(0.25), for_each: "{{ range(params.n) | list }}", max_parallel: 1000}
`

// replicas gives each sql-executor n queries that only wait.
func replicas() bench.Workload {
	const most, slots = 8, 16
	figures := []bench.Figure{{Name: "replicas", Unit: "times one"}, {Name: "replicas:one", Unit: "tasks/s"}, {Name: "replicas:eight", Unit: "tasks/s"}}
	return bench.Workload{Figures: figures, N: 640, Measure: func(n int) []float64 {
		restart()
		deploy("waiting", waiting)
		started := 0
		rate := func(count int) float64 {
			for ; started < count; started++ {
				bench.Start(fmt.Sprint("sql-executor", started), append(executorEnv(), fmt.Sprint("SLUICE_CONCURRENCY=", slots)),
					filepath.Join(os.Getenv("PEERS_SLUICE_BIN"), "sql-executor"))
			}
			run := func(tasks int) { runOne("waiting", fmt.Sprintf(`{"n":%d}`, tasks), tasks) }
			run(6 * slots * count) // until all have started, and have their connections
			return float64(n*count) / bench.Millis(func() { run(n * count) }) * 1000
		}
		one := rate(1)
		eight := rate(most)
		return []float64{eight / one, one, eight}
	}}
}

// restart gives new processes, whose peaks of memory are their own.
func restart() {
	bench.StopAll()
	start()
}
