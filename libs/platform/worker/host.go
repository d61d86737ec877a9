package worker

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// A Duty is work that an executor does beside its tasks, and that takes no slot. It is called before the
// executor reports that it has started. run must return soon after ctx ends.
type Duty func(ctx context.Context, host Host) (run func(), err error)

// A Host is what a [Duty] has of its executor.
type Host struct {
	// ID names this life of the executor.
	ID string
	// Queues has the names in SLUICE_QUEUES.
	Queues []string
	Bus    *events.Bus
	Log    *slog.Logger
	// NewAttempt returns one that belongs to no run: it gives the grant's connections, and a log that nobody reads.
	NewAttempt func(grant *secret.Grant) *Attempt
}

// startDuty returns what waits for the duty to end.
func (w *worker) startDuty(ctx context.Context, queueNames []string) (wait func(), err error) {
	var running sync.WaitGroup
	if w.Duty == nil {
		return running.Wait, nil
	}
	host := Host{ID: w.reporter.worker, Bus: w.bus, Log: w.log, NewAttempt: w.attemptWithoutRun}
	for _, name := range queueNames {
		host.Queues = append(host.Queues, strings.TrimSpace(name))
	}
	run, err := w.Duty(ctx, host)
	if err != nil {
		return nil, err
	}
	running.Go(run)
	return running.Wait, nil
}

func (w *worker) attemptWithoutRun(grant *secret.Grant) *Attempt {
	return &Attempt{
		Log: NewLog(func(string) {}), Template: &template.Context{}, Tokens: w.resolver.Tokens(grant),
		Lookup: func(ctx context.Context, id string) (connection.Connection, error) {
			return w.resolver.Connection(ctx, grant, id)
		},
	}
}

// DescribeError gives an error as users may see it: without the attempt's secrets, and of a bounded length.
func (a *Attempt) DescribeError(err error) string { return shorten(a.Log.Redact(err.Error())) }
