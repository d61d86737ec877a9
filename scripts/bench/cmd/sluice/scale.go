package main

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

func wide() bench.Workload {
	const narrow = 1000
	rate := func(n int) float64 { return float64(n) / bench.Millis(func() { runFanout(n) }) }
	return bench.Workload{
		Figures: []bench.Figure{{Name: "wide", Unit: "% of the rate of 1,000"}}, N: 100_000, Warm: func() { runFanout(narrow) },
		Measure: func(n int) []float64 {
			usual := bench.Percentile([]float64{rate(narrow), rate(narrow), rate(narrow), rate(narrow), rate(narrow)}, 50)
			return []float64{100 * rate(n) / usual}
		},
	}
}

func listRuns(query string) (runs []run) {
	for cursor := new(""); cursor != nil; {
		var page struct {
			Runs []run
			Next *string
		}
		bench.Check(json.Unmarshal(call(http.MethodGet, "/runs?limit=1000&"+query+"&cursor="+*cursor, "", ""), &page))
		runs = append(runs, page.Runs...)
		cursor = page.Next
	}
	return runs
}

// deploySchedules has n workflows due once, at that time, and four times as many due later.
func deploySchedules(n int, due time.Time) {
	var bundle strings.Builder
	archive := zip.NewWriter(&bundle)
	for i := range 5 * n {
		schedule := fmt.Sprintf("schedule: %d 3 29 2 *", i%60)
		if i < n {
			schedule = "schedule: every 1000d\nstart_date: " + due.Format(time.RFC3339)
		}
		fmt.Fprintf(bench.Must(archive.Create(fmt.Sprintf("scheduled%d_%d.yaml", due.Unix(), i))), "%s\ntasks: {first: {type: echo}}\n", schedule)
	}
	bench.Check(archive.Close())
	call(http.MethodPost, "/deployments?prune=true", "application/zip", bundle.String())
}

func ticks() bench.Workload {
	return bench.Workload{Figures: []bench.Figure{{Name: "ticks", Unit: "ms"}}, N: 1000, Measure: func(n int) []float64 {
		due := time.Now().Add(3*time.Second + time.Duration(n)*3*time.Millisecond).Truncate(time.Second)
		deploySchedules(n, due)
		if time.Now().After(due) {
			bench.Fatal("the deployment ended after its workflows were due")
		}
		time.Sleep(time.Until(due) + 2*time.Second) // asking sooner would take CPU from what is measured
		var last time.Duration
		bench.Await("the scheduled runs", time.Second, time.Minute, func() bool {
			found := 0
			for _, r := range listRuns("kind=scheduled&state=success") {
				if r.Due.Equal(due) {
					found++
					last = max(last, r.Tasks["first"].StartedAt.Sub(due))
				}
			}
			return found == n
		})
		return []float64{last.Seconds() * 1000}
	}}
}

func sensors() bench.Workload {
	const usual = 10_000
	n := bench.Size("sensors", usual)
	checkWaiting := func() bool {
		runs := listRuns("workflow=sensor&state=running&detail=states")
		for _, r := range runs {
			if r.Tasks["landed"].State != "waiting" {
				return false
			}
		}
		return len(runs) == n
	}
	return bench.Workload{
		Figures: []bench.Figure{{Name: "sensors:mem", Unit: "MiB"}, {Name: "sensors:cpu", Unit: "% of a core"}}, N: usual,
		Warm: func() {
			call(http.MethodPut, "/connections/watched", "text/plain", bench.DSN()+"?sslmode=disable")
			deploy("sensor", preamble+"tasks: {landed: {type: sql.sensor, connection: watched, sql: SELECT 0, poke_interval: 1m}}")
			bench.Parallel(n, clients, func(int) { trigger("sensor", "{}", "") })
			bench.Await("the sensors to wait", time.Second, 5*time.Minute, checkWaiting)
		},
		Measure: func(int) []float64 {
			mib, cpu := bench.Footprint(time.Minute)
			if !checkWaiting() {
				bench.Fatal("some sensors have stopped waiting")
			}
			return []float64{mib, cpu}
		},
	}
}
