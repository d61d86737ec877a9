package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
	"github.com/sluice-workflows/sluice/libs/testing/irissim"
)

// checkSimulator sends the client's frames to an empty simulator. That lacks the transcript's
// tables, so it may refuse a statement, but not as one that it cannot read.
func (t transcript) checkSimulator(exchanges []exchange) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), irisTimeout)
	defer cancel()
	listener, err := listen(ctx)
	if err != nil {
		return err
	}
	served := make(chan error)
	go func() { served <- new(irissim.Server).Serve(ctx, listener) }()
	defer func() {
		cancel()
		err = errors.Join(err, <-served)
	}()
	client := &recordedClient{addr: listener.Addr().String()}
	defer client.close()
	for _, e := range exchanges {
		if err := client.send(ctx, e, t); err != nil {
			return fmt.Errorf("%s: %w", e.request.Code, err)
		}
	}
	if t.ClientFault != "" { // which may have sent other values than it was given
		return nil
	}
	return t.checkValues(client.sets, false)
}

type recordedClient struct {
	addr     string
	socket   net.Conn
	features int
	sets     [][]any
}

func (c *recordedClient) close() {
	if c.socket != nil {
		_ = c.socket.Close()
		c.socket = nil
	}
}

func (c *recordedClient) dial(ctx context.Context) (err error) {
	c.socket, err = new(net.Dialer).DialContext(ctx, "tcp", c.addr)
	if err != nil {
		return err
	}
	return c.socket.SetDeadline(time.Now().Add(irisTimeout))
}

func (c *recordedClient) ask(request wire.Message) (wire.Message, error) {
	if _, err := c.socket.Write(request.Append(nil, 0)); err != nil || !request.Code.Answered() {
		return wire.Message{}, err
	}
	return c.read(request)
}

func (c *recordedClient) read(request wire.Message) (wire.Message, error) {
	reply, err := wire.ReadMessage(c.socket, nil)
	if err == nil && (reply.ID != request.ID || reply.Statement != request.Statement) {
		err = errors.New("the reply has other ids than the request")
	}
	return reply, err
}

// logIn is for an excerpt, and for a transcript whose account the simulator lacks.
func (c *recordedClient) logIn(ctx context.Context) error {
	if err := c.dial(ctx); err != nil {
		return err
	}
	c.features = wire.PackedRows | wire.DurableTransactions | wire.RedirectOutput
	login := wire.Login{Namespace: irissim.Namespace, User: irissim.User, Password: irissim.Password, Address: "127.0.0.1", Autocommit: true, Features: c.features}
	_, greetErr := c.ask(wire.Message{Code: wire.Handshake, Body: []byte{69, 0}})
	_, err := c.ask(wire.Message{Code: wire.Connect, Body: wire.List{}.Login(login)})
	return errors.Join(greetErr, err)
}

func (c *recordedClient) send(ctx context.Context, e exchange, t transcript) (err error) {
	if c.socket == nil && e.request.Code == wire.Handshake {
		err = c.dial(ctx)
	} else if c.socket == nil {
		err = c.logIn(ctx)
	}
	if err != nil {
		return err
	}
	reply, err := c.ask(e.request)
	if err != nil {
		return err
	}
	switch e.request.Code {
	case wire.Connect:
		return c.checkLogin(e.request, reply, t)
	case wire.DirectQuery, wire.DirectUpdate, wire.Prepare, wire.PreparedQuery, wire.PreparedUpdate:
		return c.checkStatement(e, reply)
	case wire.Handshake, wire.Commit, wire.Rollback, wire.LastError:
		if reply.Code != wire.OK {
			return fmt.Errorf("the simulator gave status %d", reply.Code)
		}
	}
	if reply.Code == 96 {
		return errors.New("the simulator does not know the request")
	}
	return nil
}

func (c *recordedClient) checkLogin(request, reply wire.Message, t transcript) error {
	r := wire.Reader{Rest: request.Body}
	login := r.Login()
	if t.ClientFault == "" && !t.acceptsLogin(login.User, login.Password, login.Namespace) {
		return errors.New("the login is not read as the one given")
	}
	want := wire.OK
	if !strings.EqualFold(login.User, irissim.User) || login.Password != irissim.Password || !strings.EqualFold(login.Namespace, irissim.Namespace) {
		want = wire.AccessDenied
	} else if login.Address == "" {
		want = wire.NoLicence
	}
	c.features = login.Features &^ wire.FastInsert
	if want != wire.OK {
		c.close()
	}
	if r.Err == nil && reply.Code != want {
		return fmt.Errorf("want status %d, got %d", want, reply.Code)
	}
	return r.Err
}

func (c *recordedClient) checkStatement(e exchange, reply wire.Message) error {
	request, err := wire.ParseRequest(e.request)
	c.sets = append(c.sets, request.Sets...)
	if err != nil {
		return err
	}
	syntaxErrors := []wire.Code{1, 4, 12, 25, 51}
	if slices.Contains(syntaxErrors, reply.Code) && !(len(e.messages) > 0 && e.messages[0].Code.Failed()) {
		return fmt.Errorf("the simulator cannot read %.200q: status %d", request.SQL, reply.Code)
	} else if e.request.Code != wire.DirectQuery || reply.Code.Failed() {
		return nil
	}
	description := wire.Reader{Rest: reply.Body}
	description.Columns(c.features)
	description.Parameters()
	_, err = c.read(e.request)
	return errors.Join(description.Err, err)
}
