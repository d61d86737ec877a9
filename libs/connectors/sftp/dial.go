package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/connectors/sftp/sftpspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
)

// An account is all that it takes to connect. Tasks whose accounts are equal share a session.
type account struct {
	address, login, password string
	sftpspec.Settings
}

func accountOf(c connection.Connection) (account, error) {
	port := cmp.Or(c.Port, sftpspec.Connector.Address.Port)
	a := account{address: net.JoinHostPort(c.Host, strconv.Itoa(port)), login: c.Login, password: c.Password}
	if err := sftpspec.Connector.Read(c, &a.Settings); err != nil {
		return a, err
	}
	switch {
	case c.Host == "" || c.Login == "":
		return a, errors.New("it needs a host and a login, as in " + sftpspec.Connector.Example)
	case a.PrivateKey != "" && a.KeyFile != "":
		return a, errors.New("give private_key or key_file, not both")
	case strings.Trim(c.Schema, "/") != "":
		return a, errors.New("a folder goes in the task's path, and not after the connection's host")
	default:
		return a, nil
	}
}

// errTurnedAway marks a server that took the call and hung up, as one does that allows no more connections.
var errTurnedAway = errors.New("the server hung up; if it allows only so many connections, set max_connections")

// dial connects and signs in. It waits for a server that is full, since another executor may be about to leave it.
func (a account) dial(ctx context.Context) (*session, error) {
	pinned, err := parsePins(a.HostKey)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	methods, err := a.authMethods()
	if err != nil {
		return nil, fault.Permanent(err)
	}
	config := ssh.ClientConfig{User: a.login, Auth: methods, HostKeyCallback: pinned.check, HostKeyAlgorithms: pinned.algorithms()}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(a.ConnTimeout))
	defer cancel()
	var opened *session
	var turnedAway error
	for range (retry.Backoff{First: 100 * time.Millisecond, Max: time.Second, Jitter: true}).Tries(ctx) {
		opened, err = a.findPinnedKey(ctx, config, pinned)
		if !errors.Is(err, errTurnedAway) {
			break
		}
		turnedAway = err
	}
	if err != nil && ctx.Err() != nil {
		return nil, cmp.Or(turnedAway, err)
	}
	return opened, err
}

// findPinnedKey asks for each of the server's keys in turn, since a fingerprint does not tell which is the pinned one.
func (a account) findPinnedKey(ctx context.Context, config ssh.ClientConfig, pinned pins) (*session, error) {
	var firstRefusal error
	for len(config.HostKeyAlgorithms) > 0 {
		opened, err := a.connect(ctx, config)
		if firstRefusal != nil && errors.As(err, new(*ssh.AlgorithmNegotiationError)) {
			break // it has no other key
		}
		refusal, isRefused := errors.AsType[*hostKeyError](err)
		if !isRefused {
			return opened, err
		}
		firstRefusal = cmp.Or(firstRefusal, err)
		if !pinned.mayMatchBesides(refusal.key.Type()) {
			break
		}
		wasPresented := func(algorithm string) bool { return keyTypeOf(algorithm) == refusal.key.Type() }
		config.HostKeyAlgorithms = slices.DeleteFunc(slices.Clone(config.HostKeyAlgorithms), wasPresented)
	}
	return nil, firstRefusal
}

func (a account) connect(ctx context.Context, config ssh.ClientConfig) (*session, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", a.address)
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return nil, err // waiting will not mend a misspelt host
	}
	if err != nil {
		return nil, fault.Unreachable(err)
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer keep()
	secured, channels, requests, err := ssh.NewClientConn(conn, a.address, &config)
	if err != nil {
		return nil, a.explainHandshake(ctx, err)
	}
	opened, err := startSession(ssh.NewClient(secured, channels, requests), time.Duration(a.Timeout))
	if err != nil {
		_ = conn.Close() // the error says what went wrong
		return nil, fmt.Errorf("%s signed in, but the server would not start SFTP: %w", a.login, err)
	}
	return opened, nil
}

func (a account) explainHandshake(ctx context.Context, err error) error {
	refusal, isRefused := errors.AsType[*hostKeyError](err)
	switch {
	case isRefused:
		return refusal
	case errors.As(err, new(*ssh.AlgorithmNegotiationError)):
		return fault.Permanent(err)
	case ctx.Err() != nil:
		return fault.Unreachable(fmt.Errorf("%s did not answer as an SSH server in time", a.address))
	case isHangUp(err), strings.Contains(err.Error(), "ssh: disconnect, reason 12"): // too many connections
		return fault.Unreachable(fmt.Errorf("%w (%v)", errTurnedAway, err)) //nolint:errorlint // its EOF must not pass for a file's end
	case strings.Contains(err.Error(), "unable to authenticate"): // the library has no type for it
		return fault.Permanent(fmt.Errorf("the server refused the login %s; check its password or key (%w)", a.login, err))
	default:
		return err
	}
}
