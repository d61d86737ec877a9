package service

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// NATSAccess is how to sign in to the broker, besides what its URL says.
type NATSAccess struct {
	// Password signs in as the user that has the service's name.
	Password        string `env:"SLUICE_NATS_PASSWORD"`
	CredentialsFile string `env:"SLUICE_NATS_CREDENTIALS_FILE"`
	// CAFile replaces the system's roots, and demands TLS.
	CAFile   string `env:"SLUICE_NATS_CA_FILE"`
	CertFile string `env:"SLUICE_NATS_CERT_FILE"`
	KeyFile  string `env:"SLUICE_NATS_KEY_FILE"`
}

// Options tries each file now, so that a wrong one is reported under its variable's name.
func (a NATSAccess) Options(service string) (options []nats.Option, err error) {
	add := func(variable, value string, option nats.Option) {
		if value == "" {
			return
		}
		options = append(options, option)
		if problem := option(&nats.Options{}); problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", variable, problem))
		}
	}
	add("SLUICE_NATS_PASSWORD", a.Password, nats.UserInfo(service, a.Password))
	add("SLUICE_NATS_CREDENTIALS_FILE", a.CredentialsFile, nats.UserCredentials(a.CredentialsFile))
	add("SLUICE_NATS_CA_FILE", a.CAFile, nats.RootCAs(a.CAFile))
	add("SLUICE_NATS_CERT_FILE and SLUICE_NATS_KEY_FILE", a.CertFile+a.KeyFile, nats.ClientCert(a.CertFile, a.KeyFile))
	return options, err
}

// Connect opens the service's bus.
func (c Config) Connect(name string, log *slog.Logger) (*events.Bus, error) {
	if c.NATSURL == "" && c.NATSOptions == nil {
		return nil, errors.New("set SLUICE_NATS_URL, such as nats://user:password@localhost:4222")
	}
	if c.NATSReplicas < 0 || c.NATSReplicas > 5 {
		return nil, errors.New("SLUICE_NATS_REPLICAS must be from 1 to 5")
	}
	options := c.NATSOptions
	if options == nil {
		var err error
		options, err = c.NATSAccess.Options(name)
		if err != nil {
			return nil, err
		}
	}
	bus, err := events.Connect(name, c.NATSURL, c.Subjects, log, options...)
	if err == nil {
		bus.Replicas = c.NATSReplicas
	}
	return bus, err
}
