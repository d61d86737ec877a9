package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
)

type triggerInput struct {
	WorkflowPath
	Waiting
	Key         string `header:"Idempotency-Key" maxLength:"250" doc:"A request that repeats a key gets the run that the first one started."`
	Traceparent string `header:"traceparent" doc:"The W3C trace context that the run continues."`
	Body        *api.Trigger
}

type triggerReply struct {
	Status int
	Body   *api.Run
}

func (g *gateway) trigger(ctx context.Context, in *triggerInput) (*triggerReply, error) {
	if in.Body == nil {
		in.Body = &api.Trigger{}
	}
	id := uuid.Must(uuid.NewV7())
	ended, unwatch := g.watchers.watch(id)
	defer unwatch()
	run, err := g.start(telemetry.WithParent(ctx, in.Traceparent), id, in)
	if err != nil {
		return nil, err
	}
	if run.ID != id {
		repeated, err := g.await(ctx, run.ID, in.Waiting)
		return &triggerReply{http.StatusOK, repeated}, err
	}
	snapshot := &store.Snapshot{Run: run}
	if in.Wait.Duration > 0 {
		// The run exists, so the caller must learn its id even if no more can be read.
		if read, err := g.waitFor(ctx, id, ended, in.Waiting); err == nil {
			snapshot = read
		}
	}
	started, err := g.newPresenter(in.Detail).run(ctx, snapshot)
	return &triggerReply{http.StatusCreated, started}, err
}

// start submits a run with that id, or finds the one that the request's key has started.
// It trusts the version that it remembers, which the submission itself checks.
func (g *gateway) start(ctx context.Context, id uuid.UUID, in *triggerInput) (record.Run, error) {
	fingerprint := fingerprintOf(in)
	version, _ := g.current.Load(in.ID)
	for {
		var refusal error
		if version != nil {
			var run record.Run
			run, refusal = g.newRun(ctx, id, version.(string), in.Body)
			if refusal == nil {
				if taken, err := g.submit(ctx, store.Submission{Run: run, Key: in.Key, Fingerprint: fingerprint, MustBeCurrent: g.Only == nil}); taken || err != nil {
					return run, err
				}
			}
		}
		if earlier, err := g.earlierRun(ctx, in, fingerprint); !errors.Is(err, store.ErrNotFound) {
			return record.Run{ID: earlier}, err
		}
		latest, err := g.latestVersion(ctx, in.ID)
		if err != nil {
			return record.Run{}, err
		}
		if latest == version && refusal != nil {
			return record.Run{}, refusal
		}
		version = latest
	}
}

func (g *gateway) latestVersion(ctx context.Context, id string) (any, error) {
	if g.Only != nil && g.Only.ID == id {
		version, _ := g.current.Load(id)
		return version, nil
	}
	deployed, err := g.store.Workflow(ctx, id)
	if err != nil {
		return nil, g.orNoWorkflow(ctx, id, err)
	}
	g.current.Store(id, deployed.Version)
	return deployed.Version, nil
}

func fingerprintOf(in *triggerInput) string {
	if in.Key == "" {
		return ""
	}
	date := ""
	if in.Body.LogicalDate != nil {
		date = *in.Body.LogicalDate
	}
	// A request that is sent again may space and order its params another way.
	var params map[string]any
	decoder := json.NewDecoder(bytes.NewReader(in.Body.Params))
	decoder.UseNumber()
	var canonical []byte
	if decoder.Decode(&params) == nil && len(params) > 0 {
		canonical, _ = json.Marshal(params)
	}
	sum := sha256.Sum256(append(canonical, date...))
	return hex.EncodeToString(sum[:16])
}

func (g *gateway) earlierRun(ctx context.Context, in *triggerInput, fingerprint string) (uuid.UUID, error) {
	if in.Key == "" {
		return uuid.Nil, store.ErrNotFound
	}
	run, first, err := g.store.RunWithKey(ctx, in.ID, in.Key)
	if err == nil && first != fingerprint {
		err = invalid(fmt.Errorf("this Idempotency-Key started run %s, with other params or another date", run))
	}
	return run, err
}

func (g *gateway) newRun(ctx context.Context, id uuid.UUID, version string, trigger *api.Trigger) (record.Run, error) {
	target, err := g.targetAt(ctx, version)
	if err != nil {
		return record.Run{}, err
	}
	order := launch.Order{ID: id, Now: time.Now()}
	if trigger.LogicalDate != nil {
		order.Date = *trigger.LogicalDate
	}
	order.Params, err = launch.ParseParams(trigger.Params)
	if err != nil {
		return record.Run{}, err
	}
	return target.NewRun(ctx, g.artifacts, order)
}

func (g *gateway) targetAt(ctx context.Context, version string) (launch.Target, error) {
	w, err := g.store.Definition(ctx, version)
	if err != nil {
		return launch.Target{}, err
	}
	return launch.Target{Workflow: w, Version: version, Shard: cmp.Or(g.Subjects.Private, store.ShardOf(w.ID))}, nil
}

// target returns a workflow as it is deployed now.
func (g *gateway) target(ctx context.Context, id string) (launch.Target, error) {
	version, err := g.latestVersion(ctx, id)
	if err != nil {
		return launch.Target{}, err
	}
	return g.targetAt(ctx, version.(string))
}
