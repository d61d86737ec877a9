// Drives Temporal's development server. This process is both the client and the worker.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const queue = "peers"

const dynamicConfig = `
frontend.rps=1000000
frontend.namespaceRPS=1000000
frontend.namespaceCount=1000000
history.rps=1000000
matching.rps=1000000
frontend.persistenceMaxQPS=1000000
history.persistenceMaxQPS=1000000
matching.persistenceMaxQPS=1000000
history.transferProcessorMaxPollRPS=10000
history.visibilityProcessorMaxPollRPS=10000
limit.numPendingActivities.error=1000000
matching.numTaskqueueReadPartitions=1
matching.numTaskqueueWritePartitions=1
system.enableActivityEagerExecution=true`

var (
	ctx      = context.Background()
	temporal = bench.Cached("temporal/bin/temporal")
	c        client.Client
	w        worker.Worker
	worked   atomic.Int64
)

func Noop(context.Context) error {
	worked.Add(1)
	return nil
}

func task(ctx workflow.Context) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, 10*time.Minute), Noop)
}

func Chain(ctx workflow.Context, n int) error {
	for range n {
		if err := task(ctx).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func Fanout(ctx workflow.Context, n int) error {
	if err := task(ctx).Get(ctx, nil); err != nil {
		return err
	}
	mapped := make([]workflow.Future, n)
	for i := range mapped {
		mapped[i] = task(ctx)
	}
	for _, f := range mapped {
		if err := f.Get(ctx, nil); err != nil {
			return err
		}
	}
	return task(ctx).Get(ctx, nil)
}

func main() {
	one := func() { runs(Chain, 1, 1, 1) }
	bench.Main(setup,
		bench.ColdStart(func() {
			w.Stop()
			c.Close()
			bench.StopAll()
		}, func() {
			start()
			one()
		}),
		bench.Idle(one, bench.Self),
		bench.Latency("trigger", 100, 20*time.Millisecond, one),
		bench.Chain(100, func(n int) { runs(Chain, n, 1, n) }),
		bench.Fanout(1000, func(n int) { runs(Fanout, n, 1, n+2) }),
		bench.Many(1000, func(n int) { runs(Chain, 3, n, 3*n) }),
	)
}

func setup() string {
	start()
	server := regexp.MustCompile(`Server [0-9.]+`).FindString(bench.Run("version", nil, temporal, "--version"))
	return strings.ToLower(server) + ", sdk " + bench.ModuleVersion("go.temporal.io/sdk")
}

func start() {
	// Headless, so there is no UI to look for updates; the variable turns off the server's own check.
	args := []string{"server", "start-dev", "--headless", "--log-level", "error", "--ip", "127.0.0.1",
		"--port", bench.Port(1), "--http-port", bench.Port(2), "--metrics-port", bench.Port(3)}
	if bench.Peer() == "temporal" {
		args = append(args, "--db-filename", "temporal.db", "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL")
	}
	config := map[string]string{}
	for s := range strings.FieldsSeq(dynamicConfig + " " + os.Getenv("PEERS_TEMPORAL")) {
		key, _, _ := strings.Cut(s, "=")
		config[key] = s
	}
	for _, s := range config {
		args = append(args, "--dynamic-config-value", s)
	}
	bench.Start("temporal", []string{"TEMPORAL_VERSION_CHECK_DISABLED=1"}, temporal, args...)

	address := "127.0.0.1:" + bench.Port(1)
	logger := log.NewStructuredLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	bench.Await("the server", 10*time.Millisecond, time.Minute, func() bool {
		conn, err := net.Dial("tcp", address) // spares the client its reconnect back-off
		if err != nil {
			return false
		}
		bench.Check(conn.Close())
		c, err = client.Dial(client.Options{HostPort: address, Logger: logger})
		return err == nil
	})
	w = worker.New(c, queue, worker.Options{
		MaxConcurrentActivityTaskPollers: 16,
		MaxConcurrentWorkflowTaskPollers: 16,
	})
	w.RegisterWorkflow(Chain)
	w.RegisterWorkflow(Fanout)
	w.RegisterActivity(Noop)
	bench.Check(w.Start())
}

// runs starts n workflows of the given size and waits until all have finished.
func runs(flow any, size, n, tasks int) {
	before := worked.Load()
	batch := time.Now().UnixNano()
	started := make([]client.WorkflowRun, n)
	bench.Parallel(n, 32, func(i int) {
		options := client.StartWorkflowOptions{ID: fmt.Sprint(batch, "-", i), TaskQueue: queue, WorkflowTaskTimeout: time.Minute}
		started[i] = bench.Must(c.ExecuteWorkflow(ctx, options, flow, size))
	})
	bench.Parallel(n, 32, func(i int) { bench.Check(started[i].Get(ctx, nil)) })
	if ran := int(worked.Load() - before); ran != tasks {
		bench.Fatal("%d of %d tasks ran", ran, tasks)
	}
}
