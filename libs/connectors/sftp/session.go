package sftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

// A session is one SSH connection with SFTP started on it. Any number of tasks may use it at once.
type session struct {
	*sftp.Client
	conn *ssh.Client
	// life ends when the connection does, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc
	// pending counts the calls that wait for the server, and answers the reads of what it has sent.
	pending, answers atomic.Int64
}

var errLost = errors.New("the connection to the server was lost")

func startSession(conn *ssh.Client, timeout time.Duration) (*session, error) {
	channel, err := conn.NewSession()
	if err != nil {
		return nil, err
	}
	requests, err := channel.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := channel.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := channel.RequestSubsystem("sftp"); err != nil {
		return nil, err
	}
	s := &session{conn: conn}
	// Writes may overlap, since they go to a file that gets its name only when it is whole.
	s.Client, err = sftp.NewClientPipe(countedReader{answers, &s.answers}, requests, sftp.UseConcurrentWrites(true))
	if err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	go func() {
		_ = s.Wait() // whatever ended it, it is lost
		s.close(errLost)
	}()
	go s.watch(timeout)
	return s, nil
}

type countedReader struct {
	io.Reader
	reads *atomic.Int64
}

func (r countedReader) Read(p []byte) (int, error) {
	defer r.reads.Add(1)
	return r.Reader.Read(p)
}

// watch ends a session whose server leaves calls unanswered for timeout. It also keeps a firewall from dropping a quiet one.
func (s *session) watch(timeout time.Duration) {
	const checksPerTimeout = 4
	ticker := time.NewTicker(max(timeout/checksPerTimeout, time.Millisecond))
	defer ticker.Stop()
	silentChecks, answered := 0, int64(0)
	for silentChecks <= checksPerTimeout {
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
		}
		answeredBefore := answered
		answered = s.answers.Load()
		switch {
		case answered != answeredBefore:
			silentChecks = 0
		case s.pending.Load() > 0:
			silentChecks++
		default:
			silentChecks = 0
			go s.keepAlive() // it may block, and the checks must go on
		}
	}
	s.close(fmt.Errorf("the server did not answer for %s; the connection's timeout sets that", timeout))
}

func (s *session) keepAlive() {
	_, _, _ = s.conn.SendRequest("keepalive@openssh.com", false, nil) // the next call notices a lost connection
}

func (s *session) close(cause error) {
	s.end(cause)
	_ = s.conn.Close() // each write was complete when it returned
}

func (s *session) isLost() bool { return s.life.Err() != nil }

// ask makes a call to the server. It returns once ctx ends, and leaves the call to finish
// alone, since the library could only stop it by closing the connection that other tasks share.
func ask[T any](ctx context.Context, s *session, call func() (T, error)) (T, error) {
	var value, none T
	var err error
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	done := make(chan struct{})
	s.pending.Add(1)
	go func() {
		defer close(done)
		defer s.pending.Add(-1)
		value, err = call()
	}()
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-done:
	}
	if err != nil && (s.isLost() || isHangUp(err)) {
		s.close(errLost)
		return none, fault.Disconnected(context.Cause(s.life))
	}
	return value, err
}

// do is ask for a call that has no result.
func (s *session) do(ctx context.Context, call func() error) error {
	_, err := ask(ctx, s, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// isHangUp reports whether an error is the connection's own. The library gives io.EOF for a request on a closed one.
func isHangUp(err error) bool {
	return errors.Is(err, sftp.ErrSSHFxConnectionLost) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError))
}
