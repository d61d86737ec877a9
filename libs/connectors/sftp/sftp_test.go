package sftp_test

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/connectors/sftp"
	"github.com/sluice-workflows/sluice/libs/connectors/sftp/sftpspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/testing/connectortest"
	"github.com/sluice-workflows/sluice/libs/testing/locationtest"
	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runContract(t *testing.T, c connection.Connection, folder string) {
	address := func(path string) location.Address { return location.Address{Connection: c.ID, Path: folder + path} }
	locationtest.Run(t, locationtest.Place{Driver: sftp.Driver, Address: address, Connection: c})
}

// fileOn returns a file as one task has it, until end is called.
func fileOn(t testing.TB, c connection.Connection, path string) (_ location.File, end func()) {
	place, err := sftp.Driver.Open(t.Context(), location.Site{Connection: &c})
	if err != nil {
		t.Error(err)
	}
	end = func() { _ = place.Close() }
	t.Cleanup(end)
	return location.File{Location: place, Path: path}, end
}

// fetch reads a file as a task of its own.
func fetch(t testing.TB, c connection.Connection, path string) (string, error) {
	file, end := fileOn(t, c, path)
	defer end()
	var content []byte
	err := file.Read(t.Context(), func(from location.Content) (err error) {
		content, err = io.ReadAll(from)
		return err
	})
	return string(content), err
}

func TestContract(t *testing.T) {
	server := sftptest.Start(t)
	t.Run("below the login's folder", func(t *testing.T) { runContract(t, server.Connection("vendor"), "~/") })
	t.Run("by absolute paths", func(t *testing.T) { runContract(t, server.Connection("vendor"), t.TempDir()+"/") })
	connectortest.Driver(t, sftpspec.Connector, func(ctx context.Context, c connection.Connection) error {
		_, err := sftp.Driver.Test(ctx, c)
		return err
	})
}

func fingerprintOf(t *testing.T, text string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	check(t, err)
	return ssh.FingerprintSHA256(key)
}

func TestAnyOneOfAServersHostKeysMayBePinned(t *testing.T) {
	server, other := sftptest.Start(t), sftptest.Start(t)
	for _, key := range []string{server.HostKey, server.OtherHostKey} {
		for _, pinned := range []string{
			key, strings.Fields(key)[1], fingerprintOf(t, key), strings.ReplaceAll(key, "+", " ") + " root@host",
			"# host:22 SSH-2.0\nhost " + other.HostKey + "\n[host]:22,192.0.2.1 " + key + "\n",
		} {
			c := server.Connection("vendor")
			c.Extra["host_key"] = pinned
			if found, err := sftp.Driver.Test(t.Context(), c); err != nil || !strings.Contains(found, "OpenSSH") {
				t.Errorf("with %s: got %s, %v", pinned, found, err)
			}
		}
	}
}

func TestAnUnknownOrChangedHostKeyIsRefusedAndShown(t *testing.T) {
	server, other := sftptest.Start(t), sftptest.Start(t)
	for pinned, want := range map[string]string{
		"":                              "is not pinned",
		other.HostKey:                   "is not the one in host_key",
		fingerprintOf(t, other.HostKey): "is not the one in host_key",
	} {
		c := server.Connection("vendor")
		c.Extra["host_key"] = pinned
		c.Extra["no_host_key_check"] = "true"
		c.Extra["allow_host_key_change"] = "true"
		_, err := fetch(t, c, "a.csv")
		for _, part := range []string{want, server.HostKey, "host_key=" + fingerprintOf(t, server.HostKey)} {
			if !strings.Contains(fmt.Sprint(err), part) || !fault.IsPermanent(err) {
				t.Errorf("with %q: got %v; want %s, and no retry", pinned, err, part)
			}
		}
	}
}

func TestSigningInWithAKey(t *testing.T) {
	server := sftptest.Start(t)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(server.Key, "", []byte("open sesame"))
	check(t, err)
	locked := string(pem.EncodeToMemory(block))
	_, stranger, err := ed25519.GenerateKey(nil)
	check(t, err)
	block, err = ssh.MarshalPrivateKey(stranger, "")
	check(t, err)
	plain, file := server.Connection("").Extra["private_key"], filepath.Join(t.TempDir(), "key")
	check(t, os.WriteFile(file, []byte(plain), 0o600))
	for _, test := range []struct{ key, file, passphrase, password, want string }{
		{file: file, want: "signed in"},
		{key: strings.ReplaceAll(plain, "\n", ""), want: "signed in"},
		{key: strings.ReplaceAll(strings.TrimSpace(plain), "\n", `\n`), want: "signed in"},
		{key: locked, passphrase: "open sesame", want: "signed in"},
		{key: locked, password: "open sesame", want: "signed in"},
		{key: locked, want: "private_key_passphrase is missing or wrong"},
		{key: locked, passphrase: "shut", want: "private_key_passphrase is missing or wrong"},
		{key: string(pem.EncodeToMemory(block)), want: "the server refused the login"},
		{key: "PuTTY-User-Key-File-3: ssh-ed25519", want: "puttygen"},
		{file: file + ".missing", want: "key_file: open"},
	} {
		c := server.Connection("vendor")
		c.Password = test.password
		c.Extra = map[string]string{"host_key": server.HostKey, "private_key": test.key, "key_file": test.file, "private_key_passphrase": test.passphrase}
		found, err := sftp.Driver.Test(t.Context(), c)
		if got := fmt.Sprint(found, err); !strings.Contains(got, test.want) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %s; want %s", got, test.want)
		}
	}
}

