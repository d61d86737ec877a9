package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// A cluster is the running processes, and the folder that has all their state.
type cluster struct {
	root, dir string
	// secrets are those that docker-compose.yml asks for.
	secrets     map[string]string
	postgresBin string

	mu        sync.Mutex
	addresses map[string]string
	processes []*process
}

// start returns once every service is ready. root is the repository's.
func start(ctx context.Context, root string) (_ *cluster, err error) {
	c := &cluster{addresses: map[string]string{}, secrets: map[string]string{}}
	c.root, err = filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	c.dir, err = os.MkdirTemp("", "sluice-cluster-")
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{
		c.prepare, c.startNATS, c.startS3, c.startTracing, c.startStandIns, c.startPostgres, c.startPgBouncer, c.makeBucket, c.startServices,
	} {
		if err := step(ctx); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

func (c *cluster) prepare(context.Context) error {
	if err := os.Chmod(c.dir, 0o711); err != nil { // under root, Postgres has another account
		return err
	}
	if _, err := output(exec.Command(filepath.Join(c.root, "deploy/compose/secrets"), c.path(".env"))); err != nil {
		return err
	}
	text, err := os.ReadFile(c.path(".env"))
	if err != nil {
		return err
	}
	for line := range strings.FieldsSeq(string(text)) {
		name, value, _ := strings.Cut(line, "=")
		c.secrets[name] = value
	}
	return c.makeCertificates()
}

func (c *cluster) path(names ...string) string {
	return filepath.Join(append([]string{c.dir}, names...)...)
}

func (c *cluster) tool(name string) string { return filepath.Join(c.root, ".cache/cluster/bin", name) }

func (c *cluster) program(name string) string {
	if dir := os.Getenv("SLUICE_TEST_BIN"); dir != "" {
		return filepath.Join(dir, name)
	}
	return filepath.Join(c.root, "bin", name)
}

// write puts a private file in the cluster's folder.
func (c *cluster) write(name, format string, args ...any) error {
	if err := os.MkdirAll(filepath.Dir(c.path(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(c.path(name), fmt.Appendf(nil, format, args...), 0o600)
}

// address gives each name a free port, below those that the system hands to outgoing connections.
func (c *cluster) address(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	for port := 20000 + os.Getpid()%100*100 + len(c.addresses); c.addresses[name] == ""; port += 101 {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			c.addresses[name] = listener.Addr().String()
			_ = listener.Close()
		}
	}
	return c.addresses[name]
}

func (c *cluster) port(name string) string { return strings.TrimPrefix(c.address(name), "127.0.0.1:") }
func (c *cluster) url(name string) string  { return "http://" + c.address(name) }

// sluice runs the CLI against the first gateway.
func (c *cluster) sluice(args ...string) (string, error) {
	command := exec.Command(c.program("sluice"), args...)
	command.Env = []string{"SLUICE_URL=" + c.url("gateway-0"), "SLUICE_TOKEN=" + c.secrets["SLUICE_TOKEN"], "SLUICE_HOME=" + c.path("cli")}
	return output(command)
}
