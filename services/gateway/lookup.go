package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const lookupTimeout = 2 * time.Second

// answer replies to an executor's request for a connection or a variable. While the
// database is away it says nothing, so that the executor asks again and its task lives.
func (g *gateway) answer(ctx context.Context, lookup *events.Lookup, replyTo string) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	sealed, err := g.reveal(ctx, lookup)
	revealed := events.Revealed{Sealed: sealed}
	if err != nil {
		if store.Unavailable(err) || ctx.Err() != nil {
			return
		}
		revealed.Error = err.Error()
	}
	_ = g.bus.Publish(replyTo, events.TypeRevealed, &revealed)
}

func (g *gateway) reveal(ctx context.Context, lookup *events.Lookup) ([]byte, error) {
	answer, err := g.lookUp(ctx, *lookup)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	return g.mailbox.Seal(lookup.Mailbox, plain)
}

// checkGrant takes an expired grant from an attempt that is still under way, if it is for what that task uses.
func (g *gateway) checkGrant(ctx context.Context, grant *secret.Grant) error {
	refusal := g.keys.Verify(grant, time.Now())
	if !errors.Is(refusal, secret.ErrExpired) || grant.Attempt == nil {
		return refusal
	}
	row, err := g.store.Task(ctx, grant.Attempt.TaskID)
	if errors.Is(err, store.ErrNotFound) {
		return refusal
	}
	if err != nil {
		return err
	}
	run, err := g.store.Run(ctx, row.Run, store.NoTasks)
	if err != nil {
		return err
	}
	task, err := g.findTask(ctx, &run.Run, row.Task)
	if err != nil {
		return err
	}
	isUnderWay := row.Attempt == grant.Attempt.Attempt && (row.State == record.Running || row.State == record.Queued || row.Sensing)
	isItsOwn := slices.Equal(grant.Connections, task.Uses.Connections) && grant.Variables == task.Uses.Variables && grant.Run == ""
	if !isUnderWay || !isItsOwn {
		return refusal
	}
	return nil
}

// lookUp gives what the grant covers, and no more.
func (g *gateway) lookUp(ctx context.Context, lookup events.Lookup) (answer events.Secret, err error) {
	if err := g.checkGrant(ctx, lookup.Grant); err != nil {
		return answer, err
	}
	switch {
	case lookup.Alert != nil && lookup.Alert.Run.String() == lookup.Grant.Run:
		answer.Background, err = g.background(ctx, lookup.Alert)
	case lookup.TablesOf != uuid.Nil:
		answer.TablesExpired, err = g.tablesExpired(ctx, lookup.TablesOf)
	case lookup.Connection != "" && lookup.Grant.Covers(lookup.Connection):
		c, err := g.connection(ctx, lookup.Connection)
		return events.Secret{Connection: &c.Value}, cmp.Or(err, c.Unreadable)
	case lookup.Connection != "":
		err = fmt.Errorf("the task does not name the connection %q, so it may not use it", lookup.Connection)
	case lookup.Grant.Variables:
		answer.Variable, err = g.variableValue(ctx, lookup.Variable)
	}
	return answer, err
}
