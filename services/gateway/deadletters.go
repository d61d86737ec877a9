package gateway

import (
	"context"
	"errors"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/envelope"
)

type deadLetterPath struct {
	ID uuid.UUID `path:"id"`
}

func describeDead(d store.DeadLetter) api.DeadLetter {
	return api.DeadLetter{
		ID: d.ID, ReceivedAt: api.NewTime(d.ReceivedAt), Workflow: d.Workflow, EventID: d.EventID, EventType: d.EventType,
		Reason: d.Reason, Message: strings.ToValidUTF8(string(d.Message), "\uFFFD"),
	}
}

func orNoDeadLetter(id uuid.UUID, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return huma.Error404NotFound("there is no dead letter " + id.String())
	}
	return err
}

func (g *gateway) listDeadLetters(ctx context.Context, in *struct {
	Limit int `query:"limit" minimum:"1" maximum:"100000" default:"100"`
},
) (*reply[api.DeadLetterList], error) {
	all, err := g.store.DeadLetters(ctx, in.Limit)
	for i := 0; i < len(all) && err == nil; i++ {
		all[i], err = g.redactDeadLetter(ctx, all[i])
	}
	return &reply[api.DeadLetterList]{api.DeadLetterList{DeadLetters: describeAll(all, describeDead)}}, err
}

func (g *gateway) getDeadLetter(ctx context.Context, in *deadLetterPath) (*reply[api.DeadLetter], error) {
	dead, err := g.store.DeadLetter(ctx, in.ID)
	if err != nil {
		return nil, orNoDeadLetter(in.ID, err)
	}
	dead, err = g.redactDeadLetter(ctx, dead)
	return &reply[api.DeadLetter]{describeDead(dead)}, err
}

func (g *gateway) deleteDeadLetter(ctx context.Context, in *deadLetterPath) (*struct{}, error) {
	return nil, orNoDeadLetter(in.ID, g.store.DeleteDeadLetter(ctx, in.ID))
}

// replayDeadLetter tries again with the workflow as it is now. The letter stays unless that works.
func (g *gateway) replayDeadLetter(ctx context.Context, in *deadLetterPath) (*struct{}, error) {
	dead, err := g.store.DeadLetter(ctx, in.ID)
	if err != nil {
		return nil, orNoDeadLetter(in.ID, err)
	}
	all, err := envelope.Open(nil, dead.Message)
	if dead.EventID == "" || err != nil {
		return nil, invalid(errors.New("it is not an event that Sluice can take, so its sender must send it again: " + dead.Reason))
	}
	all[0].ReceivedAt = dead.ReceivedAt
	intake := g.newIntake()
	if err := intake.replay(ctx, dead.Workflow, all[0]); err != nil {
		return nil, err
	}
	if len(intake.Dead) > 0 {
		return nil, invalid(errors.New(intake.Dead[0].Reason))
	}
	if err := intake.commit(ctx); err != nil {
		return nil, err
	}
	return g.deleteDeadLetter(ctx, in)
}

func (in *intake) replay(ctx context.Context, workflow string, event store.Event) error {
	if workflow == "" {
		return in.add(ctx, []store.Event{event})
	}
	target, err := in.target(ctx, workflow)
	if err != nil {
		return err
	}
	return in.doer.Deliver(ctx, target, event, &in.Intake)
}
