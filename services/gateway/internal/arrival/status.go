package arrival

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

var (
	filesStarted = promauto.NewCounter(prometheus.CounterOpts{
		Name: "sluice_file_runs_total", Help: "Runs that arriving files have started.",
	})
	triggersFailing = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "sluice_file_triggers_failing", Help: "File triggers whose last check failed, or that no sensor-poller serves. Every gateway gives the same.",
	})
)

const measureInterval = 10 * time.Second

// Status describes the file triggers of some workflows, by workflow.
func (s *Server) Status(ctx context.Context, workflows []string) (map[string][]api.FileTrigger, error) {
	triggers, err := s.Triggers.Of(ctx, workflows)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, triggers)
}

func (s *Server) describe(ctx context.Context, triggers []store.FileTrigger) (map[string][]api.FileTrigger, error) {
	if len(triggers) == 0 {
		return nil, nil
	}
	served, err := s.Triggers.ServedQueues(ctx)
	described := map[string][]api.FileTrigger{}
	for _, t := range triggers {
		status := api.FileTrigger{
			Files: t.Files.String(), CheckedAt: api.NewTime(t.CheckedAt), Found: t.Found, Waiting: t.Waiting,
			Error: t.Error, FailingSince: api.NewTime(t.FailingSince),
		}
		isServed := slices.Contains(served, t.Queue) || slices.Contains(served, store.AllQueues)
		isNew := time.Since(t.CreatedAt) < watcherTerm // a poller may not have heard of it yet
		if !isServed && !isNew && !t.Paused {
			status.Error = noPoller(t.Queue)
		}
		described[t.Workflow] = append(described[t.Workflow], status)
	}
	return described, err
}

func noPoller(queue string) string {
	if queue == tasks.DefaultQueue {
		return "no " + tasks.SensorQueue + " is connected"
	}
	return "no " + tasks.SensorQueue + " of the queue " + queue + " is connected"
}

// Measure keeps the metric of failing triggers up to date, until ctx ends.
func (s *Server) Measure(ctx context.Context) {
	for service.Tick(ctx, measureInterval) {
		triggers, err := s.Triggers.Active(ctx)
		if err != nil {
			continue // the last figures stand while the database is away
		}
		described, err := s.describe(ctx, triggers)
		if err != nil {
			continue
		}
		failing := 0
		for _, all := range described {
			failing += len(slices.DeleteFunc(all, func(t api.FileTrigger) bool { return t.Error == "" }))
		}
		triggersFailing.Set(float64(failing))
	}
}
