package sftp

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/pkg/sftp"

	"github.com/sluice-workflows/sluice/libs/data/location"
)

const (
	// packetSize is the most that every server must send in answer to one request.
	packetSize = 32 << 10
	// chunkSize is how much is asked for at once, in requests that do not wait for each other.
	chunkSize = 4 << 20
	// tidyTimeout bounds the clean-up after a task that was stopped.
	tidyTimeout = 5 * time.Second
)

// Read asks about the file only before it is opened and after it is closed, and reads it from start
// to end. Some servers let a file be read once, and delete it at any other request.
func (v *server) Read(ctx context.Context, name string, consume func(location.Content) error) error {
	s, err := v.session(ctx)
	if err != nil {
		return err
	}
	name = remote(name)
	info, err := s.statFile(ctx, name, "")
	if err != nil {
		return err
	}
	d := &download{ctx: ctx, session: s, name: name, info: info, chunkSize: chunkSize}
	defer d.close()
	wasDeleted := func() bool { return d.wasDeleted }
	return consume(location.Content{Reader: d, Size: info.Size(), Version: location.VersionOf(info), WasDeleted: wasDeleted})
}

// A download opens its file at the first Read, so one that is refused for its size or version is left untouched.
type download struct {
	ctx     context.Context
	session *session
	name    string
	info    fs.FileInfo

	file           *sftp.File
	offset         int64
	chunkSize      int64
	buffer, unread []byte
	wasDeleted     bool
	err            error
}

func (d *download) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		d.err = d.fill()
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// fill fetches the next chunk. It returns io.EOF after the last of a file that is whole.
func (d *download) fill() error {
	if d.file == nil {
		var err error
		d.file, err = ask(d.ctx, d.session, func() (*sftp.File, error) { return d.session.Open(d.name) })
		if err != nil {
			return err
		}
		d.buffer = make([]byte, min(max(d.info.Size(), packetSize), chunkSize))
	}
	size := min(d.info.Size()-d.offset, d.chunkSize)
	if size <= 0 {
		size = packetSize // the server must say that the file ends here
	}
	file, chunk, offset := d.file, d.buffer[:size], d.offset
	n, err := ask(d.ctx, d.session, func() (int, error) {
		n, err := file.ReadAt(chunk, offset)
		if errors.Is(err, io.EOF) {
			return n, nil
		}
		return n, err
	})
	if err != nil {
		return err
	}
	if n == 0 {
		return d.finish()
	}
	if n < len(chunk) { // the server sends less than a packet, which the library allows for only in a lone request
		d.chunkSize = packetSize
	}
	d.unread = chunk[:n]
	d.offset += int64(n)
	return nil
}

func (d *download) finish() error {
	file := d.file
	d.file = nil
	if err := d.session.do(d.ctx, file.Close); err != nil {
		return err
	}
	sizeIsKnown := d.info.Size() > 0 // some servers make a file as it is read
	if sizeIsKnown && d.offset != d.info.Size() {
		return location.ErrWrittenTo
	}
	now, err := d.session.stat(d.ctx, d.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		d.wasDeleted = true
		return io.EOF
	case err != nil:
		return err
	case location.VersionOf(now) != location.VersionOf(d.info):
		return location.ErrWrittenTo
	default:
		return io.EOF
	}
}

func (d *download) close() {
	if d.file != nil {
		d.session.tidy(d.ctx, d.file.Close)
	}
}

// tidy makes a call that cleans up, even after ctx has ended. Its failure changes nothing for the task.
func (s *session) tidy(ctx context.Context, call func() error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	_ = s.do(ctx, call)
}
