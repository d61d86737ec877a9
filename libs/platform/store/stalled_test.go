package store_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

// stall runs the first statement of a transaction as the named application, and never sends the rest.
func stall(t *testing.T, url, application, sql string) {
	config := must(pgconn.ParseConfig(url))
	config.RuntimeParams["application_name"] = application
	conn := must(pgconn.ConnectConfig(t.Context(), config))
	t.Cleanup(func() { conn.Conn().Close() })
	pipeline := conn.StartPipeline(t.Context())
	pipeline.SendQueryParams(sql, nil, nil, nil, nil)
	pipeline.SendFlushRequest()
	check(pipeline.Flush())
	check(must(pipeline.GetResults()).(*pgconn.ResultReader).Read().Err)
}

func endStalled(t *testing.T, s *store.Store, until func() bool) {
	for deadline := time.Now().Add(time.Minute); !until(); time.Sleep(10 * time.Millisecond) {
		must(s.Leases.EndStalled(t.Context(), 0))
		if time.Now().After(deadline) {
			t.Fatal("the stalled session still has its locks")
		}
	}
}

func TestASchedulerThatGoesSilentInsideACommitHoldsUpNoTakeover(t *testing.T) {
	t.Parallel()
	url := pgtest.NewDatabase(t)
	ctx := t.Context()
	s := open(t, url)
	check(s.Migrate(ctx))
	former, next := store.Lease{Owner: "former", Term: time.Hour}, store.Lease{Owner: "next", Term: time.Hour}
	must(s.Leases.Acquire(ctx, former, nil, must(s.Leases.Renew(ctx, former))))
	stall(t, url, "sluice state", "SELECT FROM sluice.shards WHERE id = 0 FOR SHARE")
	if ended := must(s.Leases.EndStalled(ctx, 0)); ended != 0 {
		t.Fatal("a session was ended while its lease lasted")
	}
	former.Term = -time.Second
	must(s.Leases.Renew(ctx, former))
	if taken := must(s.Leases.Acquire(ctx, next, nil, must(s.Leases.Renew(ctx, next)))); len(taken) != 15 {
		t.Fatalf("%d shards were free", len(taken))
	}
	endStalled(t, s, func() bool { return len(must(s.Leases.Acquire(ctx, next, nil, 16))) == 16 })
}

func TestAServiceThatGoesSilentWithALockHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	url := pgtest.NewDatabase(t)
	s := open(t, url)
	check(s.Migrate(t.Context()))
	stall(t, url, "sluice state", "SELECT sluice.lock_pools('{p}')")
	done := make(chan error, 1)
	go func() { _, err := s.Pools.Set(t.Context(), "p", 1, nil); done <- err }()
	endStalled(t, s, func() bool { return len(done) > 0 })
	check(<-done)
}

func TestASchedulerCutOffFromTheBrokerHasNoShareWhileAnotherIsNot(t *testing.T) {
	s := migrated(t)
	share := func(owner string, cutOff bool) int {
		return must(s.Leases.Renew(t.Context(), store.Lease{Owner: owner, Term: time.Hour, BrokerUnreachable: cutOff}))
	}
	if got := [...]int{share("a", true), share("b", true), share("b", false), share("a", true), share("a", false)}; got != [...]int{16, 8, 16, 0, 8} {
		t.Errorf("the shares are %v", got)
	}
}

func TestALogChunkThatCannotBeStoredHoldsUpNoOther(t *testing.T) {
	s := migrated(t)
	good := record.LogChunk{AttemptID: record.AttemptID{TaskID: record.TaskID{Run: newRun(0).ID, Task: "a", Item: record.Whole}, Attempt: 1}, Time: someTime, Text: "kept\n"}
	far, long := good, good
	far.Seq = math.MaxInt
	long.Task = strings.Repeat("x", 1<<20)
	check(s.Logs.Append(t.Context(), []record.LogChunk{far, long, good}))
	if chunks, _, err := s.Logs.Page(t.Context(), good.Run, "", 0, 10); err != nil || len(chunks) != 1 {
		t.Errorf("%d chunks were kept: %v", len(chunks), err)
	}
}
