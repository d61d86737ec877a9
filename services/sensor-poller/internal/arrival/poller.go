// Package arrival is the sensor-poller's half of `on: files`. It lists the folders of the triggers that a gateway
// gives it, and tells that gateway which files have arrived and which are gone.
//
// The ledger of files seen is in Postgres. Each trigger's checks compare the folder with a copy in memory, so only
// changes are sent. A commit is refused unless the copy is current. So two pollers that both take a trigger
// for their own, as during a takeover, start no file's run twice.
package arrival

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

const (
	heartbeatTimeout = events.HeartbeatInterval
	leaveTimeout     = 500 * time.Millisecond
)

// A poller keeps a watch going for each of its triggers.
type poller struct {
	worker.Host
	folders *folderEvents
	// changed asks for a heartbeat at once.
	changed chan struct{}
	// stops has what ends each watch.
	stops   map[events.Assignment]context.CancelFunc
	watches sync.WaitGroup
}

// Start is the [worker.Duty] of checking file triggers.
func Start(ctx context.Context, host worker.Host) (run func(), err error) {
	p := &poller{Host: host, folders: &folderEvents{log: host.Log}, changed: make(chan struct{}, 1), stops: map[events.Assignment]context.CancelFunc{}}
	for _, queue := range host.Queues {
		err := events.ListFiles.Serve(p.Bus, p.Bus.FilePollers(queue), p.Log, func(query *events.ListingQuery) (events.Listing, error) {
			return answerListing(ctx, host.NewAttempt(query.Grant), query)
		})
		if err != nil {
			return nil, err
		}
	}
	_, err = events.Subscribe(p.Bus, p.Bus.TriggersChanged(), "", events.TypeTriggersChanged, p.Log, func(*struct{}, string) { signal(p.changed) })
	return func() { p.run(ctx) }, err
}

// signal wakes whoever waits on a channel that has room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (p *poller) run(ctx context.Context) {
	defer p.folders.close()
	for ctx.Err() == nil {
		// While no gateway answers, the watches go on: they can commit nothing either.
		_ = retry.UntilSuccess(ctx, p.Log, "get the file triggers from a gateway", func() error { return p.takeShare(ctx) })
		select {
		case <-ctx.Done():
		case <-p.changed:
		case <-time.After(events.HeartbeatInterval):
		}
	}
	p.watches.Wait()
	if len(p.stops) > 0 {
		beat := events.Heartbeat{Poller: p.ID, Queues: p.Queues, Leaving: true}
		_, _ = ask(context.WithoutCancel(ctx), p.Bus, events.SendHeartbeat, &beat, leaveTimeout) // or else its term runs out
	}
}

// takeShare sends a heartbeat, and starts and stops watches to fit the reply.
func (p *poller) takeShare(ctx context.Context) error {
	share, err := ask(ctx, p.Bus, events.SendHeartbeat, &events.Heartbeat{Poller: p.ID, Queues: p.Queues}, heartbeatTimeout)
	if err != nil {
		return err
	}
	unassigned := maps.Clone(p.stops)
	for _, assigned := range share.Triggers {
		delete(unassigned, assigned)
		if p.stops[assigned] == nil {
			p.startWatch(ctx, assigned)
		}
	}
	for assigned, stop := range unassigned {
		stop()
		delete(p.stops, assigned)
	}
	return nil
}

func (p *poller) startWatch(ctx context.Context, assigned events.Assignment) {
	ctx, p.stops[assigned] = context.WithCancel(ctx)
	w := &watch{Host: p.Host, assigned: assigned, folders: p.folders, woken: make(chan struct{}, 1)}
	p.watches.Go(func() { w.run(ctx) })
}

// ask makes one call to a gateway.
func ask[Request, Reply any](ctx context.Context, bus *events.Bus, call events.Call[Request, Reply], request *Request, timeout time.Duration) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return call.Ask(ctx, bus, bus.FileGateway(call.Name), request)
}
