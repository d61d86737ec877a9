package system

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

// lockLocal makes the queries in lockedQuery wait, until unlock is called.
func (d *deployment) lockLocal() (unlock func()) {
	data := d.connect(d.dataURL)
	must(data.Exec(d.t.Context(), "SELECT pg_advisory_lock(7)"))
	return func() { must(data.Exec(d.t.Context(), "SELECT pg_advisory_unlock(7)")) }
}

const lockedQuery = "SELECT 1 FROM pg_advisory_xact_lock_shared(7)"

func TestOtherWorkflowsOvertakeALongList(t *testing.T) {
	for replicas := 1; replicas <= 3; replicas += 2 {
		t.Run(fmt.Sprint(replicas, " executors"), func(t *testing.T) {
			d := deployWith(t, []string{"SLUICE_CONCURRENCY=4"}, "scheduler", "scheduler")
			for range replicas {
				d.start("script-runner")
			}
			// Its window is more than the executors keep, so some commands go back to the queue.
			d.put("big", `tasks: {each: {type: shell, for_each: "{{ range(100000) | list }}", max_parallel: 5000, command: "echo big >> DIR/starts; sleep 1"}}`)
			d.put("urgent", "tasks: {now: {type: shell, priority: 10, command: echo urgent >> DIR/starts}}")
			d.put("ordinary", "tasks: {soon: {type: shell, command: echo ordinary >> DIR/starts}}")
			big := d.trigger("big")
			d.awaitWhy(big, "each[4000]", fmt.Sprintf("all %d slots of script-runner are busy, %[1]d with big", 4*replicas))
			d.expect(d.trigger("urgent"), record.Success)
			d.expect(d.trigger("ordinary"), record.Success)
			if started := len(d.lines("starts")); started > 500 {
				t.Errorf("they came after %d items", started)
			}
		})
	}
}

func TestALockedDatabaseHoldsUpNoOther(t *testing.T) {
	d := deployWith(t, []string{"SLUICE_CONCURRENCY=8", "SLUICE_CONN_OTHER=" + pgtest.NewDatabase(t)}, "scheduler", "sql-executor", "sensor-poller")
	unlock := d.lockLocal()
	d.put("locked", `
defaults: {connection: local}
tasks:
  query: {type: sql, for_each: "{{ range(40) | list }}", sql: `+lockedQuery+`}
  check: {type: sql.sensor, for_each: "{{ range(200) | list }}", sql: `+lockedQuery+`}`)
	locked := d.trigger("locked")
	d.awaitLockWaiters(16)
	d.awaitWhy(locked, "query[39]", "all 8 slots of sql-executor are busy, 8 with locked on connection local")

	d.expect(d.begin(`
params: {db: other}
tasks:
  query: {type: sql, connection: "{{ params.db }}", sql: SELECT 1}
  check: {type: sql.sensor, connection: other, sql: SELECT 1, timeout: 1s}`), record.Success)
	unlock()
	d.expect(locked, record.Success)
}

func TestALostCommandIsSentAgainBehindOnesThatWait(t *testing.T) {
	d := deployWith(t, []string{"SLUICE_CONCURRENCY=2", "SLUICE_CONN_OTHER=" + pgtest.NewDatabase(t)}, "scheduler")
	d.lockLocal()
	d.put("locked", `tasks: {query: {type: sql, connection: local, for_each: [1, 2, 3, 4], sql: `+lockedQuery+`}}`)
	conn := must(nats.Connect(d.broker.ClientURL()))
	defer conn.Close()
	stream := must(must(jetstream.New(conn)).Stream(t.Context(), "SLUICE_TASKS"))
	awaitCommands := func(n uint64) {
		eventually(t, "the commands are queued", func() bool { return must(stream.Info(t.Context())).State.Msgs == n })
	}
	d.trigger("locked")
	awaitCommands(4)
	run := d.begin("tasks: {query: {type: sql, connection: other, sql: SELECT 1}}")
	awaitCommands(5)
	if err := stream.DeleteMsg(t.Context(), stream.CachedInfo().State.LastSeq); err != nil {
		t.Fatal(err)
	}
	d.start("sql-executor")
	d.expect(run, record.Success)
}

func TestAnIdleReplicaTakesOverWhatABusyOneHasRead(t *testing.T) {
	d := deployWith(t, []string{"SLUICE_CONCURRENCY=2"}, "scheduler", "sql-executor")
	unlock := d.lockLocal()
	run := d.begin(`tasks: {query: {type: sql, connection: local, for_each: "{{ range(20) | list }}", sql: ` + lockedQuery + `}}`)
	conn := must(nats.Connect(d.broker.ClientURL()))
	defer conn.Close()
	// Those that wait still count towards the depth that KEDA reads.
	eventually(t, "the executor has read them all", func() bool {
		info := must(must(jetstream.New(conn)).Consumer(t.Context(), "SLUICE_TASKS", "sql-executor")).CachedInfo()
		return info.NumPending == 0 && info.NumAckPending == 18
	})
	d.start("sql-executor", "SLUICE_CONCURRENCY=6")
	d.awaitLockWaiters(8)
	unlock()
	d.expect(run, record.Success)
}

func TestASourceThatATemplatePicksKeepsToItsLimit(t *testing.T) {
	sourceURL := pgtest.NewDatabase(t)
	d := deployWith(t, []string{"SLUICE_CONN_ERP=" + sourceURL + "&max_connections=1"}, "scheduler", "sql-executor")
	source := d.connect(sourceURL)
	must(source.Exec(t.Context(), "CREATE TABLE orders AS SELECT 1 AS id"))
	lock := must(source.BeginTx(t.Context(), pgx.TxOptions{}))
	must(lock.Exec(t.Context(), "LOCK TABLE orders"))
	run := d.begin(`
params: {db: erp}
defaults: {type: sql.load, connection: local}
tasks:
  first: {source: {connection: erp, table: orders}, table: first}
  by_param: {source: {connection: "{{ params.db }}", table: orders}, table: by_param}
  by_item: {for_each: [{connection: erp, table: orders}], source: "{{ item }}", table: by_item}`)
	d.awaitWhy(run, "by_param", "waits for connection erp")
	d.awaitWhy(run, "by_item[0]", "waits for connection erp")
	if err := lock.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	d.expect(run, record.Success)
}
