// Package gateway is Sluice's front door. It serves the HTTP API and the web UI, hands secrets
// to executors and stores their logs. It never changes a run: it asks the scheduler to, through the inbox.
package gateway

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"strings"
	"sync"

	"github.com/sluice-workflows/sluice/libs/base/batch"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/local/home"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/eval"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/scope"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
	"github.com/sluice-workflows/sluice/services/gateway/internal/retention"
	"github.com/sluice-workflows/sluice/services/gateway/internal/vault"
	"github.com/sluice-workflows/sluice/services/gateway/internal/web"
)

// DefaultAddr is where a gateway listens unless SLUICE_HTTP_ADDR is set.
const DefaultAddr = "127.0.0.1:8420"

// Config holds a gateway's settings.
type Config struct {
	service.Config
	DatabaseURL string `env:"SLUICE_DATABASE_URL"`
	SecretKey   string `env:"SLUICE_SECRET_KEY"`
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
	// Served is the folder of a `sluice up`.
	Served *workflow.Project
	// OneQueue tells that the names of queues are ignored.
	OneQueue bool
	// KeepsAll turns retention off.
	KeepsAll bool
}

type gateway struct {
	Config
	log       *slog.Logger
	store     *store.Store
	bus       *events.Bus
	artifacts *artifact.Store
	keys      *secret.Keyring
	mailbox   *secret.Mailbox
	doer      *eval.Doer
	vault     *vault.Vault
	keeper    *access.Keeper

	// stopping is closed when replies that wait for a run must stop waiting.
	stopping    <-chan struct{}
	submissions batch.Convoy[struct{}, *submission, store.Wakes]
	watchers    watchers
	roster      roster
	outage      outage
	// current maps a workflow's id to the version that was deployed when it was last asked for.
	current sync.Map
	// forecasts maps a workflow's id to its latest forecast.
	forecasts sync.Map
}

// Run serves until ctx ends.
func Run(ctx context.Context, config Config) error { return config.Host(ctx, "gateway", config.run) }

func (c Config) run(ctx context.Context, base service.Base) (err error) {
	g := &gateway{Config: c, log: base.Log, bus: base.Bus, artifacts: base.Artifacts, stopping: ctx.Done()}
	g.submissions.Trip = g.submitAll
	g.submissions.Seats = maxSubmissions
	g.keys, err = secret.NewKeyring(c.SecretKey)
	if err != nil {
		return err
	}
	g.mailbox, err = secret.NewMailbox()
	if err != nil {
		return err
	}
	g.store, err = store.Open(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer g.store.Close()
	g.vault = &vault.Vault{Store: g.store, Keys: g.keys, BuiltIn: g.BuiltIn, Announce: g.bus.PostNews, Log: g.log}
	g.doer = &eval.Doer{Artifacts: g.artifacts, Resolver: scope.NewResolver(g.lookUp, g.artifacts), Keys: g.keys}
	if err := g.ensureToken(); err != nil {
		return err
	}
	g.keeper = access.NewKeeper(g.store, g.Token, g.PublicURL)
	if g.Listener == nil {
		g.Listener, err = service.Listen(ctx, cmp.Or(c.HTTPAddr, DefaultAddr))
		if err != nil {
			return err
		}
	}
	return g.serve(ctx)
}

func (g *gateway) ensureToken() error {
	if g.Token != "" {
		return nil
	}
	dir, err := home.Find()
	if err != nil {
		return err
	}
	g.Token, err = dir.Secret(home.TokenFile)
	if err == nil {
		g.log.Info("SLUICE_TOKEN is not set, so the API takes a generated token", "file", dir.Path(home.TokenFile))
	}
	return err
}

func (g *gateway) publicURL() string {
	return strings.TrimSuffix(cmp.Or(g.PublicURL, service.URL(g.Listener)), "/")
}

func (g *gateway) serve(ctx context.Context) error {
	// What requests rely on outlives ctx, until the last of them has been answered.
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer stopWork()

	var starting service.Starting
	mux := service.NewMux(g.store.Check, g.bus.Check, starting.Check, g.Checks.Check)
	routes := g.routes()
	pages, err := g.pages(routes)
	if err != nil {
		return err
	}
	mux.Handle(api.Prefix+"/", whenStarted(starting.Check, g.identify(routes)))
	mux.Handle("/", whenStarted(starting.Check, pages))
	defer service.Serve(g.Listener, mux, g.log)()

	if err := g.store.MigrateWhenUp(ctx, g.log); err != nil {
		return err
	}
	if g.Only != nil {
		if _, problems, err := g.store.CheckNeeds(ctx, []*workflow.Workflow{g.Only}); err != nil {
			return err
		} else if len(problems) > 0 {
			return problems
		}
		version, err := g.store.SaveVersion(ctx, g.Only)
		if err != nil {
			return err
		}
		g.current.Store(g.Only.ID, version)
	}
	if err := g.vault.ShareAllLimits(ctx, g.Only == nil); err != nil {
		return err
	}
	if err := g.subscribe(working); err != nil {
		return err
	}
	background.Go(func() { g.drain(working, "log", logsLinger, g.bus.DeclareLogs, g.storeLogs) })
	if g.Only == nil {
		// A publisher should find the stream once the gateway is ready, but the API works without a broker.
		if g.bus.Conn.IsConnected() {
			_, _ = g.bus.DeclareTriggers(ctx)
		}
		background.Go(func() { g.drain(working, "trigger", 0, g.bus.DeclareTriggers, g.storeTriggers) })
		background.Go(func() { g.measureQueues(ctx) })
		background.Go(func() { g.keepAwaitsFresh(ctx) })
	}
	if !g.KeepsAll {
		sweeper := &retention.Sweeper{Terms: g.Retention, Store: g.store, Artifacts: g.artifacts, Log: g.log}
		background.Go(func() { sweeper.Run(ctx) })
	}
	starting.Done()
	g.Started(g.log)
	<-ctx.Done()
	return nil
}

func (g *gateway) subscribe(ctx context.Context) error {
	for _, subject := range events.RunEnds {
		if _, err := g.bus.Conn.Subscribe(subject, g.watchers.notice); err != nil {
			return err
		}
	}
	if err := service.AnswerRoll(g.bus, g.log, events.Presence{Service: "gateway", Worker: service.NewInstanceID()}, nil); err != nil {
		return err
	}
	_, err := events.Subscribe(g.bus, g.bus.Lookups(), "gateway", events.TypeLookup, g.log, func(lookup *events.Lookup, replyTo string) {
		go g.answer(ctx, lookup, replyTo)
	})
	return err
}
