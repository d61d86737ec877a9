package events

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	neturl "net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// An outage remembers why the broker cannot be used. The library tells a callback, and
// gives everyone else an error about its buffer.
type outage struct {
	address string
	log     *slog.Logger

	mu    sync.Mutex
	cause string
}

// newOutage keeps the hosts of url, a list, and none of its logins or tokens.
func newOutage(url string, log *slog.Logger) *outage {
	servers := strings.Split(url, ",")
	for i, server := range servers {
		server = server[strings.LastIndex(server, "@")+1:]
		if _, host, found := strings.Cut(server, "://"); found {
			server = host
		}
		servers[i] = strings.TrimSpace(server)
	}
	return &outage{address: strings.Join(servers, ", "), log: log}
}

// failed notes an attempt to connect, and logs its cause if that has changed.
func (o *outage) failed(_ *nats.Conn, err error) {
	cause := plainCause(err)
	former := o.set(cause)
	if former != cause {
		o.log.Warn("not connected; still trying", "error", o.err())
	}
}

func (o *outage) set(cause string) (before string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before = o.cause
	o.cause = cause
	return before
}

// err is nil until an attempt to connect has failed.
func (o *outage) err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cause == "" {
		return nil
	}
	return o.because(o.cause)
}

func (o *outage) because(cause string) error {
	if o.address == "" {
		return errors.New("cannot use the embedded NATS server: " + cause)
	}
	return fmt.Errorf("cannot use NATS at %s (SLUICE_NATS_URL): %s", o.address, cause)
}

func plainCause(err error) string {
	unknown, isLookup := errors.AsType[*net.DNSError](err)
	switch text := strings.TrimPrefix(err.Error(), "nats: "); {
	case errors.Is(err, nats.ErrNoServers) || errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.Is(err, nats.ErrAuthorization) || strings.EqualFold(text, nats.AUTHORIZATION_ERR):
		return "the login was refused"
	case isLookup:
		return "cannot look up the host: " + unknown.Err
	case os.IsTimeout(err):
		return "it does not answer"
	default:
		return text
	}
}

// withCause replaces an error that only comes of having no connection with the reason for that.
func (b *Bus) withCause(err error) error {
	if errors.Is(err, nats.ErrReconnectBufExceeded) || errors.Is(err, nats.ErrHeadersNotSupported) && !b.Conn.IsConnected() {
		return b.disconnected()
	}
	return err
}

func (b *Bus) disconnected() error {
	if err := b.outage.err(); err != nil {
		return err
	}
	return b.outage.because("not connected")
}

// Reach tries once to use the broker at url, for a program that should not wait for one.
func Reach(ctx context.Context, url string, options ...nats.Option) error {
	outage := newOutage(url, nil)
	conn, err := nats.Connect(url, append(options, nats.Name("sluice"), nats.CustomInboxPrefix(inbox("gateway")), nats.NoReconnect())...)
	if _, malformed := errors.AsType[*neturl.Error](err); malformed {
		return errUnusableURL
	} else if err != nil {
		return outage.because(plainCause(err))
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	streams, err := jetstream.New(conn)
	if err == nil {
		_, err = streams.AccountInfo(ctx)
	}
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return outage.because("JetStream is not enabled; start the server with -js")
	}
	return nil
}

// errUnusableURL stands for the library's message, which may quote the URL, and with it a password.
var errUnusableURL = errors.New("SLUICE_NATS_URL is not a usable NATS URL")
