package excelfile

import (
	"io"

	"github.com/sluice-workflows/sluice/libs/data/format"
)

// A readAhead reads its source in a goroutine, so that a part is inflated while its earlier bytes are parsed.
type readAhead struct {
	source  io.ReadCloser
	filled  chan chunk
	free    chan []byte
	stop    chan struct{}
	current chunk
	offset  int
}

// A chunk is some bytes, and the error that followed them.
type chunk struct {
	data []byte
	err  error
}

const (
	chunkBytes  = 256 << 10
	chunksAhead = 4
)

func newReadAhead(source io.ReadCloser) *readAhead {
	r := &readAhead{source: source, filled: make(chan chunk, chunksAhead), free: make(chan []byte, chunksAhead), stop: make(chan struct{})}
	for range chunksAhead {
		r.free <- make([]byte, chunkBytes)
	}
	go r.run()
	return r
}

func (r *readAhead) run() {
	defer close(r.filled)
	for {
		var buffer []byte
		select {
		case buffer = <-r.free:
		case <-r.stop:
			return
		}
		size, ended, err := format.Fill(r.source, buffer)
		if ended {
			err = io.EOF
		}
		r.filled <- chunk{buffer[:size], err} // which has room for every buffer
		if err != nil {
			return
		}
	}
}

func (r *readAhead) Read(p []byte) (int, error) {
	if r.offset == len(r.current.data) {
		if r.current.err != nil {
			return 0, r.current.err
		}
		if r.current.data != nil {
			r.free <- r.current.data
		}
		r.current = <-r.filled
		r.offset = 0
	}
	n := copy(p, r.current.data[r.offset:])
	r.offset += n
	return n, nil
}

// Close waits for the goroutine to end.
func (r *readAhead) Close() error {
	close(r.stop)
	for range r.filled {
		continue
	}
	return r.source.Close()
}
