package worker

import "context"

// runners are goroutines that wait for further work once theirs is done. A short attempt
// would otherwise spend a twentieth of its time on growing a new goroutine's stack.
type runners struct {
	// ctx ends those that are idle.
	ctx  context.Context
	idle chan func()
}

func newRunners(ctx context.Context) runners { return runners{ctx: ctx, idle: make(chan func())} }

// start returns at once.
func (r runners) start(work func()) {
	select {
	case r.idle <- work:
	default:
		go r.run(work)
	}
}

func (r runners) run(work func()) {
	for {
		work()
		select {
		case work = <-r.idle:
		case <-r.ctx.Done():
			return
		}
	}
}
