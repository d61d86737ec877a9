package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

const (
	// rosterPatience is how long a request waits for services to answer. One that is slower is in the next reply.
	rosterPatience = 40 * time.Millisecond
	// rosterMemory is how long an answer counts.
	rosterMemory = 5 * time.Second
)

// A roster has the services that have answered lately, by instance.
type roster struct {
	mu    sync.Mutex
	heard map[string]heard
}

type heard struct {
	events.Presence
	at time.Time
}

func (r *roster) note(p events.Presence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.heard == nil {
		r.heard = map[string]heard{}
	}
	r.heard[p.Worker] = heard{p, time.Now()}
}

func (r *roster) present() []heard {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.heard, func(_ string, h heard) bool { return time.Since(h.at) > rosterMemory })
	return slices.SortedFunc(maps.Values(r.heard), func(a, b heard) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Worker, b.Worker))
	})
}

func (g *gateway) listServices(ctx context.Context, _ *struct{}) (*reply[api.Services], error) {
	go func() { _ = g.bus.HearRoll(context.WithoutCancel(ctx), events.Everyone, g.roster.note) }()
	answered := time.After(rosterPatience)
	depths, err := g.bus.Depths(ctx)
	if err != nil {
		return nil, huma.Error503ServiceUnavailable(err.Error())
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
	for _, h := range g.roster.present() {
		services.Instances = append(services.Instances, api.Instance{
			Service: h.Service, ID: h.Worker, Version: h.Version, StartedAt: api.NewTime(h.Since), Queues: h.Queues, Slots: h.Slots, Busy: h.Busy,
		})
		for _, name := range h.Queues {
			q := queue(name)
			q.Executors = q.Executors + 1
			q.Slots = q.Slots + h.Slots
			q.Busy = q.Busy + h.Busy
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		services.Queues = append(services.Queues, *queues[name])
	}
	return &reply[api.Services]{services}, nil
}
