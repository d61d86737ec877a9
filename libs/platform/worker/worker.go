// Package worker is the whole of an executor but for its handlers: pulling commands,
// claims, heartbeats, time-outs, cancelling, draining, logs, spans and panics.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/scope"
	"github.com/sluice-workflows/sluice/libs/platform/service"
)

// Config holds an executor's settings.
type Config struct {
	service.Config
	// Concurrency is how many attempts run at once. Each executor has its own default.
	Concurrency int `env:"SLUICE_CONCURRENCY"`
	// Queues lists the named queues to serve, with "default" for tasks that name none.
	Queues []string `env:"SLUICE_QUEUES" envDefault:"default"`
	// DrainTimeout, if set, is how long any running attempt may go on after the signal to stop.
	DrainTimeout *time.Duration `env:"SLUICE_DRAIN_TIMEOUT"`

	// OnDrain is for a process that hosts several services. If set, it is told in place of the log
	// how many tasks a stopping executor waits for, and about the first few.
	OnDrain func(count int, tasks []string)
}

// An Executor is a queue and what serves it.
type Executor struct {
	Queue string
	// Concurrency applies when Config sets none.
	Concurrency int
	Handlers    []Handler
	// Probe tests the connections whose connectors have this Queue.
	Probe Probe
	// Duty is optional.
	Duty Duty
}

type worker struct {
	Executor
	bus       *events.Bus
	log       *slog.Logger
	artifacts *artifact.Store
	resolver  *scope.Resolver
	reporter  *reporter
	logs      *logBuffer
	// fileResolver is for tasks that can read files.
	fileResolver *scope.Resolver

	backlog  *backlog
	attempts sync.WaitGroup
	onDrain  func(count int, tasks []string)
}

// Run serves the executor's queue until ctx ends, and then drains.
func (e Executor) Run(ctx context.Context, config Config) error {
	if config.Concurrency < 0 {
		return errors.New("SLUICE_CONCURRENCY must be at least 1")
	}
	return config.Host(ctx, e.Queue, func(ctx context.Context, base service.Base) error {
		w := &worker{Executor: e, log: base.Log, bus: base.Bus, artifacts: base.Artifacts, onDrain: config.OnDrain}
		w.Concurrency = cmp.Or(config.Concurrency, e.Concurrency)
		return w.serve(ctx, config)
	})
}

func (w *worker) serve(ctx context.Context, config Config) error {
	ask, err := scope.AskGateway(w.bus)
	if err != nil {
		return err
	}
	w.resolver = scope.NewResolver(ask, w.artifacts)
	w.fileResolver = scope.NewResolver(ask, w.artifacts)
	w.fileResolver.FetchesFiles = true
	w.reporter, err = startReporter(w.bus, service.NewInstanceID(), w.log)
	if err != nil {
		return err
	}
	defer w.reporter.stop()
	w.logs = newLogBuffer(w.bus, w.log)
	go w.logs.watch(w.reporter.ctx)
	stopHealth, err := config.ServeHealth(ctx, w.log, w.bus.Check, func(context.Context) error {
		if ctx.Err() != nil {
			return errors.New("stopping")
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer stopHealth()

	working, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(nil)
	goroutines := newGoroutinePool(working)
	w.backlog = newBacklog(w.Concurrency, func(next *entry) {
		w.attempts.Add(1)
		goroutines.start(func() {
			defer w.attempts.Done()
			defer w.backlog.finish(next)
			w.process(ctx, working, next.Command.message, time.Since(next.Command.arrived))
		})
	})
	queues, err := w.announceQueues(config.Queues)
	if err != nil {
		return err
	}

	if err := w.answerProbes(ctx, config.Queues); err != nil {
		return err
	}

	if err := w.answerPreviews(ctx, config.Queues); err != nil {
		return err
	}

	awaitDuty, err := w.startDuty(ctx, config.Queues)
	if err != nil {
		return err
	}
	defer awaitDuty()

	config.Started(w.bus, w.log, "worker", w.reporter.worker, "concurrency", w.Concurrency, "queues", queues)
	w.pull(ctx, queues)
	w.drain(ctx, config.DrainTimeout, func() { interrupt(errShutdown) })
	return nil
}
