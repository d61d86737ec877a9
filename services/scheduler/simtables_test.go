package scheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// Two producers each write a table, which start the consumer. The waiter waits for a producer, and wants its table fresh.
const (
	consumer = "consumer"
	waiter   = "waiter"
)

var producers = []string{"left", "right"}

// simTables is the simStore's catalog.
type simTables struct {
	writes        []record.RunAccess
	confirmations int64
	runs          map[record.Period]record.TableRun
	staleSince    time.Time
	// confirmedAt has when each period was last confirmed, and begunAt when a consumer's run for it last began.
	confirmedAt, begunAt map[record.Period]time.Duration
	hasBegun             map[uuid.UUID]bool
}

func newSimTables() simTables {
	return simTables{
		runs: map[record.Period]record.TableRun{}, hasBegun: map[uuid.UUID]bool{},
		confirmedAt: map[record.Period]time.Duration{}, begunAt: map[record.Period]time.Duration{},
	}
}

func (w *world) deployTables() {
	for _, id := range producers {
		w.deploy(id, fmt.Sprintf("tasks: {write: {type: shell, command: x, writes: [%s], retries: 50, retry_delay: 0.1s}}", id))
	}
	w.deploy(consumer, "on: [{tables: [left, right]}]\nmax_active_runs: 1\ntasks: {write: {type: shell, command: x}}")
	w.deploy(waiter, `
fresh: [{table: left, within: 3s}]
notify: {stale: {webhook: 'http://hook'}}
tasks: {wait: {type: wait, workflow: left}}`)
}

// produce loads one of two days, and mostly both its tables at once.
func (w *world) produce() {
	day := launch.Options{Logical: epoch.AddDate(0, 0, -w.random.IntN(2))}
	for _, id := range producers {
		if w.oneIn(4) {
			continue
		}
		if id == "left" && w.oneIn(2) {
			w.submit(waiter, day)
		}
		w.submit(id, day)
	}
}

func (d *simStore) commitTables(b *store.Batch, wakes store.Wakes) {
	t := &d.tables
	for _, access := range b.Accesses {
		access.ID = int64(len(t.writes) + 1)
		t.writes = append(t.writes, access)
	}
	for i := range t.writes {
		write := &t.writes[i]
		if write.Confirmed == 0 && slices.ContainsFunc(b.Confirmations, func(c record.Confirmation) bool { return c.Run == write.Run }) {
			t.confirmations++
			write.Confirmed = t.confirmations
			t.confirmedAt[write.Period] = d.elapsed
			d.tellWatchers(write, wakes)
		}
	}
	for _, run := range b.TableRuns {
		if d.bug != forgetsTableRuns {
			t.runs[run.Period] = run
		}
	}
	for _, table := range b.StaleTables {
		if table.StaleSince.IsZero() == t.staleSince.IsZero() {
			d.violate(staleOnce, "the same is reported again")
		}
		d.seen[sawStale]++
		t.staleSince = table.StaleSince
	}
}

func (d *simStore) tellWatchers(write *record.RunAccess, wakes store.Wakes) {
	for _, flow := range d.flows {
		to := record.RunRef{Workflow: flow.ID, Shard: store.ShardOf(flow.ID)}
		if slices.ContainsFunc(flow.Definition.TriggerTables(), write.IsCalled) {
			d.send(record.Request{Verb: record.TablesWritten, To: to, Period: write.Period}, wakes)
		}
		if slices.ContainsFunc(flow.Definition.Fresh, func(rule *workflow.Freshness) bool { return write.IsCalled(rule.Table) }) {
			d.send(record.Request{Verb: record.CheckFreshness, To: to}, wakes)
		}
	}
}

func (n *node) TableInputs(_ context.Context, _ *workflow.Workflow, period record.Period) (*engine.TableInputs, error) {
	return query(n, func() *engine.TableInputs {
		inputs := &engine.TableInputs{Runs: map[record.Period]record.TableRun{}}
		if run, hasRun := n.db.tables.runs[period]; hasRun {
			inputs.Runs[period] = run
		}
		for _, write := range n.db.tables.writes {
			if write.Period == period {
				inputs.Dated = slices.DeleteFunc(inputs.Dated, func(earlier record.RunAccess) bool { return earlier.Name == write.Name })
				inputs.Dated = append(inputs.Dated, write)
			}
		}
		return inputs
	})
}

func (n *node) FreshTables(_ context.Context, workflows []*workflow.Workflow) ([]store.FreshTable, error) {
	return query(n, func() (all []store.FreshTable) {
		for _, w := range workflows {
			table := store.FreshTable{Workflow: w.ID, Rule: w.Fresh[0], Since: epoch, StaleSince: n.db.tables.staleSince}
			for _, write := range n.db.tables.writes {
				if write.Confirmed > 0 && write.IsCalled(table.Rule.Table) && write.AsOf().After(table.Freshest.AsOf()) {
					table.Freshest = write
				}
			}
			all = append(all, table)
		}
		return all
	})
}

func (n *node) NewestRun(_ context.Context, workflow string, from, to time.Time) (uuid.UUID, error) {
	runs, err := query(n, func() []record.Run {
		n.db.runSearches++
		return n.db.where(func(r *simRun) bool {
			return r.Workflow == workflow && r.Kind != record.Alerting && !r.LogicalDate.Before(from) && !r.LogicalDate.After(to)
		})
	})
	if err != nil {
		return uuid.Nil, err
	}
	if len(runs) == 0 {
		return uuid.Nil, store.ErrNotFound
	}
	return runs[len(runs)-1].ID, nil
}

// confirmedWrites counts those of a period, and reports whether every producer has one.
func (t *simTables) confirmedWrites(period record.Period) (count int, isComplete bool) {
	written := map[string]bool{}
	for _, write := range t.writes {
		if write.Period == period && write.Confirmed > 0 {
			count++
			written[write.Name] = true
		}
	}
	return count, len(written) == len(producers)
}

func (w *world) checkConsumer(run *simRun) {
	period := run.Cause.Coverage.Period
	if run.State != record.Queued && !w.db.tables.hasBegun[run.ID] {
		w.db.tables.hasBegun[run.ID] = true
		w.db.tables.begunAt[period] = w.elapsed
	}
	ofPeriod := w.db.where(func(r *simRun) bool { return r.Kind == record.ByTables && r.Cause.Coverage.Period == period })
	writes, isComplete := w.db.tables.confirmedWrites(period)
	unfinished := slices.DeleteFunc(slices.Clone(ofPeriod), func(r record.Run) bool { return r.State.Ended() })
	switch {
	case !isComplete:
		w.violate(tablesOnce, "run %d is for %s, which lacks a table", run.number, period)
	case len(ofPeriod) >= writes:
		w.violate(tablesOnce, "%s has %d runs for %d writes", period, len(ofPeriod), writes)
	case len(unfinished) > 1:
		w.violate(tablesOnce, "%s has two runs at once", period)
	}
	w.observe(sawTableRun, run.State.Ended())
	w.observe(sawReload, len(ofPeriod) > 1)
}

// unreadTables names a day whose last writes no run has begun after, or returns "".
func (w *world) unreadTables() string {
	t := &w.db.tables
	for _, write := range t.writes {
		if _, isComplete := t.confirmedWrites(write.Period); isComplete && t.begunAt[write.Period] < t.confirmedAt[write.Period] {
			return fmt.Sprintf("no run has begun since %s was last written", write.Period)
		}
	}
	return ""
}
