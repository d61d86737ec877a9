package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"golang.org/x/term"
)

// A checkedOutput is standard output, and remembers a write that failed. So no command
// can succeed with its result lost, however it prints.
type checkedOutput struct{ failure atomic.Pointer[error] }

// writer gives a terminal as it is, since live progress needs the file itself.
func (o *checkedOutput) writer() io.Writer {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return os.Stdout
	}
	return o
}

func (o *checkedOutput) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot write to standard output: %w", named.Err)
	}
	if err != nil {
		o.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

// orWriteError returns a command's error or, if it has none left to tell, that of its output.
func (o *checkedOutput) orWriteError(err error) error {
	if failure := o.failure.Load(); failure != nil && (err == nil || errors.Is(err, errShown)) {
		return *failure
	}
	return err
}
