// Package sftptest gives a test a folder on a real SFTP server, OpenSSH's.
// `scripts/setup openssh` installs it. A test fails without it, and never skips.
package sftptest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/sluice-workflows/sluice/libs/core/connection"
)

// A Server lasts as long as its test. The test listens, and starts sshd for each connection as inetd
// would. So it needs no root, and can count connections, limit them and break them.
type Server struct {
	// Dir is the login's own folder, in which relative paths start. It is empty at first.
	Dir string
	// HostKey is the server's ed25519 key, and OtherHostKey its ECDSA one, as a .pub file has them.
	HostKey, OtherHostKey string
	// Key is the one that may sign in.
	Key crypto.PrivateKey

	t        testing.TB
	listener net.Listener
	login    string
	keyText  string
	command  []string
	running  sync.WaitGroup

	mu            sync.Mutex
	open          map[*net.TCPConn]bool
	served, limit int
}

// Start returns a server with an empty folder.
func Start(t testing.TB) *Server {
	s := &Server{t: t, Dir: t.TempDir(), open: map[*net.TCPConn]bool{}}
	s.configure(t.TempDir())
	var err error
	s.listener, err = net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.running.Go(s.accept)
	t.Cleanup(func() {
		_ = s.listener.Close()
		s.Limit(-1)
		s.Disconnect()
		s.running.Wait()
	})
	return s
}

func (s *Server) configure(dir string) {
	account, err := user.Current()
	s.check(err)
	s.login = account.Username
	if os.Geteuid() == 0 {
		s.check(os.MkdirAll("/run/sshd", 0o755)) // under root, sshd confines itself there
	}
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		s.check(os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	_, hostKey, err := ed25519.GenerateKey(nil)
	s.check(err)
	otherHostKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.check(err)
	_, s.Key, err = ed25519.GenerateKey(nil)
	s.check(err)
	s.keyText = s.privateText(s.Key)
	s.HostKey = s.publicText(hostKey)
	s.OtherHostKey = s.publicText(otherHostKey)
	config := write("sshd_config", fmt.Sprintf(
		"HostKey %q\nHostKey %q\nAuthorizedKeysFile %q\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nSubsystem sftp internal-sftp -d %q\n",
		write("ed25519", s.privateText(hostKey)), write("ecdsa", s.privateText(otherHostKey)), write("authorized", s.publicText(s.Key)),
		strings.ReplaceAll(s.Dir, "%", "%%")))
	s.command = []string{s.program(), "-i", "-f", config, "-E", filepath.Join(dir, "log")}
	if printed, err := exec.Command(s.command[0], "-t", "-f", config).CombinedOutput(); err != nil {
		s.t.Fatalf("sftptest: sshd cannot start: %v: %s", err, printed)
	}
}

func (s *Server) publicText(key crypto.PrivateKey) string {
	signer, err := ssh.NewSignerFromKey(key)
	s.check(err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

func (s *Server) privateText(key crypto.PrivateKey) string {
	block, err := ssh.MarshalPrivateKey(key, "")
	s.check(err)
	return string(pem.EncodeToMemory(block))
}

// program finds sshd in the repository that the test runs in, or else where the system has it.
func (s *Server) program() string {
	dir, err := os.Getwd()
	s.check(err)
	var candidates []string
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		candidates = append(candidates, filepath.Join(dir, ".cache", "openssh", "bin", "sshd"))
	}
	for _, candidate := range append(candidates, "/usr/sbin/sshd", "sshd") {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	s.t.Fatal("sftptest: OpenSSH's server is not installed; run scripts/setup openssh")
	return ""
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		if s.admit(conn.(*net.TCPConn)) {
			s.running.Go(func() { s.serve(conn.(*net.TCPConn)) })
		} else {
			_ = conn.Close()
		}
	}
}

func (s *Server) admit(conn *net.TCPConn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit != 0 && len(s.open) >= s.limit {
		return false
	}
	s.open[conn] = true
	s.served++
	return true
}

func (s *Server) serve(conn *net.TCPConn) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, conn)
		_ = conn.Close()
	}()
	socket, err := conn.File()
	if err != nil {
		s.t.Errorf("sftptest: %v", err)
		return
	}
	defer socket.Close()
	process := exec.Command(s.command[0], s.command[1:]...)
	process.Stdin = socket
	process.Stdout = socket
	_ = process.Run() // it ends with an error whenever a client hangs up
}

// Connection is one that signs in with Key, and pins HostKey.
func (s *Server) Connection(id string) connection.Connection {
	c, err := connection.Parse(id, s.URI())
	s.check(err)
	return c
}

// URI is that of Connection. Further settings may follow it, each after a &.
func (s *Server) URI() string {
	settings := url.Values{"host_key": {s.HostKey}, "private_key": {s.keyText}}
	return "sftp://" + s.login + "@" + s.listener.Addr().String() + "?" + settings.Encode()
}

// Put stores files, given by their paths below Dir.
func (s *Server) Put(files map[string]string) {
	for name, content := range files {
		path := filepath.Join(s.Dir, name)
		s.check(os.MkdirAll(filepath.Dir(path), 0o777))
		s.check(os.WriteFile(path, []byte(content), 0o666))
	}
}

// Served counts the connections that were let in so far.
func (s *Server) Served() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served
}

// Limit makes the server hang up on a caller while that many others are connected. With -1 it lets none in.
func (s *Server) Limit(connections int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = connections
}

// Disconnect breaks every open connection.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.open {
		_ = conn.CloseRead() // unlike Close, these also end sshd's copy of the socket
		_ = conn.CloseWrite()
	}
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("sftptest: %v", err)
	}
}
