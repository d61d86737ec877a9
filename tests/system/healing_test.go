package system

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/local/pgcluster"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// awaitReadiness waits until /readyz at url has that text.
func awaitReadiness(t *testing.T, url, text string) {
	t.Helper()
	eventually(t, "/readyz says "+text, func() bool {
		_, body := fetch(must(http.NewRequest(http.MethodGet, url+"/readyz", nil)))
		return strings.Contains(body, text)
	})
}

// awaitSuccess triggers a workflow as soon as that is accepted.
func (d *deployment) awaitSuccess(workflow string) {
	d.t.Helper()
	var run *api.Run
	eventually(d.t, "a run is accepted", func() bool {
		var err error
		run, err = d.Trigger(d.t.Context(), workflow, api.Trigger{}, "", "")
		return err == nil
	})
	d.expect(run.ID.String(), record.Success)
}

func TestUpStartsAKilledPostgresAgain(t *testing.T) {
	m := newMachine(t)
	m.write("flow", "tasks: {write: "+awaitedCommand+"}")
	server := m.up()
	run := m.trigger("flow")
	m.awaitPID("pid")
	if err := syscall.Kill(m.postgresPID(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	m.release()
	server.awaitOutput("Postgres had failed, and has been started again")
	awaitReadiness(t, m.URL, "ok\n")
	m.awaitSuccess("flow")
	m.expect(run, record.Success)
	postgres := m.postgresPID()
	if code := server.stop(syscall.SIGTERM); code != 0 || alive(postgres) {
		t.Errorf("it exited with %d; Postgres is alive: %t", code, alive(postgres))
	}
}

func TestAReadOnlyDatabaseIsNotReady(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	d.put("flow", "tasks: {say: {type: echo}}")
	state := d.connect(d.stateURL)
	setReadOnly := func(value string) {
		must(state.Exec(t.Context(), "ALTER DATABASE "+pgx.Identifier{state.Config().Database}.Sanitize()+" SET default_transaction_read_only = "+value))
	}
	setReadOnly("on")
	d.count(state, "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
	awaitReadiness(t, d.URL, "read-only")
	awaitReadiness(t, d.services["scheduler"].url(), "read-only")
	setReadOnly("off")
	awaitReadiness(t, d.URL, "ok\n")
	d.awaitSuccess("flow")
}

// A silencer is a proxy to Postgres. Once armed, it stops answering on the next connection that writes a run.
type silencer struct {
	net.Listener
	armed, struck atomic.Bool
}

func newSilencer(t *testing.T, databaseURL string) (s *silencer, proxiedURL string) {
	config := must(pgx.ParseConfig(databaseURL))
	s = &silencer{Listener: listen()}
	t.Cleanup(func() { s.Close() })
	go func() {
		for client, err := s.Accept(); err == nil; client, err = s.Accept() {
			server := must(net.Dial("unix", filepath.Join(config.Host, fmt.Sprint(".s.PGSQL.", config.Port))))
			go func() { _, _ = io.Copy(client, server) }()
			go s.forward(server, client)
		}
	}()
	return s, fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", config.User, config.Password, s.Addr(), config.Database)
}

func (s *silencer) forward(server, client net.Conn) {
	defer server.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		if strings.Contains(string(buffer[:n]), "silenced") && s.armed.Swap(false) {
			s.struck.Store(true)
			_, _ = io.Copy(io.Discard, client)
			return
		}
		_, _ = server.Write(buffer[:n])
	}
}

func TestASchedulerWhoseLoopHangsLosesItsShards(t *testing.T) {
	d := deploy(t, "script-runner")
	d.put("silenced", "tasks: {say: {type: echo}}")
	proxy, proxied := newSilencer(t, d.stateURL)
	stuck := d.start("scheduler", "SLUICE_DATABASE_URL="+proxied)
	proxy.armed.Store(true)
	run := d.trigger("silenced")
	eventually(t, "a connection goes silent", proxy.struck.Load)
	awaitReadiness(t, stuck.url(), "has made no progress")

	other := d.start("scheduler")
	d.expect(run, record.Success)
	eventually(t, "the first is back at work", func() bool {
		return stuck.metric("sluice_scheduler_shards") == 8 && other.metric("sluice_scheduler_shards") == 8
	})
}

func TestRetentionRunsInAHomeWithoutAServer(t *testing.T) {
	m := newMachine(t)
	file := m.write("flow", "tasks: {say: {type: echo}}")
	runOnce := func() {
		if code := m.sluice("run", file).exitCode(); code != 0 {
			t.Fatalf("it exited with %d", code)
		}
	}
	runOnce()
	runOnce()
	cluster := must(pgcluster.Open(t.Context(), filepath.Join(m.home, "postgres")))
	defer cluster.Close()
	state := m.connect(cluster.StateURL())
	age := func() {
		must(state.Exec(t.Context(), `
			UPDATE sluice.runs SET ended_at = ended_at - interval '100 days', id = overlay(id::text PLACING '00000000' FROM 1)::uuid;
			UPDATE sluice.retention SET began_at = now() - interval '1 day'`))
	}
	const old = "SELECT count(*) FROM sluice.runs WHERE ended_at < now() - interval '90 days'"
	age()
	runOnce()
	if left := m.count(state, old); left > 0 {
		t.Errorf("%d old runs are left", left)
	}

	// A server may have been told to keep them longer.
	m.up("SLUICE_KEEP_RUNS=forever").stop(syscall.SIGTERM)
	m.env = nil
	age()
	before := m.count(state, old)
	runOnce()
	if left := m.count(state, old); left != before {
		t.Errorf("%d of a server's %d old runs are left", left, before)
	}
}

func TestWhyNamesABrokerThatStoresNothing(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	// This is what a server does when its disk is full.
	if err := d.broker.ShutdownJetStream(); err != nil {
		t.Fatal(err)
	}
	d.awaitWhy(d.begin("tasks: {say: {type: echo}}"), "say", "is queued: NATS cannot store commands")
}
