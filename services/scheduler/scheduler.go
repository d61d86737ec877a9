// Package scheduler is the only writer of run state. One loop takes all that has arrived,
// lets the engine decide, commits the outcome, and only then tells anyone.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/eval"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/scope"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/scheduler/internal/openlineage"
)

// Config holds a scheduler's settings.
type Config struct {
	service.Config
	DatabaseURL string `env:"SLUICE_DATABASE_URL"`
	SecretKey   string `env:"SLUICE_SECRET_KEY"`
	// WorkerTimeout is how long a worker may be silent before its attempts count as lost.
	WorkerTimeout time.Duration `env:"SLUICE_WORKER_TIMEOUT" envDefault:"15s"`
	OpenLineage   openlineage.Config

	// The rest is for a process that hosts several services.

	// Local has the workflows of a `sluice run`: its own, and those that it may start as children.
	Local []*workflow.Workflow
	// OneQueue ignores the names of queues, where no other executor could serve them.
	OneQueue bool
}

// minWorkerTimeout allows for a heartbeat that is lost, and one that is late.
const minWorkerTimeout = 3 * time.Second

type scheduler struct {
	Config
	dependencies
	log       *slog.Logger
	artifacts *artifact.Store
	evaluator *eval.Evaluator
	// lineage is nil unless OpenLineage events are sent.
	lineage *openlineage.Sender
	// queuedInMemory is how many waiting runs each of an engine's queues keeps.
	queuedInMemory int

	lease    store.Lease
	watchdog watchdog
	// share is how many shards the scheduler should hold, as of the lease's last renewal.
	share atomic.Int32
	// lastBrokerReply is when the broker last answered. renewed is when the lease was last renewed,
	// and lastLapse when a renewal last came too late.
	lastBrokerReply, renewed, lastLapse atomic.Pointer[time.Time]
	// inputs carries all that other goroutines have for the loop.
	inputs chan input
	sweeps chan sweep
	// nextInventory has, by queue, when a sweep may next read it whole. It belongs to the sweeps.
	nextInventory map[string]time.Time
	// namedQueues has those that commands have been sent to.
	namedQueues sync.Map
	jobQueuesMu sync.Mutex
	jobQueues   map[string]*jobQueue

	// The rest belongs to the loop.

	shards []*shard
	// balanced is false while the database may name this scheduler for shards that it has dropped.
	balanced                       bool
	lastIteration, nextMaintenance time.Time
	catalog                        *catalog
	eventPositions                 eventPositions
	eventIndexes                   eventIndexes
	nextProgressSave               time.Time
	// lastRequest is at least the number of every inbox row that this scheduler, or a former owner of its shards, has seen.
	lastRequest int64
	// panicked has, by inbox row, why a request is dropped.
	panicked map[uuid.UUID]error
	// brokenRuns has, by run, why it is to fail when it is next started or restored.
	brokenRuns map[runKey]error
}

func newScheduler(config Config, log *slog.Logger, lease store.Lease, o dependencies) *scheduler {
	s := &scheduler{
		Config: config, dependencies: o, log: log, lease: lease, queuedInMemory: queuedInMemory,
		inputs: make(chan input, maxInputs), sweeps: make(chan sweep, 1), jobQueues: map[string]*jobQueue{},
		panicked: map[uuid.UUID]error{}, brokenRuns: map[runKey]error{},
	}
	s.catalog = s.newCatalog()
	s.nextInventory = map[string]time.Time{}
	s.lastBrokerReply.Store(new(o.now()))
	s.renewed.Store(new(o.now()))
	s.lastLapse.Store(new(time.Time))
	return s
}

// Run schedules until ctx ends.
func Run(ctx context.Context, config Config) error {
	if config.WorkerTimeout < minWorkerTimeout {
		return errors.New("SLUICE_WORKER_TIMEOUT must be at least " + minWorkerTimeout.String())
	}
	return config.Host(ctx, "scheduler", config.run)
}

func (c Config) run(ctx context.Context, base service.Base) error {
	log := base.Log
	bus := base.Bus
	artifacts := base.Artifacts
	keys, err := secret.NewKeyring(c.SecretKey)
	if err != nil {
		return err
	}
	db, err := store.Open(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	ask, err := scope.AskGateway(bus)
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	s := newScheduler(c, log, newLease(c.Subjects.Private), dependencies{
		store: queriesOf(db), broker: &natsBroker{bus, log, artifacts, background.Go}, now: time.Now, spawn: background.Go,
	})
	s.artifacts = artifacts
	s.evaluator = &eval.Evaluator{
		Records: timedRecords{s.store}, Artifacts: s.artifacts, Resolver: scope.NewResolver(untilAnswered(ask), s.artifacts),
		Keys: keys, Find: s.findChildTarget, Log: s.log,
	}
	s.lineage, err = openlineage.NewSender(c.OpenLineage, s.lookUpConnection, log)
	if err != nil {
		log.Warn("no OpenLineage events are sent", "error", err) // the variables may be meant for another program
	}
	if _, err := events.Subscribe(bus, events.Updates, "", events.TypeUpdates, log, s.onUpdates); err != nil {
		return err
	}
	return s.serve(ctx, db, bus, &background)
}

// lookUpConnection gives a connection without its secrets.
func (s *scheduler) lookUpConnection(ctx context.Context, id string) (connection.Connection, error) {
	grant := s.evaluator.Keys.Sign(secret.Grant{Project: secret.AnyProject, Connections: []string{id}, Expires: s.now().Add(time.Hour).Unix()})
	found, err := s.evaluator.Resolver.RecentConnection(ctx, grant, id)
	return found.Public(), err
}

func (s *scheduler) serve(ctx context.Context, db *store.Store, bus *events.Bus, background *sync.WaitGroup) (err error) {
	var starting service.Starting
	stopHealth, err := s.ServeHealth(ctx, s.log, db.Check, bus.Check, starting.Check, s.watchdog.Check)
	if err != nil {
		return err
	}
	defer stopHealth()
	if err := db.MigrateWhenUp(ctx, s.log); err != nil {
		return err
	}
	if err := retry.UntilSuccess(ctx, s.log, "declare the task stream", func() error { return s.declare(ctx) }); err != nil {
		return err
	}
	s.pingBroker(ctx)
	if err := retry.UntilSuccess(ctx, s.log, "take a lease", func() error { return s.renew(ctx) }); err != nil {
		return err
	}
	defer s.resign(ctx, db)
	defer background.Wait()
	// However the loop ends, the background must end too, or it would hold the lease for ever.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer s.dropShardsBeyond(0)
	defer func() {
		if fault := recover(); fault != nil {
			s.log.Error("stopping after a panic", "panic", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("a fault in the scheduler: %v", fault)
		}
	}()
	s.spawn(func() { s.renewLeaseLoop(ctx, db) })
	s.spawn(func() { s.cleanUpLoop(ctx, db) })
	s.spawn(func() {
		for service.Tick(ctx, pingInterval) {
			s.pingBroker(ctx)
		}
	})
	s.spawn(func() { s.resendLoop(ctx, bus) })
	if s.lineage != nil {
		s.spawn(func() { s.lineage.Run(ctx) })
	}

	if err := service.AnswerDiscovery(bus, s.log, events.Presence{Service: "scheduler", Worker: s.lease.Owner}, nil); err != nil {
		return err
	}
	s.iterate(ctx, nil)
	starting.Done()
	s.Started(bus, s.log, "scheduler", s.lease.Owner, "shards", len(s.shards))
	s.loop(ctx)
	return nil
}
