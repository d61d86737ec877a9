// Package iristest starts an IRIS simulator for a test.
package iristest

import (
	"context"
	"database/sql"
	"net"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/iris"
	"github.com/sluice-workflows/sluice/libs/testing/irissim"
)

// A Server is an empty simulator that lasts as long as its test.
type Server struct {
	*irissim.Server
	// URI is a connection to it, for Sluice or the driver.
	URI string
}

// Start starts one on a free port.
func Start(t testing.TB, options irissim.Options) *Server {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return Serve(t, options, listener)
}

// Serve starts one on a listener.
func Serve(t testing.TB, options irissim.Options, listener net.Listener) *Server {
	s := &Server{Server: &irissim.Server{Options: options}, URI: irissim.URI(listener.Addr().String())}
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	served := make(chan error)
	go func() { served <- s.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return s
}

// Open connects to the simulator, and runs the set-up statements.
func (s *Server) Open(t testing.TB, setUp ...string) *sql.DB {
	t.Helper()
	db, err := sql.Open(iris.DriverName, s.URI)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	for _, statement := range setUp {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	return db
}
