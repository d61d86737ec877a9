package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// These apply unless the connection has a `timeout`.
const (
	// connectTimeout is short, so that an attempt on a dead server soon frees its slot.
	connectTimeout = 10 * time.Second
	silenceTimeout = 30 * time.Second
)

// A security is how the connection to a server is protected.
type security int

const (
	startTLS security = iota
	implicitTLS
	plainText
)

var usualPorts = map[security]int{startTLS: 587, implicitTLS: 465, plainText: 25}

// A Server is an smtp connection, read and checked.
type Server struct {
	address         string
	security        security
	tls             *tls.Config
	login, password string
	// localName is what the notifier calls itself in EHLO, if the connection says.
	localName string
	// from is nil if the connection names no sender.
	from                           *mail.Address
	connectTimeout, silenceTimeout time.Duration
}

// connectionTypes are those that mail can use. Airflow's core mailer gives its connection the type email.
var connectionTypes = []string{"smtp", "smtps", "email"}

// Lookup fetches a connection. A fault in its settings is a permanent error.
func Lookup(ctx context.Context, attempt *worker.Attempt, id string) (*Server, error) {
	c, err := attempt.Connection(ctx, id)
	if err != nil {
		return nil, err
	}
	server, err := configure(c)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("connection %q: %w", id, err))
	}
	return server, nil
}

func configure(c connection.Connection) (_ *Server, err error) {
	if !slices.Contains(connectionTypes, c.Type) {
		return nil, fmt.Errorf("it is of type %q, and mail needs one of type smtp", c.Type)
	}
	if c.Host == "" {
		return nil, errors.New("it has no host")
	}
	s := &Server{
		login: c.Login, password: c.Password, localName: c.Extra["local_hostname"],
		connectTimeout: connectTimeout, silenceTimeout: silenceTimeout,
	}
	s.security, err = securityOf(c)
	if err != nil {
		return nil, err
	}
	s.address = net.JoinHostPort(c.Host, strconv.Itoa(cmp.Or(c.Port, usualPorts[s.security])))
	s.tls, err = trust(c)
	if err != nil {
		return nil, err
	}
	if timeout := c.Extra["timeout"]; timeout != "" {
		s.silenceTimeout, err = schedule.ParseDuration(timeout)
		if err != nil || s.silenceTimeout <= 0 {
			return nil, fmt.Errorf("timeout: %q is not a time such as 30 or 2m", timeout)
		}
		s.connectTimeout = s.silenceTimeout
	}
	if from := c.Extra["from_email"]; from != "" {
		s.from, err = one(tasks.ParseAddresses(from))
		if err != nil {
			return nil, fmt.Errorf("from_email: %w", err)
		}
	} else if strings.Contains(c.Login, "@") {
		s.from, _ = one(tasks.ParseAddresses(c.Login))
	}
	return s, nil
}

func one(addresses []*mail.Address, err error) (*mail.Address, error) {
	if err != nil {
		return nil, err
	}
	if len(addresses) != 1 {
		return nil, fmt.Errorf("a mail has one sender, not %d", len(addresses))
	}
	return addresses[0], nil
}

// securityOf follows Airflow, in which disable_ssl is about TLS from the first byte and
// disable_tls is about STARTTLS. Only the port decides where disable_ssl is left out.
func securityOf(c connection.Connection) (security, error) {
	noImplicit, err := flag(c, "disable_ssl", c.Port != usualPorts[implicitTLS])
	if err != nil {
		return 0, err
	}
	noStart, err := flag(c, "disable_tls", false)
	switch {
	case c.Type == "smtps" || !noImplicit:
		return implicitTLS, err
	case noStart:
		return plainText, err
	default:
		return startTLS, err
	}
}

func flag(c connection.Connection, name string, fallback bool) (bool, error) {
	if c.Extra[name] == "" {
		return fallback, nil
	}
	set, err := strconv.ParseBool(c.Extra[name])
	if err != nil {
		return false, fmt.Errorf("%s: %q is neither true nor false", name, c.Extra[name])
	}
	return set, nil
}

// trust says whose certificates to accept: the system's authorities, or else only the one named.
func trust(c connection.Connection) (_ *tls.Config, err error) {
	config := &tls.Config{ServerName: c.Host, MinVersion: tls.VersionTLS12}
	switch mode := c.Extra["ssl_context"]; mode {
	case "", "default":
	case "none":
		config.InsecureSkipVerify = true
	default:
		return nil, fmt.Errorf("ssl_context: %q is neither default nor none", mode)
	}
	setting, pem := "ca_cert", []byte(c.Extra["ca_cert"])
	if file := c.Extra["ca_file"]; file != "" {
		setting = "ca_file"
		pem, err = os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
	} else if len(pem) == 0 {
		return config, nil
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s: it holds no certificate in PEM form", setting)
	}
	return config, nil
}
