package store_test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

// cutOffAfter returns a URL for the same database, on which every connection ends after so many bytes from the server.
func cutOffAfter(t *testing.T, databaseURL string, bytes int64) string {
	t.Helper()
	config := must(pgconn.ParseConfig(databaseURL))
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial(network, address)
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.CopyN(client, server, bytes)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client)
		}
	}()
	relayed := url.URL{
		Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: listener.Addr().String(),
		Path: config.Database, RawQuery: "sslmode=disable",
	}
	return relayed.String()
}

func TestAConnectionThatEndsAtAnyPointMeansThatTheDatabaseIsAway(t *testing.T) {
	databaseURL := pgtest.NewDatabase(t)
	if err := open(t, databaseURL).Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	for bytes := int64(0); ; bytes += 23 {
		s := must(store.Open(t.Context(), cutOffAfter(t, databaseURL, bytes)))
		err := s.Migrate(t.Context())
		if err == nil {
			_, err = s.Routing.NewestScheduler(t.Context())
		}
		s.Close()
		if err == nil {
			return
		}
		if !store.Unavailable(err) {
			t.Fatalf("cut off after %d bytes, %q does not count as an outage", bytes, err)
		}
	}
}

func TestAnotherServersLostConnectionIsNotTheDatabases(t *testing.T) {
	for _, err := range []error{fmt.Errorf("read an artifact: %w", io.ErrUnexpectedEOF), &net.OpError{Op: "read", Err: net.ErrClosed}} {
		if store.Unavailable(err) {
			t.Errorf("%q counts as an outage of the database", err)
		}
	}
}
