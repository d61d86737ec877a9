package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// detachedGrace is how long output is awaited from a process that left the session.
const detachedGrace = 500 * time.Millisecond

// Relays copy a command's output to writers. With exec.Cmd's own copying, Wait would either block for as long as a
// background process holds the pipe, or cut off a slow log.
type Relays struct {
	ends    []*os.File
	ended   chan struct{}
	copying sync.WaitGroup
}

// To returns a pipe that leads to w.
func (r *Relays) To(w io.Writer) (*os.File, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r.ends = append(r.ends, write)
	r.From(read, w)
	return write, nil
}

// From copies a pipe to w, and then closes it.
func (r *Relays) From(pipe *os.File, w io.Writer) {
	if r.ended == nil {
		r.ended = make(chan struct{})
	}
	r.copying.Go(func() {
		defer pipe.Close()
		r.copy(w, pipe)
	})
}

// copy reads to the end of the pipe or, once the session is dead, as much as a pipe can hold.
func (r *Relays) copy(w io.Writer, pipe *os.File) {
	buffer := make([]byte, 32<<10)
	for left := 1 << 20; left > 0; {
		ended := r.hasEnded()
		_ = pipe.SetReadDeadline(time.Now().Add(detachedGrace))
		n, err := pipe.Read(buffer)
		_, _ = w.Write(buffer[:n])
		if err != nil && (ended || !errors.Is(err, os.ErrDeadlineExceeded)) {
			return
		}
		if ended {
			left -= len(buffer)
		}
	}
}

func (r *Relays) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// Finish waits for what is left in the pipes, once the session is dead.
func (r *Relays) Finish() {
	for _, end := range r.ends {
		_ = end.Close()
	}
	if r.ended != nil {
		close(r.ended)
	}
	r.copying.Wait()
}
