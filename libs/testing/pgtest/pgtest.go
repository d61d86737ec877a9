// Package pgtest gives tests databases of their own on a real, throw-away PostgreSQL server.
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
//
//	func TestSomething(t *testing.T) {
//		t.Parallel()
//		conn, err := pgx.Connect(t.Context(), pgtest.NewDatabase(t))
//		…
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	startOnce func() (*server, error) // set by Main
	databases atomic.Int64
)

// Main runs the tests and returns their exit code. The first NewDatabase starts the server, and
// Main stops and removes it.
func Main(m *testing.M) int {
	var started atomic.Pointer[server]
	startOnce = sync.OnceValues(func() (*server, error) {
		s, err := startServer()
		started.Store(s)
		return s, err
	})
	code := m.Run()
	if s := started.Load(); s != nil {
		if err := s.stop(); err != nil {
			fmt.Fprintln(os.Stderr, "pgtest:", err)
			return max(code, 1)
		}
	}
	return code
}

// NewDatabase returns a superuser's URL for a new, empty database, which is dropped when the test
// ends. It is safe in parallel tests. Without PostgreSQL the test fails; it is never skipped.
func NewDatabase(t testing.TB) string {
	t.Helper()
	if startOnce == nil {
		t.Fatal("pgtest: this package needs func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }")
	}
	s, err := startOnce()
	if err != nil {
		t.Fatalf("pgtest: %v\nRun `make test`, which installs PostgreSQL if it is missing.", err)
	}
	admin := s.cluster.AdminURL()
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if err := execute(admin, "CREATE DATABASE "+name); err != nil {
		t.Fatalf("pgtest: create a database: %v", err)
	}
	t.Cleanup(func() {
		if err := execute(admin, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)"); err != nil {
			t.Errorf("pgtest: drop the database: %v", err)
		}
	})
	address, err := url.Parse(admin)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	address.Path = "/" + name
	return address.String()
}

// execute takes no context, since a test's own has ended by the time of its clean-up.
func execute(address, statement string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, address)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, statement).Close(), conn.Close(ctx))
}
