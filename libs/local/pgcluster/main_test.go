package pgcluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// userDirVariable turns the test binary into a process that uses the cluster in the folder named.
const userDirVariable = "PGCLUSTER_TEST_USER_DIR"

func TestMain(m *testing.M) {
	dir := os.Getenv(userDirVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	if err := beUser(dir); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// beUser opens dir, prints the state URL, and closes when its input does. Like Sluice, it carries
// on after Ctrl-C.
func beUser(dir string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	c, err := Open(context.Background(), dir)
	if err != nil {
		return err
	}
	fmt.Println(c.StateURL())
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	return c.Close()
}

// A userProcess runs beUser, in a process group of its own as at a terminal.
type userProcess struct {
	cmd    *exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func startUser(t *testing.T, dir string, env ...string) *userProcess {
	t.Helper()
	return startUserCommand(t, exec.Command(os.Args[0]), dir, env...)
}

func startUserCommand(t *testing.T, cmd *exec.Cmd, dir string, env ...string) *userProcess {
	t.Helper()
	cmd.Env = append(append(os.Environ(), userDirVariable+"="+dir), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	u := &userProcess{cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))}
	check(t, cmd.Start())
	t.Cleanup(func() {
		u.input.Close()
		_ = cmd.Wait() // the test has judged it already, if it cares
	})
	return u
}

// awaitOpen returns the state URL.
func (u *userProcess) awaitOpen(t *testing.T) string {
	t.Helper()
	line, _ := u.output.ReadString('\n')
	if !strings.HasPrefix(line, "postgres://") {
		t.Fatalf("the user process did not open the cluster: %s%s", line, must(io.ReadAll(u.output)))
	}
	return strings.TrimSpace(line)
}

func (u *userProcess) close(t *testing.T) {
	t.Helper()
	check(t, u.input.Close())
	said := must(io.ReadAll(u.output))
	if err := u.cmd.Wait(); err != nil {
		t.Fatalf("the user process did not close the cluster: %v: %s", err, said)
	}
}

func (u *userProcess) kill(t *testing.T) {
	t.Helper()
	check(t, u.cmd.Process.Kill())
	must(u.cmd.Process.Wait())
}

func newDir(t testing.TB) string {
	return filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "postgres")
}

func mustOpen(t testing.TB, dir string) *Cluster {
	t.Helper()
	c, err := Open(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

// query runs sql on a new connection, and returns the first cell of its last result, if any.
func query(ctx context.Context, url, sql string) (string, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func wantAnswer(t testing.TB, url, sql, want string) {
	t.Helper()
	if got, err := query(t.Context(), url, sql); err != nil || got != want {
		t.Fatalf("%s = %q, %v; want %q", sql, got, err, want)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v; want one with %q", err, words)
	}
}

func serverPID(t *testing.T, dir string) int {
	t.Helper()
	pid, _ := (&Cluster{dir: dir}).readPIDFile()
	if pid == 0 {
		t.Fatal("no server has written its pid")
	}
	return pid
}

func wantStopped(t *testing.T, dir string) {
	t.Helper()
	c := &Cluster{dir: dir}
	if must(c.hasProcesses()) {
		t.Error("a Postgres process is still alive")
	}
	for _, leftover := range []string{c.path(dataDir, pidFile), c.path(socketLinkFile), c.path(draftDir)} {
		if _, err := os.Stat(leftover); err == nil {
			t.Errorf("%s is still there", leftover)
		}
	}
}

func await(t *testing.T, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	check(t, poll(ctx, func() (bool, error) { return done(), nil }))
}

func awaitFile(t *testing.T, path ...string) {
	t.Helper()
	await(t, func() bool {
		_, err := os.Stat(filepath.Join(path...))
		return err == nil
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
