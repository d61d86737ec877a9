// Package gateway is Sluice's front door. It serves the HTTP API and the web UI, hands secrets
// to executors and stores their logs. It never changes a run: it asks the scheduler to, through the inbox.
//
// Each duty is a package under internal. This one only wires them together, and starts them.
package gateway

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/local/home"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/deploy"
	"github.com/sluice-workflows/sluice/services/gateway/internal/httpapi"
	"github.com/sluice-workflows/sluice/services/gateway/internal/retention"
	"github.com/sluice-workflows/sluice/services/gateway/internal/secretstore"
	"github.com/sluice-workflows/sluice/services/gateway/internal/web"
)

// DefaultAddr is where a gateway listens unless SLUICE_HTTP_ADDR is set.
const DefaultAddr = "127.0.0.1:8420"

// Config holds a gateway's settings.
type Config struct {
	service.Config
	DatabaseURL string `env:"SLUICE_DATABASE_URL"`
	SecretKey   string `env:"SLUICE_SECRET_KEY"`
	// SecretStore is a folder of files or a Vault's address, which has connections and variables.
	SecretStore string `env:"SLUICE_SECRETS"`
	// Token is the first admin's bearer token. Without it, one is generated into SLUICE_HOME.
	Token string `env:"SLUICE_TOKEN"`
	// PublicURL is where people reach the gateway. By default it is where it listens.
	PublicURL string `env:"SLUICE_PUBLIC_URL"`
	// TraceURL is the page of a trace in a viewer, with {trace_id} where its id goes.
	TraceURL  string `env:"SLUICE_TRACE_URL"`
	SSO       web.SSO
	Retention retention.Terms

	// The rest is for a process that hosts several services.

	// Listener, if set, is served in place of HTTPAddr.
	Listener net.Listener
	// BuiltIn gives the URIs of connections, by id, that apply where no other has that id.
	BuiltIn map[string]func() (string, error)
	// Only is the one workflow of a `sluice run`. It runs in the private shard, undeployed.
	Only *workflow.Workflow
	// OnlyTasks, if any, are all that its runs carry out.
	OnlyTasks []string
	// Siblings are those that its tasks may start.
	Siblings []*workflow.Workflow
	// Served is the folder of a `sluice up`.
	Served *Folder
	// OneQueue tells that the names of queues are ignored.
	OneQueue bool
	// KeepsAll turns retention off.
	KeepsAll bool
}

// A Folder is one whose workflows a gateway keeps deployed.
type Folder = deploy.Folder

// OpenAPI describes the API.
func OpenAPI() *huma.OpenAPI { return httpapi.OpenAPI() }

// Run serves until ctx ends.
func Run(ctx context.Context, config Config) error { return config.Host(ctx, "gateway", config.run) }

func (c Config) run(ctx context.Context, base service.Base) error {
	keys, err := secret.NewKeyring(c.SecretKey)
	if err != nil {
		return err
	}
	external, err := secretstore.Open(ctx, c.SecretStore, base.Log)
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	if c.Token == "" {
		c.Token, err = generatedToken(base.Log)
		if err != nil {
			return err
		}
	}
	if c.Listener == nil {
		c.Listener, err = service.Listen(ctx, cmp.Or(c.HTTPAddr, DefaultAddr))
		if err != nil {
			return err
		}
	}
	g, err := wire(c, base, db, keys)
	if err != nil {
		return err
	}
	g.secrets.External = external
	g.explainer.SecretStore = external
	return g.serve(ctx)
}

func generatedToken(log *slog.Logger) (string, error) {
	dir, err := home.Find()
	if err != nil {
		return "", err
	}
	token, err := dir.Secret(home.TokenFile)
	if err == nil {
		log.Info("SLUICE_TOKEN is not set, so the API takes a generated token", "file", dir.Path(home.TokenFile))
	}
	return token, err
}

func (c Config) publicURL() string {
	return strings.TrimSuffix(cmp.Or(c.PublicURL, service.URL(c.Listener)), "/")
}

func (g *gateway) serve(ctx context.Context) error {
	// What requests rely on outlives ctx, until the last of them has been answered.
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer stopWork()

	var starting service.Starting
	handler, err := g.handler(&starting, ctx.Done())
	if err != nil {
		return err
	}
	stopServing := service.Serve(g.Listener, handler, g.Log)
	defer stopServing()

	if err := g.prepareDatabase(ctx); err != nil {
		return err
	}
	unpublished := g.secrets.PublishAllLimits(ctx, g.Only == nil)
	if unpublished != nil && !secret.IsStoreDown(unpublished) {
		return unpublished
	}
	if g.SecretStore != "" {
		background.Go(func() { g.secrets.KeepLimitsCurrent(ctx, g.Only == nil, unpublished) })
	}
	if err := g.subscribe(working); err != nil {
		return err
	}
	if g.Served != nil {
		reloader, err := g.deployer.LoadServed(ctx)
		if err != nil {
			return err
		}
		background.Go(func() { reloader.Watch(ctx) })
	}
	background.Go(func() { g.collector.Run(working) })
	if g.Only == nil {
		// A publisher should find the stream once the gateway is ready, but the API works without a broker.
		if g.Bus.Conn.IsConnected() {
			_, _ = g.Bus.DeclareTriggers(ctx)
		}
		background.Go(func() { g.events.Consume(working) })
		background.Go(func() { g.monitor.MeasureQueues(ctx) })
		background.Go(func() { g.files.Measure(ctx) })
		background.Go(func() { g.deployer.KeepAwaitsFresh(ctx) })
	}
	if !g.KeepsAll {
		background.Go(func() { g.sweeper.Run(ctx) })
	}
	starting.Done()
	g.Started(g.Bus, g.Log)
	<-ctx.Done()
	return nil
}

func (g *gateway) prepareDatabase(ctx context.Context) error {
	if err := g.db.MigrateWhenUp(ctx, g.Log); err != nil {
		return err
	}
	if g.Only != nil {
		version, err := g.deployer.SaveVersion(ctx, g.Only)
		if err != nil {
			return err
		}
		g.targets.Pin(g.Only.ID, version)
	}
	return nil
}

func (g *gateway) subscribe(ctx context.Context) error {
	if err := g.watch.Subscribe(); err != nil {
		return err
	}
	if err := service.AnswerDiscovery(g.Bus, g.Log, events.Presence{Service: "gateway", Worker: service.NewInstanceID()}, nil); err != nil {
		return err
	}
	if err := g.files.Subscribe(ctx); err != nil {
		return err
	}
	return g.lookups.Subscribe(ctx)
}
