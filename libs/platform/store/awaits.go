package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
)

// selectAwaiting reads each workflow that waits for events, or has an unfinished run, with the versions in use.
// A request in the inbox may be about any version.
const selectAwaiting = `
	WITH unfinished AS (
		SELECT workflow, array_agg(DISTINCT version) AS versions FROM sluice.runs
		WHERE state IN ('queued', 'running') AND state <> 'success' AND kind <> 'alert' GROUP BY 1
	)
	SELECT id, edition, awaits, coalesce(versions, '{}') || CASE WHEN removed THEN '{}' ELSE ARRAY[version] END,
		id IN (SELECT workflow FROM sluice.inbox WHERE kind IN ('start', 'revise'))
	FROM sluice.workflows LEFT JOIN unfinished ON unfinished.workflow = id COLLATE "C"
	WHERE awaits <> '{}' OR versions IS NOT NULL`

// An awaiting is a row of selectAwaiting.
type awaiting struct {
	workflow         string
	catalogRevision  int64
	awaits, versions []string
	hasRequests      bool
}

// RefreshAwaits has each workflow listen only for the events that a task waits for in its
// current version, or in that of an unfinished run. It reports whether that changed anything.
func (s *Deployments) RefreshAwaits(ctx context.Context) (refreshed bool, _ error) {
	all, err := collect(ctx, s.indexed, func(row pgx.CollectableRow) (a awaiting, err error) {
		err = row.Scan(&a.workflow, &a.catalogRevision, &a.awaits, &a.versions, &a.hasRequests)
		return a, err
	}, selectAwaiting)
	if err != nil {
		return false, err
	}
	for _, a := range all {
		needed, err := s.awaitedTypes(ctx, a)
		if err != nil {
			return refreshed, err
		}
		if slices.Equal(needed, slices.Sorted(slices.Values(a.awaits))) {
			continue
		}
		err = s.changeCatalog(ctx, "UPDATE sluice.workflows SET awaits = $3, edition = "+catalogRevision+" WHERE id = $1 AND edition = $2",
			a.workflow, a.catalogRevision, needed)
		if err != nil && !errors.Is(err, ErrNotFound) { // if it has changed meanwhile, the next refresh sees to it
			return refreshed, err
		}
		refreshed = true
	}
	return refreshed, nil
}

// awaitedTypes lists, in order, the types of event that a workflow may still wait for.
func (s *Deployments) awaitedTypes(ctx context.Context, a awaiting) ([]string, error) {
	needed := []string{}
	if a.hasRequests {
		needed = append(needed, a.awaits...)
	}
	for _, version := range a.versions {
		w, err := s.workflows.DefinitionIfReadable(ctx, version)
		switch {
		case err != nil:
			return nil, err
		case w == nil:
			needed = append(needed, a.awaits...)
		default:
			needed = append(needed, storables(w.Awaits())...)
		}
	}
	slices.Sort(needed)
	return slices.Compact(needed), nil
}

// Await has a workflow listen for more types of event, before a run of an earlier version goes on.
func (s *Deployments) Await(ctx context.Context, workflow string, types []string) error {
	err := s.changeCatalog(ctx, "UPDATE sluice.workflows SET awaits = ARRAY(SELECT DISTINCT unnest(awaits || $2::text[])), edition = "+
		catalogRevision+" WHERE id = $1", storable(workflow), storables(types))
	if errors.Is(err, ErrNotFound) {
		return nil // it was never deployed
	}
	return err
}
