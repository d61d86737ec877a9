package worker

import (
	"context"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// freshFor is how long a connection that was fetched ahead may stand for the current one.
const freshFor = time.Second

// A Lookup fetches a connection.
type Lookup func(ctx context.Context, id string) (connection.Connection, error)

// lookupFor returns an attempt's Lookup. If the task names one connection, it begins to fetch that, beside the claim.
func (w *worker) lookupFor(ctx context.Context, command *events.Command) Lookup {
	grant := command.Scope.Grant
	if grant != nil {
		grant.Attempt = &command.AttemptID
	}
	if taskType := tasks.Named(command.Type); taskType != nil && taskType.Sensor {
		return func(ctx context.Context, id string) (connection.Connection, error) {
			return w.resolver.RecentConnection(ctx, grant, id)
		}
	}
	ahead := make(chan connection.Connection, 1)
	asked := time.Now()
	named := grant != nil && len(grant.Connections) == 1 && grant.Connections[0] != secret.AnyConnection
	if named {
		go func() {
			defer close(ahead)
			if c, err := w.resolver.Connection(ctx, grant, grant.Connections[0]); err == nil {
				ahead <- c
			}
		}()
	}
	return func(ctx context.Context, id string) (connection.Connection, error) {
		if left := freshFor - time.Since(asked); named && id == grant.Connections[0] && left > 0 {
			select {
			case c, ok := <-ahead:
				if ok {
					return c, nil
				}
			case <-time.After(left):
			}
		}
		return w.resolver.Connection(ctx, grant, id)
	}
}
