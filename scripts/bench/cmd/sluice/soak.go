package main

import (
	"fmt"
	"os"
	"time"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const soaked = `pools: {soak: 2}
tasks:
  check: {type: echo, if: "{{ ds != '' }}", value: [1, 2, 3]}
  each: {type: sql, connection: data, sql: "SELECT {{ item }}::int", for_each: "{{ tasks.check.output }}", pool: soak}
  print: {type: shell, command: echo done, needs: each}
`

// soak starts five runs a second for n seconds, and sets the last tenth of that time against the second.
func soak() bench.Workload {
	const parts = 10
	var figures []bench.Figure
	for _, f := range []bench.Figure{{Name: "memory", Unit: "MiB"}, {Name: "goroutines", Unit: "goroutines"}, {Name: "latency", Unit: "ms"}} {
		figures = append(figures, bench.Figure{Name: "soak:" + f.Name + "-early", Unit: f.Unit}, bench.Figure{Name: "soak:" + f.Name + "-late", Unit: f.Unit})
	}
	return bench.Workload{Figures: figures, N: 1200, Once: true, Measure: func(n int) []float64 {
		serving("sql-executor", sqlPort)
		deploy("soaked", soaked)
		deploy("ticking", "schedule: every 5s\ntasks: {only: {type: echo}}")
		var medians [parts][3]float64
		pace := time.NewTicker(200 * time.Millisecond)
		defer pace.Stop()
		for part := range parts {
			var samples [3][]float64
			for end := time.Now().Add(time.Duration(n) * time.Second / parts); time.Now().Before(end); <-pace.C {
				if len(samples[2])%25 == 0 {
					samples[0] = append(samples[0], total("process_resident_memory_bytes")/(1<<20))
					samples[1] = append(samples[1], total("go_goroutines"))
				}
				samples[2] = append(samples[2], bench.Millis(func() { runOne("soaked", "{}", 5) }))
			}
			for i := range samples {
				medians[part][i] = bench.Percentile(samples[i], 50)
			}
			fmt.Fprintf(os.Stderr, "# soak, part %d: %.1f MiB, %.0f goroutines, %.1f ms (the fastest tenth: %.1f ms)\n",
				part+1, medians[part][0], medians[part][1], medians[part][2], bench.Percentile(samples[2], 10))
		}
		early, late := medians[1], medians[parts-1]
		return []float64{early[0], late[0], early[1], late[1], early[2], late[2]}
	}}
}

func total(series string) (sum float64) {
	for _, port := range []int{gatewayPort, schedulerPort, runnerPort, sqlPort} {
		sum += metric(port, series)
	}
	return sum
}

// production has the workloads that need separate services. The soak is only run by name.
func production() []bench.Workload {
	switch {
	case bench.Peer() != "sluice-split":
		return nil
	case os.Args[2] == "soak":
		return []bench.Workload{soak()}
	default:
		return append(bursts(), replicas())
	}
}
