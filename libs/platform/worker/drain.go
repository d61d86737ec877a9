package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/platform/service"
)

const (
	// handBackAfter is how long a stopping executor lets repeatable attempts go on, unless SLUICE_DRAIN_TIMEOUT is set.
	handBackAfter = 5 * time.Second
	// drainReportInterval is the time between two reports of what a stopping executor waits for.
	drainReportInterval = 10 * time.Second
	// A stopping executor waits for a scheduler to confirm its last results: for confirmTimeout if
	// one is of an attempt that cannot be repeated, and else for flushTimeout.
	confirmTimeout = time.Minute
	flushTimeout   = 3 * time.Second
)

var errShutdown = errors.New("the executor was shut down")

// drain returns once all attempts have ended and been reported. Those that can be repeated are soon handed back, to
// run elsewhere. The others are waited for, until a second signal or the timeout, if that is set, calls interrupt.
func (w *worker) drain(ctx context.Context, timeout *time.Duration, interrupt func()) {
	secondSignal := service.SecondSignal(ctx)
	defer context.AfterFunc(secondSignal, interrupt)()
	var limit *time.Timer
	if timeout != nil {
		limit = time.AfterFunc(*timeout, interrupt)
	} else {
		limit = time.AfterFunc(handBackAfter, w.reporter.stopRepeatable)
	}
	defer limit.Stop()

	draining, drained := context.WithCancel(context.WithoutCancel(ctx))
	defer drained()
	go w.reportDrain(draining)
	w.attempts.Wait()

	if len(w.reporter.unrepeatable()) > 0 {
		waiting, cancel := context.WithTimeout(secondSignal, confirmTimeout)
		w.reporter.awaitConfirmations(waiting)
		cancel()
	}
	last, cancel := context.WithTimeout(draining, flushTimeout)
	defer cancel()
	confirmed := w.reporter.awaitConfirmations(last)
	if !confirmed {
		w.log.Warn("stopping with results that no scheduler has confirmed")
	}
	waiting, cancel := context.WithCancel(draining)
	defer cancel()
	defer context.AfterFunc(secondSignal, func() { time.AfterFunc(flushTimeout, cancel) })()
	w.logs.flush(waiting)
}

// reportDrain says what the executor waits for, until ctx ends.
func (w *worker) reportDrain(ctx context.Context) {
	for pause := time.Second / 4; retry.Sleep(ctx, pause); pause = drainReportInterval {
		if attempts := w.reporter.unrepeatable(); len(attempts) > 0 {
			w.reportAwaited(attempts)
		}
	}
}

// An awaited attempt is one that has begun and cannot be repeated.
type awaited struct {
	name     string
	began    time.Time
	finished bool
}

func (a awaited) String() string {
	if a.finished {
		return a.name + ", whose result no scheduler has confirmed yet"
	}
	return fmt.Sprintf("%s, running for %s", a.name, time.Since(a.began).Round(time.Second))
}

func byAge(a, b awaited) int { return cmp.Or(a.began.Compare(b.began), cmp.Compare(a.name, b.name)) }

func (w *worker) reportAwaited(attempts []awaited) {
	const maxNamed = 5
	var names []string
	for _, attempt := range attempts[:min(len(attempts), maxNamed)] {
		names = append(names, attempt.String())
	}
	if w.onDrain != nil {
		w.onDrain(len(attempts), names)
		return
	}
	w.log.Warn("waiting for tasks that cannot be repeated; a second signal stops them", "count", len(attempts), "tasks", names)
}
