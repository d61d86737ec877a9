package sftp_test

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	library "github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// These tests use the library's own server, with files in memory. OpenSSH checks passwords
// against the machine's accounts, and has none of the other servers' habits.

const password = "correct-horse"

// serve returns a connection to a server with these handlers. It asks for the password by a prompt if prompts is set.
func serve(t *testing.T, handlers library.Handlers, prompts bool) connection.Connection {
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	check(t, err)
	verify := func(given string) (*ssh.Permissions, error) {
		if given != password {
			return nil, errors.New("wrong")
		}
		return &ssh.Permissions{}, nil
	}
	var config ssh.ServerConfig
	config.AddHostKey(signer)
	if prompts {
		config.KeyboardInteractiveCallback = func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, _ := ask("", "", []string{"Password: "}, []bool{false})
			return verify(strings.Join(answers, ""))
		}
	} else {
		config.PasswordCallback = func(_ ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) { return verify(string(given)) }
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serveConnection(conn, &config, handlers)
		}
	}()
	c, err := connection.Parse("vendor", fmt.Sprintf("ssh://me:%s@%s?host_key=%s", password, listener.Addr(), ssh.FingerprintSHA256(signer.PublicKey())))
	check(t, err)
	return c
}

func serveConnection(conn net.Conn, config *ssh.ServerConfig, handlers library.Handlers) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		_ = (<-requests).Reply(true, nil) // the subsystem
		_ = library.NewRequestServer(channel, handlers).Serve()
	}
}

func put(t *testing.T, c connection.Connection, path, content string) {
	file, _ := fileOn(t, c, path)
	check(t, file.Replace(t.Context(), func(out io.Writer) error {
		_, err := io.WriteString(out, content)
		return err
	}))
}

func TestSigningInWithAPassword(t *testing.T) {
	for _, prompts := range []bool{false, true} {
		c := serve(t, library.InMemHandler(), prompts)
		put(t, c, "a.csv", "abc")
		c.Password = "wrong-horse"
		_, err := fetch(t, c, "a.csv")
		if message := fmt.Sprint(err); !strings.Contains(message, "refused the login me") || strings.Contains(message, "horse") || !fault.IsPermanent(err) {
			t.Errorf("got %v", err)
		}
	}
}

// commands has no posix-rename, and passes the rest through a function.
type commands func(*library.Request) error

func (c commands) Filecmd(request *library.Request) error { return c(request) }

func withoutExtensions(t *testing.T) {
	check(t, library.SetSFTPExtensions())
	t.Cleanup(func() {
		check(t, library.SetSFTPExtensions("hardlink@openssh.com", "posix-rename@openssh.com", "statvfs@openssh.com"))
	})
}

func TestContractWithoutPosixRename(t *testing.T) {
	withoutExtensions(t)
	for name, rename := range map[string]func(library.FileCmder, *library.Request) error{
		"a rename refuses a name that is taken": library.FileCmder.Filecmd,
		"a rename overwrites it": func(files library.FileCmder, request *library.Request) error {
			return files.(library.PosixRenameFileCmder).PosixRename(request)
		},
		"a rename fails between folders": func(files library.FileCmder, request *library.Request) error {
			if path.Dir(request.Filepath) != path.Dir(request.Target) {
				return library.ErrSSHFxFailure
			}
			return files.Filecmd(request)
		},
	} {
		t.Run(name, func(t *testing.T) {
			handlers := library.InMemHandler()
			files := handlers.FileCmd
			handlers.FileCmd = commands(func(request *library.Request) error {
				if request.Method == "Rename" {
					return rename(files, request)
				}
				return files.Filecmd(request)
			})
			runContract(t, serve(t, handlers, false), "/")
		})
	}
}

// A mailbox gives each file out once. It deletes the file when that is closed, or asked about while it is open.
type mailbox struct {
	library.Handlers
	isOpen atomic.Bool
	// mostBytes, if set, is all that it sends in answer to a request.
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

func TestAFileThatCanBeFetchedOnlyOnceArrivesWhole(t *testing.T) {
	var content strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&content, i)
	}
	for _, mostBytes := range []int{0, 10_000} {
		box := &mailbox{Handlers: library.InMemHandler(), mostBytes: mostBytes}
		c := serve(t, library.Handlers{FileGet: box, FileList: box, FilePut: box.FilePut, FileCmd: box.FileCmd}, false)
		put(t, c, "a.csv", content.String())

		stale, _ := fileOn(t, c, "a.csv")
		stale.Version = "another"
		if _, err := stale.Open(t.Context(), location.CopyOptions{}); !errors.Is(err, location.ErrChanged) {
			t.Errorf("another version gives %v", err)
		}
		if got, err := fetch(t, c, "a.csv"); err != nil || got != content.String() {
			t.Errorf("got %d of %d bytes, %v", len(got), content.Len(), err)
		}
	}
}

// silent answers no request for a listing until its channel is closed.
type silent chan struct{}

func (s silent) Filelist(*library.Request) (library.ListerAt, error) {
	<-s
	return nil, library.ErrSSHFxFailure
}

func TestAServerThatFallsSilentIsAnOutage(t *testing.T) {
	handlers, silence := library.InMemHandler(), make(silent)
	defer close(silence)
	handlers.FileList = silence
	c := serve(t, handlers, false)
	c.Extra["timeout"] = "50ms"
	if _, err := fetch(t, c, "a.csv"); !fault.IsOutage(err) || !strings.Contains(err.Error(), "did not answer for 50ms") {
		t.Errorf("got %v", err)
	}
}
