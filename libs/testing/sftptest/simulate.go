package sftptest

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	library "github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

const password = "correct-horse"

// Simulate starts the server of the pkg/sftp library with these handlers, and returns a connection's URI. It is for what OpenSSH
// cannot show: other servers' habits, and passwords. It asks for the password by a prompt if prompts is set.
func Simulate(t testing.TB, handlers library.Handlers, prompts bool) string {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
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
	if err != nil {
		t.Fatal(err)
	}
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
	return fmt.Sprintf("ssh://me:%s@%s?host_key=%s", password, listener.Addr(), ssh.FingerprintSHA256(signer.PublicKey()))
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
