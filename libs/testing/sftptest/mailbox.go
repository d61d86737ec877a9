package sftptest

import (
	"errors"
	"io"
	"sync/atomic"

	library "github.com/pkg/sftp"
)

// Mailbox returns the handlers of a server that gives each file out once. It deletes the file when that is closed,
// or asked about while it is open. mostBytes, unless 0, is all that it sends in answer to a request.
func Mailbox(mostBytes int) library.Handlers {
	box := &mailbox{Handlers: library.InMemHandler(), mostBytes: mostBytes}
	return library.Handlers{FileGet: box, FileList: box, FilePut: box.FilePut, FileCmd: box.FileCmd}
}

type mailbox struct {
	library.Handlers
	isOpen    atomic.Bool
	mostBytes int
}

func (m *mailbox) remove(path string) error {
	return m.FileCmd.Filecmd(library.NewRequest("Remove", path))
}

func (m *mailbox) Filelist(request *library.Request) (library.ListerAt, error) {
	if m.isOpen.Swap(false) {
		return nil, errors.Join(library.ErrSSHFxNoSuchFile, m.remove(request.Filepath))
	}
	return m.FileList.Filelist(request)
}

func (m *mailbox) Fileread(request *library.Request) (io.ReaderAt, error) {
	content, err := m.FileGet.Fileread(request)
	m.isOpen.Store(err == nil)
	return letter{content, m, request.Filepath}, err
}

type letter struct {
	content io.ReaderAt
	box     *mailbox
	path    string
}

func (l letter) ReadAt(p []byte, offset int64) (int, error) {
	if !l.box.isOpen.Load() {
		return 0, library.ErrSSHFxNoSuchFile
	}
	if l.box.mostBytes > 0 {
		p = p[:min(len(p), l.box.mostBytes)]
	}
	return l.content.ReadAt(p, offset)
}

func (l letter) Close() error {
	l.box.isOpen.Store(false)
	return l.box.remove(l.path)
}
