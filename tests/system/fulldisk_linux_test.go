package system

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"
)

// A limit of 0 on the size of files stands in for the full disk. The Postgres that the server starts inherits it.
func TestUpHealsWhenAFullDiskIsFreed(t *testing.T) {
	m := newMachine(t)
	m.write("flow", "on: ping\ntasks: {say: {type: echo}}")
	server := m.up("SLUICE_NATS_ADDR=127.0.0.1:0")
	server.awaitOutput("user trigger")
	password := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(m.home, "trigger-password")))))
	conn := must(nats.Connect(regexp.MustCompile(`nats://\S+`).FindString(server.printed()), nats.UserInfo("trigger", password), nats.ReconnectWait(100*time.Millisecond)))
	defer conn.Close()
	publish := func(id int) bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := must(jetstream.New(conn)).Publish(ctx, "sluice.trigger.x", []byte(cloudEvent(strconv.Itoa(id), "ping", "1")))
		return err == nil
	}
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(server.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	eventually(t, "a trigger is taken", func() bool { return publish(1) })
	m.awaitRuns("state=success", 1)

	limitFiles(0)
	eventually(t, "triggers are refused", func() bool { return !publish(2) })
	awaitReadiness(t, m.URL, "is the disk full?")
	if err := syscall.Kill(m.postgresPID(), syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	server.awaitOutput("Postgres has failed, and cannot be started again")

	limitFiles(unix.RLIM_INFINITY)
	awaitReadiness(t, m.URL, "ok\n")
	eventually(t, "triggers are taken again", func() bool { return publish(2) })
	m.awaitRuns("state=success", 2)
}
