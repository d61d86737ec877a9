package contract_test

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sluice-workflows/sluice/libs/core/connection"
)

// A proxy stands between tasks and a test's server. It strikes once, when a client sends its trigger.
type proxy struct {
	d               *database
	network, server string
	address         string
	trigger         []byte
	strike          func(*proxy)
	struck          atomic.Bool
	silent          atomic.Bool

	mu       sync.Mutex
	listener net.Listener
	conns    []net.Conn
}

// behindProxy returns the same database, as reached through a proxy.
func (d *database) behindProxy(trigger string, strike func(*proxy)) *database {
	c, err := connection.Parse("db", d.uri)
	if err != nil {
		d.Fatal(err)
	}
	p := &proxy{d: d, network: "tcp", server: net.JoinHostPort(c.Host, fmt.Sprint(c.Port)), address: "127.0.0.1:0", trigger: []byte(trigger), strike: strike}
	if folder := cmp.Or(c.Extra["host"], c.Host); strings.HasPrefix(folder, "/") {
		p.network = "unix"
		p.server = folder + "/.s.PGSQL." + cmp.Or(c.Extra["port"], fmt.Sprint(cmp.Or(c.Port, 5432)))
	}
	p.start()
	d.Cleanup(p.stop)
	scheme, _, _ := strings.Cut(d.uri, ":")
	user := url.UserPassword(cmp.Or(c.Login, c.Extra["user"]), cmp.Or(c.Password, c.Extra["password"]))
	return open(d.T, d.kind, (&url.URL{Scheme: scheme, User: user, Host: p.address, Path: "/" + c.Schema, RawQuery: map[string]string{"postgres": "sslmode=disable", "mysql": "tls=false"}[d.kind]}).String())
}

func (p *proxy) start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	listener, err := net.Listen("tcp", p.address)
	if err != nil {
		p.d.Error(err)
		return
	}
	p.listener, p.address = listener, listener.Addr().String()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.join(client)
		}
	}()
}

// stop is a server that has shut down.
func (p *proxy) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.listener.Close()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
}

func (p *proxy) join(client net.Conn) {
	server, err := net.Dial(p.network, p.server)
	if err != nil {
		_ = client.Close()
		return
	}
	p.mu.Lock()
	p.conns = append(p.conns, client, server)
	p.mu.Unlock()
	go p.pass(client, server, false)
	p.pass(server, client, true)
}

func (p *proxy) pass(to, from net.Conn, fromClient bool) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if fromClient && bytes.Contains(buffer[:n], p.trigger) && !p.struck.Swap(true) {
			p.strike(p)
		}
		if p.silent.Load() {
			return
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			_ = to.Close()
			return
		}
	}
}
