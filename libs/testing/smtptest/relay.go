package smtptest

import (
	"bytes"
	"io"
	"net"
	"sync"
)

// A Fault is what goes wrong between a client and the server.
type Fault int

// The faults.
const (
	// Healthy passes everything on.
	Healthy Fault = iota
	// Hang takes connections, and never says a word.
	Hang
	// LoseAcceptance hangs up in place of the server's acceptance of a mail. It needs PlainText.
	LoseAcceptance
)

// A relay stands between clients and the server.
type relay struct {
	listener net.Listener
	server   string

	mu    sync.Mutex
	fault Fault
	open  map[net.Conn]bool
}

func startRelay(listener net.Listener, server string) *relay {
	r := &relay{listener: listener, server: server, open: map[net.Conn]bool{}}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.serve(client)
		}
	}()
	return r
}

// Address is the host and port to send mail to.
func (r *relay) Address() string { return r.listener.Addr().String() }

// Set applies a fault from now on, and drops the clients that are connected, as a restart would.
func (r *relay) Set(fault Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
	for client := range r.open {
		_ = client.Close()
	}
}

// Connections counts the clients that are connected.
func (r *relay) Connections() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.open)
}

func (r *relay) stop() {
	_ = r.listener.Close()
	r.Set(Healthy)
}

func (r *relay) serve(client net.Conn) {
	r.mu.Lock()
	fault := r.fault
	r.open[client] = true
	r.mu.Unlock()
	defer func() {
		_ = client.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, client)
	}()
	if fault == Hang {
		_, _ = io.Copy(io.Discard, client)
		return
	}
	server, err := net.Dial("tcp", r.server)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	replies := io.Writer(client)
	if fault == LoseAcceptance {
		replies = &untilAcceptance{client: client}
	}
	_, _ = io.Copy(replies, server)
}

// untilAcceptance fails on the reply after 354, with which the server asks for the mail.
type untilAcceptance struct {
	client io.Writer
	asked  bool
}

func (u *untilAcceptance) Write(reply []byte) (int, error) {
	if u.asked {
		return 0, io.ErrClosedPipe
	}
	u.asked = bytes.HasPrefix(reply, []byte("354"))
	return u.client.Write(reply)
}
