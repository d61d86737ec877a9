package main

import (
	"net"
	"net/url"
	"path/filepath"
	"sync"
)

// A link is one process's network: a proxy for each server that it uses. While the link is cut
// nothing passes and nothing is refused, as when a cable is pulled.
type link struct {
	// passing is locked for writing while the link is cut.
	passing   sync.RWMutex
	listeners []net.Listener
	conns     sync.Map
}

// to returns the address of a new proxy for a server.
func (l *link) to(network, server string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	l.listeners = append(l.listeners, listener)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.join(client, network, server)
		}
	}()
	return listener.Addr().String(), nil
}

// toPostgres returns the URL of a database on the drill's own server, by way of a new proxy.
func (l *link) toPostgres(direct string) (string, error) {
	database, err := url.Parse(direct)
	if err != nil {
		return "", err
	}
	query := database.Query()
	database.Host, err = l.to("unix", filepath.Join(query.Get("host"), ".s.PGSQL."+query.Get("port")))
	database.RawQuery = "sslmode=disable"
	return database.String(), err
}

func (l *link) join(client net.Conn, network, address string) {
	defer client.Close()
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer server.Close()
	l.conns.Store(client, server)
	defer l.conns.Delete(client)
	go func() {
		l.pass(server, client)
		_ = server.Close()
	}()
	l.pass(client, server)
}

// pass moves little at a time, so that a cut can fall inside a transaction.
func (l *link) pass(to, from net.Conn) {
	buffer := make([]byte, 2048)
	for {
		n, err := from.Read(buffer)
		l.passing.RLock()
		l.passing.RUnlock() //nolint:staticcheck // it only waits for the link to be mended
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// cut returns what mends the link. What was on its way then arrives late or, with drop, never.
func (l *link) cut(drop bool) (mend func()) {
	l.passing.Lock()
	return func() {
		l.conns.Range(func(client, server any) bool {
			if drop {
				_ = client.(net.Conn).Close()
				_ = server.(net.Conn).Close()
			}
			return drop
		})
		l.passing.Unlock()
	}
}

func (l *link) close() {
	for _, listener := range l.listeners {
		_ = listener.Close()
	}
}
