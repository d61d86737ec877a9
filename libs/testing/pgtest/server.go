package pgtest

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/sluice-workflows/sluice/libs/local/pgcluster"
)

// janitorScript waits for its input to close, which happens however the test binary ends: a panic
// or a time-out never returns to Main. It then ends the server, if there still is one, and removes
// the folder and any link to its socket.
const janitorScript = `
read -r _
if pid=$(head -n 1 "$1/data/postmaster.pid") && kill -QUIT "$pid"; then
	for _ in $(seq 100); do [ -e "$1/data/postmaster.pid" ] && sleep 0.1; done
fi
link=$(cat "$1/socket-link") && rm -f "$link"
rm -rf "$1"`

// A server is a cluster in a temporary folder, with a janitor that clears up after it.
type server struct {
	cluster      *pgcluster.Cluster
	janitor      *exec.Cmd
	janitorInput io.Closer // closing it makes the janitor clean up
}

func startServer() (*server, error) {
	dir, err := os.MkdirTemp("", "pgtest-")
	if err != nil {
		return nil, err
	}
	s := &server{janitor: exec.Command("/bin/sh", "-c", janitorScript, "pgtest-janitor", dir)}
	s.janitor.Env = []string{"PATH=/usr/bin:/bin"}
	s.janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // to outlive Ctrl-C
	s.janitorInput, err = s.janitor.StdinPipe()
	if err == nil {
		err = s.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	s.cluster, err = pgcluster.Open(context.Background(), dir)
	if err != nil {
		return nil, errors.Join(err, s.clearUp())
	}
	return s, nil
}

func (s *server) stop() error { return errors.Join(s.cluster.Close(), s.clearUp()) }

func (s *server) clearUp() error { return errors.Join(s.janitorInput.Close(), s.janitor.Wait()) }
