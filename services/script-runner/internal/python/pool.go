package python

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/services/script-runner/internal/process"
)

const (
	// idleTimeout is how long a warm interpreter is kept without a task.
	idleTimeout = 5 * time.Minute
	// maxIdle is the most idle interpreters that are kept.
	maxIdle = 4
	// maxKnownImports bounds how many files' imports are remembered.
	maxKnownImports = 10_000
)

// An interpreterSpec is the key of a warm interpreter: tasks with equal specs share one.
type interpreterSpec struct {
	interpreter, library string
	env                  process.Environment
	packages             []string
}

// A pool keeps interpreters warm. Its zero value is ready, and it is safe for concurrent use.
type pool struct {
	mu   sync.Mutex
	warm map[string]*lease
	// knownImports has what each file turned out to import, through other files too.
	knownImports map[[sha256.Size]byte][]string
}

type lease struct {
	*parent
	key    string
	users  int
	idle   time.Time
	expiry *time.Timer
}

// fork returns a process that awaits its job. Call release once it has ended.
func (p *pool) fork(ctx context.Context, r interpreterSpec) (_ *child, release func(), err error) {
	// A parent that has been killed is only detected when a request to it fails, so try twice.
	for range 2 {
		var l *lease
		l, err = p.lease(r)
		if err != nil {
			break
		}
		var c *child
		c, err = l.take(ctx)
		if err == nil {
			return c, func() { p.release(l) }, nil
		}
		if ctx.Err() != nil {
			p.release(l)
			break
		}
		p.forget(l)
		p.release(l)
	}
	return nil, nil, err
}

func (p *pool) lease(r interpreterSpec) (*lease, error) {
	key := fmt.Sprintf("%q %q %q %d", r.interpreter, r.env, r.packages, r.lastInstall())
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.warm[key]
	if l == nil {
		started, err := startParent(r)
		if err != nil {
			return nil, err
		}
		l = (&lease{parent: started, key: key})
		if p.warm == nil {
			p.warm = map[string]*lease{}
		}
		l.expiry = time.AfterFunc(idleTimeout, p.trim)
		p.warm[key] = l
	}
	l.users++
	return l, nil
}

func (p *pool) forget(l *lease) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warm[l.key] == l {
		delete(p.warm, l.key)
	}
}

func (p *pool) release(l *lease) {
	p.mu.Lock()
	l.users--
	l.idle = time.Now()
	l.expiry.Reset(idleTimeout)
	forgotten := p.warm[l.key] != l && l.users == 0
	p.mu.Unlock()
	if forgotten {
		l.close()
	}
	p.trim()
}

// trim ends the interpreters that have been idle for too long, or are too many.
func (p *pool) trim() { p.keepIdle(maxIdle) }

func (p *pool) keepIdle(count int) {
	p.mu.Lock()
	var idle, ended []*lease
	for _, l := range p.warm {
		if l.users == 0 {
			idle = append(idle, l)
		}
	}
	slices.SortFunc(idle, func(a, b *lease) int { return b.idle.Compare(a.idle) })
	for i, l := range idle {
		if i >= count || time.Since(l.idle) >= idleTimeout {
			delete(p.warm, l.key)
			ended = append(ended, l)
		}
	}
	p.mu.Unlock()
	for _, l := range ended {
		l.expiry.Stop()
		l.close()
	}
}

// packagesFor says what to keep warm for a file.
func (p *pool) packagesFor(source []byte) []string {
	p.mu.Lock()
	learnt, known := p.knownImports[sha256.Sum256(source)]
	p.mu.Unlock()
	if known || tunesImports.Match(source) {
		return learnt
	}
	return importsOf(source)
}

func (p *pool) rememberImports(source []byte, imported []string) {
	if tunesImports.Match(source) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.knownImports == nil || len(p.knownImports) >= maxKnownImports {
		p.knownImports = map[[sha256.Size]byte][]string{}
	}
	p.knownImports[sha256.Sum256(source)] = toWarm(imported)
}
