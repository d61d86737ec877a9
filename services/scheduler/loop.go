package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const (
	// maxInputs bounds one turn, and with it one transaction.
	maxInputs = 1024
	// choreInterval paces what no message prompts: checking fences, and making up for lost messages.
	choreInterval = time.Second
	// hurriedInterval replaces it while the scheduler is short of shards.
	hurriedInterval = 100 * time.Millisecond
)

// An input is something that happened to a shard. apply runs on the loop, unless the
// shard has been forgotten meanwhile: whoever restores it will ask again.
type input struct {
	// shard is nil for news, which is for all.
	shard *shard
	// early marks a wake-up, which only says what to read. The rest is applied after the inbox.
	early bool
	apply func(*turn)
}

// A turn is one pass of the loop.
type turn struct {
	now time.Time
	// woken lists inbox rows to read. With wholeInbox, all are.
	woken      []uuid.UUID
	wholeInbox bool
	// news asks for the catalog and the events to be looked at in any case.
	news bool
	// hear and feed tell that waiting tasks, or workflows, may have events to look at.
	hear, feed bool
	// more asks for chores in the next turn, as when some of the inbox is left.
	more       bool
	ticksTaken map[store.Tick]bool
	batch      store.Batch
	verdicts   []verdict
}

type verdict struct {
	events.Verdict
	replyTo string
}

// post hands an input to the loop, and waits while that is behind.
func (s *scheduler) post(sh *shard, apply func(*turn)) { s.send(input{shard: sh, apply: apply}) }

func (s *scheduler) send(in input) {
	select {
	case s.inputs <- in:
	case <-in.shard.ctx.Done():
	}
}

func (t *turn) apply(inputs []input, early bool) {
	for _, in := range inputs {
		if in.early == early && (in.shard == nil || in.shard.ctx.Err() == nil) {
			in.apply(t)
			if !early {
				in.shard.touched = true
			}
		}
	}
}

// hint asks something of the next turn, unless the loop is behind.
func (s *scheduler) hint(apply func(*turn)) {
	select {
	case s.inputs <- input{early: true, apply: apply}:
	default:
	}
}

func (s *scheduler) loop(ctx context.Context) {
	alarm := time.NewTimer(0)
	var inputs []input
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-s.inputs:
			inputs = append(inputs, first)
		case <-alarm.C:
		}
		for n := len(s.inputs); n > 0; n-- {
			inputs = append(inputs, <-s.inputs)
		}
		alarm.Reset(s.pass(ctx, inputs))
		clear(inputs)
		inputs = inputs[:0]
	}
}

// pass takes a turn, and returns how long the loop may then wait for inputs.
func (s *scheduler) pass(ctx context.Context, inputs []input) time.Duration {
	held, doChores := len(s.shards), !s.now().Before(s.nextChores)
	more := s.step(ctx, inputs, doChores)
	now := s.now()
	switch {
	case more:
		s.nextChores = now
	case len(s.shards) < held || doChores && len(s.shards) < int(s.share.Load()):
		s.nextChores = now.Add(hurriedInterval)
	case doChores:
		s.nextChores = now.Add(choreInterval)
	}
	return s.nextTurn(now).Sub(now)
}

// step takes one turn, and reports whether it left chores to do at once. After a failure
// it is unknown what the database has, so all memory is dropped, to be restored from there.
func (s *scheduler) step(ctx context.Context, inputs []input, doChores bool) (more bool) {
	// A turn that has begun is finished, so that stopping loses no confirmation.
	work, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.watchdog.beginTurn(s.now()))
	defer cancel()
	t := &turn{now: s.now().Truncate(time.Microsecond), wholeInbox: doChores}
	s.forgiveIfDeaf(t.now)
	err := s.decideSafely(work, t, inputs, doChores)
	var failure error
	if err != nil {
		if len(s.shards) > 0 {
			s.log.Warn("reloading from Postgres", "error", err)
		}
		if !errors.Is(err, store.ErrFenced) {
			failedTurns.Inc()
			failure = err
		}
		s.forgetAllBut(0)
	}
	s.watchdog.endTurn(s.now(), failure)
	return t.more && err == nil
}

func (s *scheduler) decideAndCommit(ctx context.Context, t *turn, inputs []input, doChores bool) (err error) {
	if doChores {
		if err := s.acquire(ctx, t); err != nil {
			return err
		}
	}
	if err := s.tendShelves(ctx, t, doChores); err != nil {
		return err
	}
	t.apply(inputs, true)
	if err := s.readNews(ctx, t); err != nil {
		return err
	}
	t.apply(inputs, false)
	if err := s.fireTicks(ctx, t); err != nil {
		return err
	}
	s.spreadEvents(t)
	var wakes store.Wakes
	effects := s.decide(t, doChores)
	if len(effects) > 0 {
		wakes, err = s.commit(ctx, &t.batch)
		if err != nil {
			return err
		}
	}
	s.publish(ctx, t, effects, wakes)
	if doChores {
		s.requestSweep(t.now)
		return s.release(ctx)
	}
	return nil
}

// A decision is what one shard's engine has come to in a turn.
type decision struct {
	engine.Effects
	shard *shard
}

// decide takes the effects of each shard that has any, or of all, and adds their rows to the batch.
func (s *scheduler) decide(t *turn, all bool) (effects []decision) {
	unfinished := 0
	for _, sh := range s.shards {
		if due, ok := sh.engine.NextTick(); ok && !due.After(t.now) {
			sh.engine.Tick(t.now)
			sh.touched = true
		}
		if sh.touched || all {
			taken := sh.engine.Take()
			effects = append(effects, decision{taken, sh})
			sh.touched = false
			t.batch.Fences = append(t.batch.Fences, sh.Fence)
			t.batch.Add(&taken.Writes)
			s.keep(t, taken.Changes)
		}
		unfinished += sh.engine.Runs()
	}
	unfinishedRuns.Set(float64(unfinished))
	return effects
}

func (s *scheduler) commit(ctx context.Context, batch *store.Batch) (store.Wakes, error) {
	start := time.Now()
	wakes, err := s.store.Commit(ctx, batch)
	if rows := batch.Rows(); rows > 0 {
		commitSeconds.Observe(time.Since(start).Seconds())
		commitRows.Observe(float64(rows))
	}
	return wakes, err
}

// forgiveIfDeaf keeps workers from being blamed for a silence that was the scheduler's own:
// it was cut off from NATS, or was itself stopped or slow.
func (s *scheduler) forgiveIfDeaf(now time.Time) {
	if now.Sub(s.lastTurn) > 2*choreInterval || s.sinceEcho(now) > deafAfter {
		for _, sh := range s.shards {
			sh.engine.Forgive(now)
		}
	}
	s.lastTurn = now
}

func (s *scheduler) nextTurn(now time.Time) time.Time {
	soonest := s.nextChores
	if due := s.catalog.nextTick; !due.IsZero() && due.Before(soonest) {
		soonest = due
	}
	for _, sh := range s.shards {
		if len(sh.engine.Wanted()) > 0 {
			return now
		}
		if due, ok := sh.engine.NextTick(); ok && due.Before(soonest) {
			soonest = due
		}
	}
	return soonest
}
