package store_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func open(t *testing.T, url string) *store.Store {
	s := must(store.Open(t.Context(), url))
	t.Cleanup(s.Close)
	return s
}

func migrated(t *testing.T) *store.Store {
	t.Parallel()
	s := open(t, pgtest.NewDatabase(t))
	check(s.Migrate(t.Context()))
	return s
}

var someTime = time.Date(2030, 1, 2, 3, 4, 5, 6000, time.UTC)

func newRun(shard int32) record.Run {
	return record.Run{
		ID: must(uuid.NewV7()), Workflow: "flow", Version: "v", Shard: shard, State: record.Running,
		Params: record.Value{Ref: "runs/key"}, Given: []string{"a"}, Trace: record.Trace{Span: "span", Parent: "parent"},
		Kind: record.ByEvent, Cause: record.Cause{EventID: "e", Depth: 2}, Late: true, LateAt: someTime,
		LogicalDate: someTime, CreatedAt: someTime, StartedAt: someTime,
	}
}

func TestServicesMayMigrateAtOnceButNotANewerSchema(t *testing.T) {
	url := pgtest.NewDatabase(t)
	var services errgroup.Group
	for range 4 {
		services.Go(func() error { return open(t, url).Migrate(t.Context()) })
	}
	if err := services.Wait(); err != nil {
		t.Fatal(err)
	}
	conn := must(pgx.Connect(t.Context(), url))
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), "INSERT INTO sluice.migrations (version_id, is_applied) VALUES (999, true)"))
	if err := open(t, url).Migrate(t.Context()); err == nil || !strings.Contains(err.Error(), "newer Sluice") {
		t.Errorf("a newer schema gives %v", err)
	}
}

func TestRowsComeBackAsTheyWereCommitted(t *testing.T) {
	s := migrated(t)
	fences := must(s.Leases.Acquire(t.Context(), store.Lease{Owner: "a"}, nil, 1))
	run := newRun(fences[0].Shard)
	task := record.Task{
		TaskID: record.TaskID{Run: run.ID, Task: "each", Item: record.Whole}, State: record.Waiting, Attempt: 4, Failures: 2, Losses: 1,
		Worker: "w", Output: record.Value{JSON: []byte(`{"z":1.50,"a":"\u0000"}`)}, Error: "why", Items: record.Value{Ref: "list"}, ItemCount: 7,
		QueuedAt: someTime, StartedAt: someTime.Add(time.Second),
		TaskDetails: record.TaskDetails{Wait: record.Wait{For: record.ForRetry, Since: someTime, Until: someTime.Add(time.Hour)}, Pools: []string{"p"}},
	}
	first := record.Task{TaskID: task.TaskID, State: record.Queued}
	must(s.Scheduling.Commit(t.Context(), &store.Batch{Fences: fences, Writes: record.Writes{Runs: []record.Run{run}, Tasks: []record.Task{first}}}))
	must(s.Scheduling.Commit(t.Context(), &store.Batch{Fences: fences, Writes: record.Writes{Tasks: []record.Task{task}}}))
	want := []store.Snapshot{{Run: run, Tasks: []record.Task{task}}}
	if diff := cmp.Diff(want, must(s.Scheduling.Unfinished(t.Context(), []int32{run.Shard}))); diff != "" {
		t.Error(diff)
	}
}

func TestALapsedLeaseLosesItsShardsAndItsWrites(t *testing.T) {
	s := migrated(t)
	ctx := t.Context()
	former, next := store.Lease{Owner: "former", Term: time.Hour}, store.Lease{Owner: "next", Term: time.Hour}
	stale := must(s.Leases.Acquire(ctx, former, nil, must(s.Leases.Renew(ctx, former))))
	if share := must(s.Leases.Renew(ctx, next)); len(stale) != 16 || share != 8 || len(must(s.Leases.Acquire(ctx, next, nil, share))) != 0 {
		t.Fatalf("the first took %d shards, and the second, with a share of %d, took some of them", len(stale), share)
	}
	former.Term = -time.Second
	must(s.Leases.Renew(ctx, former))
	if taken := must(s.Leases.Acquire(ctx, next, nil, must(s.Leases.Renew(ctx, next)))); len(taken) != 16 {
		t.Fatalf("%d shards were taken over", len(taken))
	}
	run := newRun(stale[0].Shard)
	for _, batch := range []*store.Batch{{Fences: stale}, {Fences: stale[:1], Writes: record.Writes{Runs: []record.Run{run}}}} {
		if _, err := s.Scheduling.Commit(ctx, batch); !errors.Is(err, store.ErrFenced) {
			t.Errorf("a stale commit gives %v", err)
		}
	}
	if _, err := s.Runs.Run(ctx, run.ID, store.NoTasks); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the stale write was kept: %v", err)
	}
}

