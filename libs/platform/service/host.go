package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// A Base is what every service works with.
type Base struct {
	Log       *slog.Logger
	Bus       *events.Bus
	Artifacts *artifact.Store
}

var errClosedByBroker = errors.New("NATS has closed the connection for good")

// Host opens a service's Base, and closes it when serve has returned. The client of NATS never reconnects after
// a protocol error, so that ends serve's context and is Host's error, for whatever started the service to restart it.
func (c Config) Host(ctx context.Context, name string, serve func(context.Context, Base) error) (err error) {
	base := Base{Log: Logger(name)}
	base.Artifacts, err = artifact.Open(c.ArtifactsURL)
	if err != nil {
		return err
	}
	defer base.Artifacts.Close()
	base.Bus, err = c.Connect(name, base.Log)
	if err != nil {
		return err
	}
	defer base.Bus.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	base.Bus.Conn.SetClosedHandler(func(conn *nats.Conn) { stop(fmt.Errorf("%w: %w", errClosedByBroker, conn.LastError())) })
	err = serve(ctx, base)
	if errors.Is(context.Cause(ctx), errClosedByBroker) {
		return context.Cause(ctx)
	}
	return err
}
