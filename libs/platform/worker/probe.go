package worker

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// A Probe connects and signs in as a task would, changes nothing, and says what answered.
// The attempt belongs to no run: it gives the connection with that id, and a log that nobody reads.
type Probe func(ctx context.Context, attempt *Attempt, id string) (found string, err error)

// answerProbes tries connections on request. That takes no slot, so a busy executor answers too.
func (w *worker) answerProbes(ctx context.Context, queueNames []string) error {
	for _, connectionType := range connection.TypesTestedOn(w.Queue) {
		for _, name := range queueNames {
			subject := w.bus.Probes(connectionType, strings.TrimSpace(name))
			_, err := events.Subscribe(w.bus, subject, "probes", events.TypeProbe, w.log, func(request *events.Probe, replyTo string) {
				go func() { _ = w.bus.Publish(replyTo, events.TypeProbeResult, w.probe(ctx, request)) }()
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) probe(ctx context.Context, request *events.Probe) (result events.ProbeResult) {
	ctx, cancel := context.WithTimeout(ctx, events.ProbeTimeout)
	defer cancel()
	attempt := w.attemptWithoutRun(request.Grant)
	defer func() {
		if cause := recover(); cause != nil {
			result.Message = fmt.Sprint("the test crashed: ", cause)
		}
		result.Message = shorten(attempt.Log.Redact(result.Message))
		result.Tester = w.Queue + " " + w.reporter.worker
	}()
	found, err := w.Probe(ctx, attempt, request.Connection)
	if err != nil {
		return events.ProbeResult{Message: err.Error()}
	}
	return events.ProbeResult{OK: true, Message: found}
}
