package sftp_test

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"testing"

	library "github.com/pkg/sftp"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
)

// serve returns a connection to the library's own server, with these handlers.
func serve(t *testing.T, handlers library.Handlers, prompts bool) connection.Connection {
	c, err := connection.Parse("vendor", sftptest.Simulate(t, handlers, prompts))
	check(t, err)
	return c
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

func TestAFileThatCanBeFetchedOnlyOnceArrivesWhole(t *testing.T) {
	var content strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&content, i)
	}
	for _, mostBytes := range []int{0, 10_000} {
		c := serve(t, sftptest.Mailbox(mostBytes), false)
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
