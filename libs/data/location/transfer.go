package location

import (
	"context"
	"errors"
	"io"
)

// CopyFile streams a file to any place, and describes the copy.
// Nothing is written if the file changes meanwhile.
func CopyFile(ctx context.Context, from, to File, taken IfTaken) (Copy, error) {
	copied := Copy{Name: to.Name()}
	err := from.Read(ctx, func(content Content) error {
		copied.Version = content.Version
		return to.Write(ctx, taken, func(out io.Writer) (err error) {
			copied.Size, err = io.Copy(out, stoppableReader{ctx, content})
			return err
		})
	})
	return copied, err
}

type stoppableReader struct {
	ctx    context.Context
	reader io.Reader
}

func (r stoppableReader) Read(p []byte) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}

// MoveFile moves a file to any place. The two must not be the same file.
func MoveFile(ctx context.Context, from, to File, taken IfTaken) error {
	if from.Location != to.Location {
		return MoveByCopy(ctx, from, to, taken)
	}
	return from.named(from.Location.Move(ctx, from.Path, to.Path, MoveOptions{Version: from.Version, IfTaken: taken}))
}

// MoveByCopy moves a file that cannot be renamed. The original is removed once the copy is complete.
// A newer file that has taken its name by then stays. The two must not be the same file.
func MoveByCopy(ctx context.Context, from, to File, taken IfTaken) error {
	copied, err := CopyFile(ctx, from, to, taken)
	if err != nil {
		return err
	}
	from.Version = copied.Version
	if err := from.Remove(ctx); !errors.Is(err, ErrChanged) {
		return err
	}
	return nil
}
