package sftp

import (
	"context"
	"errors"
	"sync"
	"time"
)

// idleTime is how long a session stays open for the next task. It is short, so that
// an executor on another machine gets its turn at a server that allows one connection.
const idleTime = 500 * time.Millisecond

// A sharedSession is the one session of an account in this process. It is opened when it is first needed, and again after a loss.
type sharedSession struct {
	account account

	// These are guarded by the pool's lock.
	users   int
	idle    *time.Timer
	current *session
	dialing *dialing
}

// A dialing is a connection attempt, whose result all who wait for it share: one wrong password is sent once.
type dialing struct {
	done    chan struct{}
	cancel  context.CancelFunc
	session *session
	err     error
}

// A pool has the sessions that are in use, or have just been.
type pool struct {
	mu        sync.Mutex
	byAccount map[account]*sharedSession
}

var sessions = pool{byAccount: map[account]*sharedSession{}}

// join counts a user of the account's session, until leave.
func (p *pool) join(a account) *sharedSession {
	p.mu.Lock()
	defer p.mu.Unlock()
	shared := p.byAccount[a]
	if shared == nil {
		shared = &sharedSession{account: a}
		p.byAccount[a] = shared
	}
	if shared.idle != nil {
		shared.idle.Stop()
	}
	shared.users++
	return shared
}

// leave closes a session that has no other user: at once, or if none comes within idleTime.
func (p *pool) leave(shared *sharedSession, atOnce bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shared.users--
	switch {
	case shared.users > 0:
	case atOnce:
		p.closeUnused(shared)
	default:
		shared.idle = time.AfterFunc(idleTime, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.closeUnused(shared)
		})
	}
}

var errUnused = errors.New("the connection was closed, since no task used it")

func (p *pool) closeUnused(shared *sharedSession) {
	if shared.users > 0 || p.byAccount[shared.account] != shared {
		return
	}
	delete(p.byAccount, shared.account)
	if shared.dialing != nil {
		shared.dialing.cancel()
	}
	if shared.current != nil {
		shared.current.close(errUnused)
	}
}

// session returns the open session, and connects if there is none.
func (p *pool) session(ctx context.Context, shared *sharedSession) (*session, error) {
	p.mu.Lock()
	current := shared.current
	isOpen := current != nil && !current.isLost()
	if !isOpen && shared.dialing == nil {
		shared.dialing = p.startDialing(shared)
	}
	attempt := shared.dialing
	p.mu.Unlock()
	if isOpen {
		return current, nil
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-attempt.done:
		return attempt.session, attempt.err
	}
}

// startDialing connects on behalf of all users, so no single task's end stops it.
func (p *pool) startDialing(shared *sharedSession) *dialing {
	ctx, cancel := context.WithCancel(context.Background())
	attempt := &dialing{done: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(attempt.done)
		defer cancel()
		attempt.session, attempt.err = shared.account.dial(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		shared.dialing = nil
		shared.current = attempt.session
		if attempt.session != nil && ctx.Err() != nil {
			attempt.session.close(errUnused)
		}
	}()
	return attempt
}
