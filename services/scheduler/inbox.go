package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// inboxPage is how many requests one turn takes when it reads the whole inbox.
const inboxPage = 5000

// readNews applies the requests that the turn was woken for, and any change to the catalog.
// Requests are deleted in the transaction that stores what they led to, so each takes effect once.
func (s *scheduler) readNews(ctx context.Context, t *turn) error {
	var shards []int32
	if t.wholeInbox {
		shards = s.held()
	}
	if len(s.shards) == 0 || !t.wholeInbox && !t.news && len(t.woken) == 0 {
		return nil
	}
	news, err := s.store.ReadUpdates(ctx, t.woken, shards, inboxPage)
	if err != nil {
		return err
	}
	t.more = t.more || t.wholeInbox && len(news.Requests) == inboxPage
	if err := s.readCatalog(ctx, t, news.CatalogRevision); err != nil {
		return err
	}
	if err := s.readEvents(ctx, t, news.LastEvent); err != nil {
		return err
	}
	if err := s.lookUpTicks(ctx, t, backfillsAmong(news.Requests)); err != nil {
		return err
	}
	putOff := map[uuid.UUID]bool{}
	for _, letter := range news.Requests {
		sh, run := s.shard(letter.To.Shard), letter.To.ID
		if sh == nil {
			continue
		}
		if putOff[run] {
			continue
		}
		if sh.startsFromRows(&letter) && sh.engine.Unsaved(run) {
			putOff[run] = true
			t.more = true
			continue
		}
		// A parent that is cleared cancels its child, and then asks it to run again.
		if letter.Verb == record.Revise && letter.Revision.Resume != nil && sh.engine.IsCancelling(run) {
			putOff[run] = true
			continue
		}
		sh.touched = true
		switch err := s.obeyOrDrop(ctx, t, sh, letter); {
		case isTooNew(err):
			s.log.Warn("left a request for a newer scheduler", "request", letter.Verb, "run", run, "error", err)
			t.batch.Left = append(t.batch.Left, letter.ID)
		case err != nil:
			return err
		default:
			t.batch.Handled = append(t.batch.Handled, letter.ID)
		}
	}
	return nil
}

// startsFromRows reports whether what this turn has done to a request's run must be stored first.
func (sh *shard) startsFromRows(letter *store.InboxRequest) bool {
	return letter.Verb == record.Revise || letter.Verb == record.Cancel && sh.mayHaveShelved(letter.To.ID)
}

func backfillsAmong(letters []store.InboxRequest) (ticks []store.Tick) {
	for _, letter := range letters {
		if letter.Verb == record.Start && letter.Run.Kind.OnSchedule() {
			ticks = append(ticks, store.TickOf(letter.Run))
		}
	}
	return ticks
}

// obeyOrDrop keeps a request that causes a panic from coming back for ever. The panic fails its
// turn, so all memory is dropped, and the turn that next finds the request deletes it.
func (s *scheduler) obeyOrDrop(ctx context.Context, t *turn, sh *shard, letter store.InboxRequest) (err error) {
	if cause := s.panicked[letter.ID]; cause != nil {
		if letter.Verb == record.Start {
			sh.engine.Refuse(t.now, engine.Stored{Run: *letter.Run}, cause)
		}
		return nil
	}
	defer func() {
		if fault := recover(); fault != nil {
			s.log.Error("dropping a request that caused a panic", "request", letter.Verb, "run", letter.To.ID, "panic", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("a fault in the scheduler: %v", fault)
			s.panicked[letter.ID] = err
		}
	}()
	return s.obey(ctx, t, sh, letter.Request)
}

// obey gives a [record.TooNewError] for a request that has to stay in the inbox.
func (s *scheduler) obey(ctx context.Context, t *turn, sh *shard, request record.Request) error {
	if cause := sh.left[request.To.ID]; cause != nil {
		return cause
	}
	switch request.Verb {
	case record.Start:
		w, err := s.definition(ctx, t, store.Snapshot{Run: *request.Run})
		if w != nil && t.claimTick(request.Run) {
			sh.engine.Start(t.now, *request.Run, w)
		}
		return cmp.Or(err, sh.left[request.To.ID])
	case record.Cancel:
		return s.cancel(ctx, t, sh, request.To.ID)
	case record.Grant:
		sh.engine.Grant(t.now, *request.Slot)
	case record.Nudge:
		sh.engine.Nudge(t.now, *request.Task)
	case record.Revise:
		return s.revise(ctx, t, sh, request)
	default:
		return record.TooNewError{What: fmt.Sprintf("the verb %q", request.Verb)}
	}
	return nil
}

func (s *scheduler) revise(ctx context.Context, t *turn, sh *shard, request record.Request) error {
	run, err := s.store.Run(ctx, request.To.ID, store.Rows)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	w, err := s.store.Definition(ctx, cmp.Or(request.Revision.Version, run.Version))
	if errors.As(err, new(store.UnreadableError)) && !isTooNew(err) {
		s.log.Error("cannot clear or mark a run", "run", run.ID, "error", err)
		return nil
	}
	if err != nil {
		return err
	}
	delete(s.brokenRuns, keyOf(&run.Run))
	former, err := s.store.DefinitionIfReadable(ctx, run.Version)
	if err == nil {
		sh.engine.Revise(t.now, engine.Stored{Run: run.Run, Tasks: run.Tasks, Workflow: w, Former: former}, *request.Revision)
	}
	return err
}
