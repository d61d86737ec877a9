package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A fault brings something about, and returns once that has been mended. pick chooses among replicas and ways.
type fault struct {
	name string
	// weight is how often it comes, beside the others.
	weight int
	inject func(ctx context.Context, pick int) error
	// small ones come at the same time as the others, which come one after another.
	small bool
	pick  int
}

type injector struct {
	*load
	small, large []fault
	total        int
	full         bool
	// pauses has, for each large fault, the time from its mending until a run ended.
	pauses []time.Duration
	// bystanders has how long a run on another connection took, each time that a target was silent.
	bystanders []time.Duration
	// largeDone paces the small faults and the load.
	largeDone atomic.Int32

	mu        sync.Mutex
	counts    map[string]int
	takeovers map[string][]time.Duration
}

func newInjector(l *load, count int, only *regexp.Regexp, seed uint64) *injector {
	s := &injector{load: l, full: count > 0, counts: map[string]int{}, takeovers: map[string][]time.Duration{}}
	random := rand.New(rand.NewPCG(seed, 0))
	kinds := slices.DeleteFunc(s.kinds(), func(f fault) bool { return !only.MatchString(f.name) })
	all := slices.Clone(kinds)
	var weighted []fault
	for _, kind := range kinds {
		weighted = append(weighted, slices.Repeat([]fault{kind}, kind.weight)...)
	}
	for len(all) < count && len(weighted) > 0 {
		all = append(all, weighted[random.IntN(len(weighted))])
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for _, f := range all {
		f.pick = random.IntN(6)
		if f.small {
			s.small = append(s.small, f)
		} else {
			s.large = append(s.large, f)
		}
	}
	s.total = len(all)
	return s
}

func (s *injector) kinds() []fault {
	kinds := []fault{
		s.ofScheduler("scheduler killed", func(_ context.Context, p *process, _ int) func() error {
			p.kill()
			return p.start
		}),
		s.ofScheduler("scheduler frozen past its lease", func(_ context.Context, p *process, _ int) func() error {
			p.signal(syscall.SIGSTOP)
			return func() error {
				p.signal(syscall.SIGCONT)
				return nil
			}
		}),
		s.ofScheduler("scheduler partitioned", func(_ context.Context, p *process, pick int) func() error {
			mend := p.link.cut(pick%3 == 0)
			return func() error {
				mend()
				return nil
			}
		}),
		s.ofScheduler("scheduler restarted by SIGTERM", func(ctx context.Context, p *process, _ int) func() error {
			err := p.terminate(ctx)
			return func() error { return errors.Join(err, p.start()) }
		}),
		{name: "executor or gateway restarted by SIGTERM", weight: 4, small: true, inject: s.restartService},
		{name: "script-runner restarted by SIGTERM during a long command", weight: 1, small: true, inject: s.restartDuringACommand},
		{name: "Postgres's disk full", weight: 1, inject: s.fillPostgresDisk},
		{name: "NATS node's disk full", weight: 1, inject: s.fillNodeDisk},
		{name: "target database silent", weight: 1, inject: s.silenceTarget},
		{name: "NATS node lost", weight: 3, inject: s.loseNode},
		{name: "all streams wiped", weight: 2, inject: s.wipe},
		{name: "Postgres crashed and restarted", weight: 2, inject: func(ctx context.Context, _ int) error { return s.crashPostgres(ctx) }},
		{name: "poison messages", weight: 3, small: true, inject: s.poison},
		{name: "executor or gateway partitioned", weight: 4, small: true, inject: func(_ context.Context, pick int) error {
			victims := slices.Concat(s.services["sql-executor"], s.services["gateway"], s.services["script-runner"], s.services["tm1-slicer"])
			defer victims[pick].link.cut(pick%2 == 0)()
			time.Sleep(time.Second + rand.N(5*time.Second))
			return nil
		}},
	}
	for _, name := range slices.Sorted(maps.Keys(replicas)) {
		if name != "scheduler" {
			kinds = append(kinds, fault{name: name + " killed", weight: 2 * replicas[name], small: true, inject: func(_ context.Context, pick int) error {
				p := s.services[name][pick%replicas[name]]
				p.kill()
				return p.start()
			}})
		}
	}
	return kinds
}

func (s *injector) progress() float64 {
	if len(s.large) == 0 {
		return 1
	}
	return float64(s.largeDone.Load()) / float64(len(s.large))
}

func (s *injector) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	inject := func(f fault) error {
		s.printf("%s", f.name)
		s.mu.Lock()
		s.counts[f.name]++
		s.mu.Unlock()
		return f.inject(ctx, f.pick)
	}
	group.Go(func() error {
		for _, f := range s.large {
			if err := errors.Join(inject(f), s.awaitWork(ctx)); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			s.largeDone.Add(1)
		}
		return nil
	})
	group.Go(func() error {
		for i, f := range s.small {
			for s.progress() < float64(i)/float64(len(s.small)+2) && ctx.Err() == nil {
				time.Sleep(50 * time.Millisecond)
			}
			time.Sleep(rand.N(time.Second))
			if err := errors.Join(context.Cause(ctx), inject(f)); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// awaitWork has the next fault meet a system that is at work again. The short form has no time for that.
func (s *injector) awaitWork(ctx context.Context) error {
	if !s.full {
		return nil
	}
	start := time.Now()
	before, err := s.awaitMore(ctx, -1)
	if err == nil {
		_, err = s.awaitMore(ctx, before)
	}
	s.pauses = append(s.pauses, time.Since(start))
	return err
}

// ofScheduler times the takeover: from the fault until the other scheduler has made a commit in every shard.
func (s *injector) ofScheduler(name string, inject func(ctx context.Context, p *process, pick int) (mend func() error)) fault {
	return fault{name: name, weight: 3, inject: func(ctx context.Context, pick int) (err error) {
		victim := s.services["scheduler"][pick%2]
		other := s.services["scheduler"][1-pick%2]
		if err := errors.Join(victim.awaitShards(ctx, store.SharedShards/2), other.awaitShards(ctx, store.SharedShards/2)); err != nil {
			return err
		}
		start := time.Now()
		mend := inject(ctx, victim, pick)
		defer func() { err = errors.Join(err, mend()) }()
		if err := errors.Join(other.awaitShards(ctx, store.SharedShards), s.awaitIterations(ctx)); err != nil {
			return err
		}
		s.takeovers[name] = append(s.takeovers[name], time.Since(start))
		return nil
	}}
}

// awaitIterations asks each shard to cancel a run that does not exist, and waits until all have read that.
func (s *injector) awaitIterations(ctx context.Context) error {
	db, err := store.Open(ctx, s.postgres.StateURL())
	if err != nil {
		return err
	}
	defer db.Close()
	requests := make([]record.Request, store.SharedShards)
	for shard := range requests {
		requests[shard] = record.Request{Verb: record.Cancel, To: record.RunRef{Shard: int32(shard)}}
	}
	ids, _, err := db.Inbox.Send(ctx, requests...)
	if err != nil {
		return err
	}
	_ = s.conn.Publish(events.Subjects{}.Inbox(0), []byte(`{"specversion":"1.0","type":"`+events.TypeWake+`","source":"drill","id":"1","data":{}}`))
	return await(ctx, "every shard has read its inbox", func(ctx context.Context) error {
		if unread, err := db.Inbox.AnyPending(ctx, ids); err != nil || !unread {
			return err
		}
		return errNotYet
	})
}

func (s *injector) loseNode(_ context.Context, pick int) error {
	node := s.nodes[pick%len(s.nodes)]
	node.kill()
	time.Sleep(2 * time.Second)
	return node.start()
}

// wipe deletes the streams from under their readers, or replaces the whole cluster with an empty one.
func (s *injector) wipe(ctx context.Context, pick int) error {
	return s.withTriggersStored(ctx, func() (err error) {
		if pick%2 == 0 {
			for _, name := range []string{"SLUICE_TASKS", "SLUICE_LOGS", "SLUICE_TRIGGERS"} {
				err = errors.Join(err, await(ctx, name+" is deleted", func(ctx context.Context) error {
					if err := s.streams.DeleteStream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
						return err
					}
					return nil
				}))
			}
			return err
		}
		for _, node := range s.nodes {
			node.kill()
		}
		for _, node := range s.nodes {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, node.name)), node.start())
		}
		return err
	})
}