func TestOnlyOrphanedPrivateRunsAreCancelled(t *testing.T) {
	s := migrated(t)
	ctx := t.Context()
	want := map[uuid.UUID]record.State{}
	for lease, state := range map[store.Lease]record.State{
		{Owner: "dead", Private: 100, Term: -time.Hour}:   record.Cancelled,
		{Owner: "slow", Private: 101, Term: -time.Second}: record.Running,
		{Owner: "shared", Term: -time.Hour}:               record.Running,
	} {
		must(s.Leases.Renew(ctx, lease))
		fences := must(s.Leases.Acquire(ctx, lease, nil, 1))
		run := newRun(fences[0].Shard)
		task := record.Task{TaskID: record.TaskID{Run: run.ID, Task: "a", Item: record.Whole}, State: record.Running}
		must(s.Scheduling.Commit(ctx, &store.Batch{Fences: fences, Writes: record.Writes{Runs: []record.Run{run}, Tasks: []record.Task{task}}}))
		want[run.ID] = state
	}
	check(s.Leases.CancelOrphans(ctx, time.Minute))
	for id, state := range want {
		if run := must(s.Runs.Run(ctx, id, store.States)); run.State != state || run.Tasks[0].State != state {
			t.Errorf("the run in shard %d is %s, and its task %s", run.Shard, run.State, run.Tasks[0].State)
		}
	}
}

func TestALogChunkThatComesTwiceIsKeptOnce(t *testing.T) {
	s := migrated(t)
	run := uuid.New()
	chunk := func(seq int, text string) record.LogChunk {
		return record.LogChunk{AttemptID: record.AttemptID{TaskID: record.TaskID{Run: run, Task: "a"}}, Seq: seq, Time: someTime, Text: text}
	}
	check(s.Logs.Append(t.Context(), []record.LogChunk{chunk(0, "one"), chunk(0, "one")}))
	first, cursor, _ := s.Logs.Page(t.Context(), run, "", 0, 10)
	check(s.Logs.Append(t.Context(), []record.LogChunk{chunk(0, "one"), chunk(1, "two\x00")}))
	second, _, _ := s.Logs.Page(t.Context(), run, "a", cursor, 10)
	if diff := cmp.Diff([]record.LogChunk{chunk(0, "one"), chunk(1, "two\uFFFD")}, append(first, second...)); diff != "" {
		t.Error(diff)
	}
}

// Pools and cursors rely on a statement seeing what was committed while it waited for a lock.
func TestADatabasesOwnDefaultsWeakenNothing(t *testing.T) {
	t.Parallel()
	url := pgtest.NewDatabase(t)
	ctx := t.Context()
	conn := must(pgx.Connect(ctx, url))
	defer conn.Close(ctx)
	check(open(t, url).Migrate(ctx))
	alter := "ALTER DATABASE " + pgx.Identifier{conn.Config().Database}.Sanitize()
	must(conn.Exec(ctx, alter+" SET default_transaction_isolation = serializable; "+alter+` SET synchronous_commit = off;
		ALTER TABLE sluice.audit ADD settings text DEFAULT current_setting('transaction_isolation') || ' ' || current_setting('synchronous_commit')`))
	check(open(t, url).AuditLog.Add(ctx, store.AuditEntry{}))
	var settings string
	check(conn.QueryRow(ctx, "SELECT settings FROM sluice.audit").Scan(&settings))
	if settings != "read committed on" {
		t.Errorf("a transaction has %q", settings)
	}

	must(conn.Exec(ctx, alter+" SET default_transaction_read_only = on"))
	if err := open(t, url).AuditLog.Add(ctx, store.AuditEntry{}); !store.Unavailable(err) {
		t.Errorf("a standby is not waited out: %v", err)
	}
}
