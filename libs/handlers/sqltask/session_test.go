package sqltask_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

const sleeping = "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sluice' AND wait_event = 'PgSleep')"

func TestNothingOfATaskIsLeftOnItsConnection(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	state := fields{"sql": `SELECT pg_backend_pid(), current_user, current_setting('search_path') path, current_setting('DateStyle') dates,
		current_setting('application_name') app, nullif(current_setting('app.key', true), '') AS key, to_regclass('pg_temp.scratch'),
		(SELECT count(*) FROM pg_prepared_statements) prepared, (SELECT count(*) FROM pg_listening_channels()) channels,
		(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) locks`}
	fresh := newTask(t, db, "sql").rows(state)
	got := newTask(t, db, "sql").rows(fields{
		"pre_queries": []string{
			"SET app.key = 'a'; CREATE TEMP TABLE scratch (); PREPARE p AS SELECT 1; LISTEN c; SELECT pg_advisory_lock(1)",
			"SET search_path = x; SET DateStyle = German; SET application_name = y; SET ROLE pg_monitor",
		},
		"sql": "SELECT current_user || current_setting('app.key') AS v",
	})
	want(t, got, `[{"v":"pg_monitora"}]`)
	want(t, newTask(t, db, "sql").rows(state), fresh)
}

func TestAConnectionThatDiedWhileIdleIsReplaced(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	newTask(t, db, "sql").run(fields{"sql": "SELECT 1"})
	db.Want("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sluice'", "t")
	want(t, newTask(t, db, "sql").rows(fields{"sql": "SELECT 2 AS n"}), `[{"n":2}]`)
}

func TestTasksTakeTurnsOnAFullServer(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	address, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	role := "few_" + strings.ToLower(rand.Text())
	db.Query("CREATE ROLE " + role + " LOGIN PASSWORD 'secret' CONNECTION LIMIT 2")
	address.User = url.UserPassword(role, "secret")
	var tasks sync.WaitGroup
	for range 8 {
		k := newTask(t, db, "sql")
		k.Connections["db"] = address.String()
		tasks.Go(func() { want(t, k.rows(fields{"sql": "SELECT 1 AS n FROM pg_sleep(0.02)"}), `[{"n":1}]`) })
	}
	tasks.Wait()
}

func TestCancellingStopsTheQueryOnTheServer(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t (n int)")
	for typeName, f := range map[string]fields{
		"sql":           {"sql": "INSERT INTO t SELECT 1 FROM pg_sleep({{ 600 }})"},
		"sql.transform": {"sql": "SELECT 1 AS n FROM pg_sleep(600)", "table": "t", "pre_queries": "INSERT INTO t VALUES (2)"},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		done := newTask(t, db, typeName).start(ctx, f)
		db.Await(sleeping)
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", typeName, err)
		}
		db.Want("SELECT "+sleeping+", count(*) FROM t", "f|0")
	}
}

func TestTheServerStopsAQueryWhoseExecutorIsGone(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	config, err := pgconn.ParseConfig(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Close()
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	server, err := net.Dial(network, address)
	if err != nil {
		t.Fatal(err)
	}
	k := newTask(t, db, "sql")
	k.Connections["db"] = (&url.URL{
		Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: relay.Addr().String(),
		Path: config.Database, RawQuery: "sslmode=disable",
	}).String()
	done := k.start(t.Context(), fields{"sql": "SELECT pg_sleep(600)"})
	executor, err := relay.Accept()
	if err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(server, executor) }()
	go func() { _, _ = io.Copy(executor, server) }()

	db.Await(sleeping)
	server.Close() // with no cancel request, as after kill -9
	db.Await("NOT " + sleeping)
	executor.Close()
	sqltest.WantError(t, <-done, `connection "db"`)
}

func TestALostConnectionIsNamed(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	done := newTask(t, db, "sql").start(t.Context(), fields{"sql": "SELECT pg_sleep(600)"})
	db.Await(sleeping)
	db.Query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sluice'")
	sqltest.WantError(t, <-done, `connection "db"`, "outcome unknown")
}

func TestFailuresToConnect(t *testing.T) {
	t.Parallel()
	const password = "s3cret-word"
	db := sqltest.New(t)
	changed := func(change func(*url.URL)) string {
		address, err := url.Parse(db.URL)
		if err != nil {
			t.Fatal(err)
		}
		change(address)
		return address.String()
	}
	// It keeps its port, and hangs up on every caller.
	rude, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer rude.Close()
	go func() {
		for conn, err := rude.Accept(); err == nil; conn, err = rude.Accept() {
			conn.Close()
		}
	}()

	for name, c := range map[string]struct {
		uri       string
		permanent bool
	}{
		"wrong password": {changed(func(u *url.URL) { u.User = url.UserPassword(u.User.Username(), password) }), true},
		"no database":    {changed(func(u *url.URL) { u.Path = "/absent" }), true},
		"no server":      {"postgres://me:" + password + "@/db?host=" + url.QueryEscape(t.TempDir()), false},
		"hung up":        {"postgres://me:" + password + "@" + rude.Addr().String() + "/db", false},
		"bad setting":    {"postgres://me:" + password + "@" + rude.Addr().String() + "/db?sslmode=maybe&sslpassword=" + password, true},
		"not a database": {"smtp://me:" + password + "@" + rude.Addr().String(), true},
	} {
		k := newTask(t, db, "sql")
		k.Connections["warehouse"] = c.uri
		err := k.fails(fields{"connection": "warehouse", "sql": "SELECT 1"}, `connection "warehouse"`)
		if strings.Contains(err.Error(), password) || fault.IsPermanent(err) != c.permanent {
			t.Errorf("%s: got %q, permanent: %t", name, err, fault.IsPermanent(err))
		}
	}
}

func TestThePreviewHidesASecretThatItCutsShort(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	address, _ := url.Parse(db.URL)
	password, _ := address.User.Password()
	k := newTask(t, db, "sql").withParams(map[string]any{"v": strings.Repeat("-", 30) + password})
	k.run(fields{"sql": "SELECT {{ params.v }}"})
	if !strings.Contains(k.Log(), "-***\n") {
		t.Errorf("log: %s", k.Log())
	}
}