// poison sends what cannot be handled to every subject that this drill's services read.
func (s *injector) poison(ctx context.Context, _ int) error {
	event := func(eventType, data string) string {
		return `{"specversion":"1.0","type":"` + eventType + `","source":"drill","id":"poison","data":` + data + `}`
	}
	var subjects events.Subjects
	for subject, eventType := range map[string]string{
		subjects.Tasks("sql-executor"): events.CommandType(1), subjects.Logs(): events.TypeLog, subjects.Reports(0): events.TypeReport,
		subjects.Inbox(1): events.TypeWake, subjects.Lookups(): events.TypeLookup, events.Updates: events.TypeUpdates,
	} {
		for _, text := range []string{
			"", "{}", "\x00\xff", event("unknown", "1"), event(eventType, "null"), event(eventType, "[]"),
			event(eventType, `{"shard": 99, "chunks": [{"seq": 99999999999, "item": 99999999999}], "item": 99999999999, "task": "`+strings.Repeat("\\u0000", 10)+`", "results": [{}], "holding": [{}]}`),
		} {
			_ = s.conn.Publish(subject, []byte(text)) // the broker may be away just now
		}
	}
	return await(ctx, "a poison trigger is published", func(ctx context.Context) error {
		if !s.publishing.TryRLock() {
			return errNotYet
		}
		defer s.publishing.RUnlock()
		_, err := s.streams.Publish(ctx, "sluice.trigger.drill", fmt.Appendf(nil, "\x00\xff is no event, %d", s.poisons.Load()))
		if err == nil {
			s.poisons.Add(1)
		}
		return err
	})
}

func (s *injector) report() (err error) {
	for _, name := range slices.Sorted(maps.Keys(s.counts)) {
		line := fmt.Sprintf("%4d × %s", s.counts[name], name)
		if times := slices.Sorted(slices.Values(s.takeovers[name])); len(times) > 0 {
			longest := times[len(times)-1]
			line += fmt.Sprintf("; the takeover took %.1f s at the median, and %.1f s at most", times[len(times)/2].Seconds(), longest.Seconds())
			if s.full && longest > maxTakeover {
				err = errors.Join(err, fmt.Errorf("%s: a takeover took over %s", name, maxTakeover))
			}
		}
		fmt.Println(line)
	}
	if len(s.bystanders) > 0 {
		fmt.Printf("While a target was silent, a run on another connection took %.1f s at most\n", slices.Max(s.bystanders).Seconds())
	}
	slices.Sort(s.pauses)
	if len(s.pauses) > 0 {
		fmt.Printf("After a fault of a scheduler, NATS or a database, the next run ended within %.1f s at the median, and %.1f s at most\n",
			s.pauses[len(s.pauses)/2].Seconds(), s.pauses[len(s.pauses)-1].Seconds())
	}
	return err
}