func TestTasksShareTheOneConnectionThatAServerAllows(t *testing.T) {
	server := sftptest.Start(t)
	server.Limit(1)
	server.Put(map[string]string{"a.csv": "abc"})
	_, end := fileOn(t, server.Connection("vendor"), "") // so that a pause of this test does not count as idle
	var tasks sync.WaitGroup
	for range 8 {
		tasks.Go(func() {
			for range 20 {
				if content, err := fetch(t, server.Connection("vendor"), "a.csv"); err != nil || content != "abc" {
					t.Errorf("got %q, %v", content, err)
				}
			}
		})
	}
	tasks.Wait()
	end()
	if server.Served() != 1 {
		t.Errorf("160 tasks made %d connections", server.Served())
	}

	// Other settings stand for another executor, which gets in once the first connection has been idle.
	elsewhere := server.Connection("vendor")
	elsewhere.Extra["timeout"] = "2m"
	if content, err := fetch(t, elsewhere, "a.csv"); err != nil || content != "abc" {
		t.Errorf("got %q, %v", content, err)
	}
}

func TestAConnectionWithALimitIsClosedWithItsTask(t *testing.T) {
	server := sftptest.Start(t)
	server.Put(map[string]string{"a.csv": "abc"})
	c := server.Connection("vendor")
	c.Extra["max_connections"] = "1"
	for range 2 {
		_, err := fetch(t, c, "a.csv")
		check(t, err)
	}
	if server.Served() != 2 {
		t.Errorf("two tasks made %d connections", server.Served())
	}
}

func TestALostConnectionIsAnOutageAndIsMadeAgain(t *testing.T) {
	server := sftptest.Start(t)
	large := strings.Repeat("0123456789", 1_000_000)
	server.Put(map[string]string{"out/a.csv": large})
	file, _ := fileOn(t, server.Connection("vendor"), "out/a.csv")
	readErr := file.Read(t.Context(), func(content location.Content) error {
		_, err := content.Read(make([]byte, 1))
		check(t, err)
		server.Disconnect()
		_, err = io.Copy(io.Discard, content)
		return err
	})
	writeErr := file.Replace(t.Context(), func(out io.Writer) error {
		server.Disconnect()
		_, err := io.WriteString(out, "new")
		return err
	})
	for _, err := range []error{readErr, writeErr} {
		if !fault.IsOutage(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
			t.Errorf("got %v", err)
		}
	}
	if content, err := fetch(t, server.Connection("vendor"), "out/a.csv"); err != nil || content != large {
		t.Errorf("got %d bytes, %v", len(content), err)
	}
	if entries, err := os.ReadDir(filepath.Join(server.Dir, "out")); err != nil || len(entries) != 1 {
		t.Errorf("the folder has %v, %v", entries, err)
	}
}

func TestAFileThatGrowsWhileItIsReadIsRefused(t *testing.T) {
	server := sftptest.Start(t)
	server.Put(map[string]string{"a.csv": "1\n2\n"})
	file, _ := fileOn(t, server.Connection("vendor"), "a.csv")
	err := file.Read(t.Context(), func(content location.Content) error {
		_, err := content.Read(make([]byte, 1))
		check(t, err)
		server.Put(map[string]string{"a.csv": "1\n2\n3\n"})
		_, err = io.Copy(io.Discard, content)
		return err
	})
	if !errors.Is(err, location.ErrWrittenTo) {
		t.Errorf("got %v", err)
	}
}

func TestAnUploadIsHiddenUntilItIsWholeAndKeepsPermissions(t *testing.T) {
	server := sftptest.Start(t)
	server.Put(map[string]string{"a.csv": "old"})
	path := filepath.Join(server.Dir, "a.csv")
	check(t, os.Chmod(path, 0o600))
	file, _ := fileOn(t, server.Connection("vendor"), "a.csv")
	check(t, file.Replace(t.Context(), func(io.Writer) error {
		entries, err := os.ReadDir(server.Dir)
		if len(entries) != 2 || !strings.HasPrefix(entries[0].Name(), ".") || !strings.HasSuffix(entries[0].Name(), ".part") {
			t.Errorf("the folder has %v", entries)
		}
		return err
	}))
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || info.Size() != 0 {
		t.Errorf("got %v, %v", info, err)
	}
}

func BenchmarkDownload(b *testing.B) {
	const size = 100 << 20
	server := sftptest.Start(b)
	server.Put(map[string]string{"a.csv": strings.Repeat("x", size)})
	file, _ := fileOn(b, server.Connection("vendor"), "a.csv")
	b.SetBytes(size)
	for b.Loop() {
		opened, err := file.Open(b.Context(), location.CopyOptions{})
		check(b, err)
		opened.Close()
	}
}
