package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

// bursts has one for each way in, to a workflow that queues its runs and to one that takes all at once.
func bursts() []bench.Workload {
	return []bench.Workload{
		burst("burst-http", true, postTriggers), burst("burst-nats", true, publishTriggers),
		burst("burst-http-open", false, postTriggers), burst("burst-nats-open", false, publishTriggers),
	}
}

// burst pauses a workflow that queues, so that all n runs are waiting at once however fast they would go.
func burst(name string, queues bool, send func(workflow string, n int)) bench.Workload {
	figures := []bench.Figure{
		{Name: name, Unit: "runs/s"}, {Name: name + ":accepted", Unit: "triggers/s"},
		{Name: name + ":scheduler", Unit: "MiB"}, {Name: name + ":gateway", Unit: "MiB"},
	}
	return bench.Workload{Figures: figures, N: 100_000, Measure: func(n int) []float64 {
		restart()
		workflow, definition := "burst_"+strings.ToLower(rand.Text()), "tasks: {only: {type: echo}}"
		reaches := func(series string) {
			bench.Await(series, 50*time.Millisecond, 20*time.Minute, func() bool { return metric(schedulerPort, series) >= float64(n) })
		}
		if queues {
			deploy(workflow, definition)
			call(http.MethodPost, "/workflows/"+workflow+"/pause", "", "")
		} else {
			deploy(workflow, preamble+definition)
		}
		var accepting float64
		whole := bench.Millis(func() {
			accepting = bench.Millis(func() { send(workflow, n) })
			if queues {
				reaches("sluice_runs_unfinished")
				call(http.MethodPost, "/workflows/"+workflow+"/resume", "", "")
			}
			reaches(`sluice_runs_ended_total{state="success"}`)
		})
		if all, good := countRuns(workflow); all != n || good != n {
			bench.Fatal("%d triggers gave %d runs, of which %d succeeded", n, all, good)
		}
		gateway := bench.Children()[1]
		scheduler := bench.Children()[2]
		return []float64{float64(n) / whole * 1000, float64(n) / accepting * 1000, peakMiB(scheduler), peakMiB(gateway)}
	}}
}

func postTriggers(workflow string, n int) {
	bench.Parallel(n, clients, func(int) { trigger(workflow, "{}", "") })
}

func publishTriggers(workflow string, n int) {
	conn := bench.Must(nats.Connect("nats://" + address(natsPort)))
	defer conn.Close()
	stream := bench.Must(jetstream.New(conn))
	bench.Parallel(n, 256, func(i int) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		bench.Must(stream.Publish(ctx, "sluice.trigger.bench", fmt.Appendf(nil,
			`{"specversion":"1.0","type":"sluice.run.requested.v1","source":"bench","id":"%d","data":{"workflow":%q}}`, i, workflow)))
	})
}

func countRuns(workflow string) (all, succeeded int) {
	ctx := context.Background()
	conn := bench.Must(pgx.Connect(ctx, bench.DSN()))
	defer conn.Close(ctx)
	bench.Check(conn.QueryRow(ctx, "SELECT count(*), count(*) FILTER (WHERE state = 'success') FROM sluice.runs WHERE workflow = $1", workflow).Scan(&all, &succeeded))
	return all, succeeded
}

// metric is 0 for a series that the service does not have yet.
func metric(port int, series string) float64 {
	response, err := client.Get("http://" + address(port) + "/metrics")
	bench.Check(err)
	defer response.Body.Close()
	_, rest, _ := strings.Cut(string(bench.Must(io.ReadAll(response.Body))), "\n"+series+" ")
	return bench.Must(strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64))
}
