// Package monitor tells which services are connected, and how much work waits for them.
package monitor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
)

const (
	// answerWait is how long a request waits for services to answer. One that is slower is in the next reply.
	answerWait = 40 * time.Millisecond
	// answerLife is how long an answer counts.
	answerLife = 5 * time.Second
)

// A Monitor is safe for concurrent use.
type Monitor struct {
	Bus *events.Bus

	mu sync.Mutex
	// answers has those that came lately, by instance.
	answers map[string]answer
}

type answer struct {
	events.Presence
	at time.Time
}

func (m *Monitor) remember(p events.Presence) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil {
		m.answers = map[string]answer{}
	}
	m.answers[p.Worker] = answer{p, time.Now()}
}

func (m *Monitor) present() []answer {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.answers, func(_ string, a answer) bool { return time.Since(a.at) > answerLife })
	return slices.SortedFunc(maps.Values(m.answers), func(a, b answer) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Worker, b.Worker))
	})
}

// Services lists the instances that are connected, and the queues.
func (m *Monitor) Services(ctx context.Context) (api.Services, error) {
	go func() { _ = m.Bus.DiscoverEach(context.WithoutCancel(ctx), events.Everyone, m.remember) }()
	answered := time.After(answerWait)
	depths, err := m.Bus.Depths(ctx)
	if err != nil {
		return api.Services{}, refusal.Unavailable("%v", err)
	}
	<-answered

	queues := map[string]*api.Queue{}
	queue := func(name string) *api.Queue {
		if queues[name] == nil {
			queues[name] = &api.Queue{Name: name, Depth: depths[name]}
		}
		return queues[name]
	}
	for _, name := range slices.AppendSeq(tasks.Queues(), maps.Keys(depths)) {
		queue(name)
	}
	services := api.Services{Instances: []api.Instance{}}
	for _, one := range m.present() {
		services.Instances = append(services.Instances, api.Instance{
			Service: one.Service, ID: one.Worker, Version: one.Version, StartedAt: api.NewTime(one.Since), Queues: one.Queues, Slots: one.Slots, Busy: one.Busy,
		})
		for _, name := range one.Queues {
			q := queue(name)
			q.Executors++
			q.Slots += one.Slots
			q.Busy += one.Busy
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		services.Queues = append(services.Queues, *queues[name])
	}
	return services, nil
}
