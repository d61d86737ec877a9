// Package service is what every Sluice service has in common as a process: settings
// from the environment, logs, traces, signals, and the health and metrics endpoints.
package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
)

// Config holds the settings that every service has.
type Config struct {
	NATSURL      string `env:"SLUICE_NATS_URL"`
	NATSAccess   NATSAccess
	NATSReplicas int    `env:"SLUICE_NATS_REPLICAS"`
	ArtifactsURL string `env:"SLUICE_ARTIFACTS_URL"`
	// HTTPAddr is where the service listens. Without it only the gateway does.
	HTTPAddr string     `env:"SLUICE_HTTP_ADDR"`
	LogLevel slog.Level `env:"SLUICE_LOG_LEVEL" envDefault:"info"`

	// The rest is for a process that hosts several services.

	NATSOptions []nats.Option
	Subjects    events.Subjects
	// Ready, if set, is called once the service has started.
	Ready func()
	// Checks, if set, is shared by the host's services, so that the /readyz of one answers for all.
	Checks *Checks
}

// Started tells the log and the host that the service is up, once a request to it would find its subscriptions.
func (c Config) Started(bus *events.Bus, log *slog.Logger, attrs ...any) {
	bus.AwaitSubscriptions()
	log.Info("started", attrs...)
	if c.Ready != nil {
		c.Ready()
	}
}

// NewInstanceID names one life of a service, since a restarted one holds none of its old claims.
func NewInstanceID() string {
	host, _ := os.Hostname()
	return cmp.Or(host, "sluice") + "-" + strings.ToLower(rand.Text()[:12])
}

// Logger is the log of the service with that name.
func Logger(name string) *slog.Logger { return slog.With("service", name) }

// Main is the whole of a service's main function. The first SIGINT or SIGTERM
// cancels run's context, a second is a SecondSignal, and a third ends the process at once.
func Main[C any](name string, run func(context.Context, C) error) {
	switch strings.Join(os.Args[1:], " ") {
	case "":
	case "version", "--version":
		fmt.Println(name, Version())
		return
	case "ready":
		if err := askReady(os.Getenv("SLUICE_HTTP_ADDR")); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	default:
		fmt.Fprintf(os.Stderr, "usage: %s [version | ready]; it reads SLUICE_* variables (see docs/reference/settings.md)\n", name)
		os.Exit(2)
	}
	if err := serve(name, run); err != nil {
		Logger(name).Error("stopped", "error", err)
		os.Exit(1)
	}
}

func serve[C any](name string, run func(context.Context, C) error) error {
	common, err := env.ParseAs[Config]()
	slog.SetDefault(telemetry.NewLogger(os.Stderr, common.LogLevel))
	if err != nil {
		return err
	}
	config, err := env.ParseAs[C]()
	if err != nil {
		return err
	}
	ctx, stop := NotifyContext(os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(SecondSignal(ctx), stop)
	promauto.NewGauge(prometheus.GaugeOpts{
		Name: "sluice_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"program": name, "version": Version()},
	}).Set(1)
	stopTracing, err := telemetry.StartTracing(ctx, "sluice-"+name)
	if err != nil {
		return err
	}
	defer stopTracing()
	if err := run(ctx, config); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Tick is [retry.Sleep] for what recurs every d. It ends at the next multiple of d in the
// process's life, so that an idle process wakes once for all its periodic work.
func Tick(ctx context.Context, d time.Duration) bool { return retry.Sleep(ctx, d-time.Since(began)%d) }

var began = time.Now()
