package scheduler

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

// simArtifacts keeps every for_each list by reference, as if it were large. It has outages, and loses objects.
type simArtifacts struct {
	*world
	objects [][]byte
	// down is when the outage ends.
	down time.Duration
}

func (a *simArtifacts) Put(_ context.Context, _ string, data []byte) (string, error) {
	if a.down > a.elapsed {
		a.seen[sawArtifactOutage]++
		return "", artifact.ErrUnavailable
	}
	a.objects = append(a.objects, data)
	return fmt.Sprint(len(a.objects) - 1), nil
}

func (a *simArtifacts) Pack(ctx context.Context, _ uuid.UUID, document []byte) (record.Value, error) {
	if !bytes.HasPrefix(document, []byte(`{"items"`)) {
		return record.Value{JSON: document}, nil
	}
	key, err := a.Put(ctx, "", document)
	return record.Value{Ref: key}, err
}

func (a *simArtifacts) Unpack(ctx context.Context, v record.Value) ([]byte, error) {
	var key int
	if _, err := fmt.Sscan(v.Ref, &key); err != nil {
		return new(artifact.Store).Unpack(ctx, v)
	}
	switch {
	case a.down > a.elapsed:
		a.seen[sawArtifactOutage]++
		return nil, artifact.ErrUnavailable
	case a.objects[key] == nil:
		a.seen[sawLostList]++
		return nil, artifact.ErrMissing
	default:
		return a.objects[key], nil
	}
}

func (a *simArtifacts) loseAll() { clear(a.objects) }
