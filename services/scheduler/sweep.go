package scheduler

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

const (
	// overdueAfter is how long a command may go unreported before the stream is asked about it.
	overdueAfter  = time.Second
	brokerTimeout = 2 * time.Second
	// A queue whose oldest command has waited for inventoryInterval is read whole, at most that often,
	// and for no more than one part in inventoryRest of the time.
	inventoryInterval = 10 * time.Second
	inventoryRest     = 50
	inventoryTimeout  = time.Minute
)

// A sweep asks whether the stream still has the commands that were sent before a time.
type sweep struct {
	before time.Time
	// shards lists, by queue, those that have such commands.
	shards map[string][]*shard
}

func (s *scheduler) requestSweep(now time.Time) {
	next := sweep{before: now.Add(-overdueAfter), shards: map[string][]*shard{}}
	for _, sh := range s.shards {
		for _, queue := range sh.engine.Overdue(next.before) {
			next.shards[queue] = append(next.shards[queue], sh)
		}
	}
	if len(next.shards) > 0 {
		select {
		case s.sweeps <- next:
		default: // the last is still under way
		}
	}
}

// resendLoop makes up for a broker that has lost streams or messages.
func (s *scheduler) resendLoop(ctx context.Context, bus *events.Bus) {
	for session := bus.Session(); ; {
		select {
		case <-ctx.Done():
			return
		case <-session.Done():
			session = bus.Session()
			_ = retry.UntilSuccess(ctx, s.log, "declare the task stream", func() error { return s.declare(ctx) })
		case next := <-s.sweeps:
			if err := s.sweep(ctx, next); err != nil && bus.Conn.IsConnected() && ctx.Err() == nil {
				s.log.Warn("cannot check the task stream", "error", err)
			}
		}
	}
}

func (s *scheduler) declare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	queues := tasks.Queues()
	s.namedQueues.Range(func(queue, _ any) bool {
		queues = append(queues, queue.(string))
		return true
	})
	return s.broker.DeclareTasks(ctx, queues)
}

// sweep relies on a command leaving its queue only once it has been reported. So one that is
// still unacknowledged, and is older than all in the queue, is lost. A long queue causes no copies.
func (s *scheduler) sweep(ctx context.Context, next sweep) error {
	if err := s.declare(ctx); err != nil {
		return err
	}
	for _, queue := range slices.Sorted(maps.Keys(next.shards)) {
		bounded, cancel := context.WithTimeout(ctx, brokerTimeout)
		before, found, err := s.broker.OldestCommand(bounded, s.route(queue))
		cancel()
		if err != nil {
			return err
		}
		if !found || before.After(next.before) {
			before = next.before
		}
		for _, sh := range next.shards[queue] {
			s.post(sh, func(it *iteration) { sh.engine.Resend(it.now, queue, before) })
		}
		if next.before.Sub(before) >= inventoryInterval && s.now().After(s.nextInventory[queue]) {
			if err := s.resendMissing(ctx, queue, next); err != nil {
				return err
			}
		}
	}
	return nil
}

// resendMissing finds the lost commands behind one that has waited long, as for a database that hangs.
// Executors take commands out of order, so the others need not wait for that one.
func (s *scheduler) resendMissing(ctx context.Context, queue string, next sweep) error {
	ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
	defer cancel()
	began := s.now()
	inventory, err := s.broker.TakeInventory(ctx, s.route(queue))
	s.nextInventory[queue] = began.Add(max(inventoryInterval, inventoryRest*s.now().Sub(began)))
	if err != nil {
		return err
	}
	for _, sh := range next.shards[queue] {
		s.post(sh, func(it *iteration) { sh.engine.ResendMissing(it.now, queue, next.before, inventory.Has) })
	}
	return nil
}
