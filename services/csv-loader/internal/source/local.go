package source

import (
	"fmt"
	"os"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

// A Local is a file that is opened once, so that each reading of it sees the same
// bytes even if another file takes its name.
type Local struct {
	*os.File
	opened os.FileInfo
}

// OpenLocal opens a regular file.
func OpenLocal(path string) (*Local, error) {
	// Opening a pipe would wait for a writer, whatever became of the task.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.Permanent(fmt.Errorf("%s is a folder, pipe or device, not a file", path))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return adopt(file)
}

func adopt(file *os.File) (*Local, error) {
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Local{File: file, opened: info}, nil
}

// Size is the file's size when it was opened.
func (l *Local) Size() int64 { return l.opened.Size() }

// CheckUnchanged refuses a file that was still being written, and so may have been read in part.
func (l *Local) CheckUnchanged() error {
	now, err := l.Stat()
	if err == nil && (now.Size() != l.opened.Size() || !now.ModTime().Equal(l.opened.ModTime())) {
		return fmt.Errorf("%s changed while it was read; write it under another name, and rename it when it is whole", l.Name())
	}
	return err
}
