package worker

import "context"

// A goroutinePool keeps goroutines that wait for further work once theirs is done. A short attempt
// would otherwise spend a twentieth of its time on growing a new goroutine's stack.
type goroutinePool struct {
	// ctx ends those that are idle.
	ctx  context.Context
	idle chan func()
}

func newGoroutinePool(ctx context.Context) goroutinePool {
	return goroutinePool{ctx: ctx, idle: make(chan func())}
}

// start returns at once.
func (p goroutinePool) start(work func()) {
	select {
	case p.idle <- work:
	default:
		go p.run(work)
	}
}

func (p goroutinePool) run(work func()) {
	for {
		work()
		select {
		case work = <-p.idle:
		case <-p.ctx.Done():
			return
		}
	}
}
