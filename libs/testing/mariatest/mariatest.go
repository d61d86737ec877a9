// Package mariatest starts a real MariaDB for a test.
package mariatest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// serve runs the server until its input ends, which it does however the test's process ends.
// The server's own settings are lax, as old ones are, so that a test shows what Sluice sets itself.
const serve = `
options="--no-defaults --user=$(id -un) --skip-name-resolve --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0"
mariadb-install-db $options --basedir="$3" --datadir="$1/data" --skip-test-db --auth-root-authentication-method=normal >"$1/log" 2>&1 ||
	{ cat "$1/log"; rm -rf "$1"; exit; }
mariadbd $options --basedir="$3" --datadir="$1/data" --socket="$1/socket" --bind-address=127.0.0.1 --port="$2" \
	--sql-mode=NO_BACKSLASH_ESCAPES --character-set-server=latin1 &
exec >/dev/null 2>&1
read -r _
kill -KILL $!
wait
rm -rf "$1"`

// Start runs a server until the test ends, and returns its host and port. Its root has no
// password. Without MariaDB the test fails; it is never skipped.
func Start(t testing.TB) string {
	t.Helper()
	base, libraries := installation(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().(*net.TCPAddr)
	check(t, listener.Close())
	dir, err := os.MkdirTemp("", "mariatest-")
	check(t, err)

	server := exec.Command("/bin/sh", "-c", serve, "mariatest", dir, fmt.Sprint(address.Port), base)
	server.Env = []string{"PATH=" + base + "/bin:" + base + "/sbin:/usr/bin:/bin", "LD_LIBRARY_PATH=" + libraries, "TMPDIR=" + dir}
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // to outlive Ctrl-C
	leash, err := server.StdinPipe()
	check(t, err)
	output, err := server.StdoutPipe()
	check(t, err)
	server.Stderr = server.Stdout
	check(t, server.Start())
	t.Cleanup(func() {
		_ = leash.Close()
		check(t, server.Wait())
	})

	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); log.WriteString(lines.Text() + "\n") {
		if strings.Contains(lines.Text(), "ready for connections") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return address.String()
		}
	}
	t.Fatalf("mariatest: the server did not start:\n%s", &log)
	return ""
}

// installation finds what scripts/setup unpacked, or else the system's MariaDB.
func installation(t testing.TB) (base, libraries string) {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	root := filepath.Join(source, "../../../../.cache/mariadb")
	if _, err := os.Stat(root); err == nil {
		top, _ := filepath.Glob(root + "/lib/*-linux-*")
		below, _ := filepath.Glob(root + "/usr/lib/*-linux-*")
		return root + "/usr", strings.Join(append(top, below...), ":")
	}
	installer, err := exec.LookPath("mariadb-install-db")
	if err == nil {
		installer, err = filepath.EvalSymlinks(installer)
	}
	if err != nil {
		t.Fatalf("mariatest: %v\nRun `scripts/setup mariadb`.", err)
	}
	return filepath.Dir(filepath.Dir(installer)), ""
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("mariatest: %v", err)
	}
}
