package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A simStore does in memory what libs/platform/store's statements do. Each method is one transaction.
type simStore struct {
	*world
	down time.Duration
	// unchecked is for a test of the store alone, whose rows keep no promises.
	unchecked  bool
	eventsRead int
	// runSearches counts the searches for a workflow's run by its date.
	runSearches int

	leases map[string]simLease
	shards [store.SharedShards]struct {
		owner string
		fence int64
	}
	revision int64
	// flows has one version of each workflow, which is named as the workflow is.
	flows []*simFlow
	inbox []store.InboxRequest
	// tooNewFor has, by inbox row, the format of a scheduler that has left it.
	tooNewFor map[uuid.UUID]int
	runs      []*simRun
	byID      map[uuid.UUID]*simRun
	keys      map[[2]string]bool
	events    []store.Event
	gaps      []store.Gap
	// slots is the queue of the only pool.
	slots  []simSlot
	ids    int
	tables simTables
}

type simLease struct {
	expires time.Duration
	cutOff  bool
	format  int
}

type simFlow struct {
	store.CatalogEntry
	revision int64
}

type simRun struct {
	store.Snapshot
	number int
}

type simSlot struct {
	record.SlotRequest
	granted bool
}

func (r *simRun) row(task string, item int) *record.Task {
	for i := range r.Tasks {
		if r.Tasks[i].Item == item && r.Tasks[i].Task == task {
			return &r.Tasks[i]
		}
	}
	return &record.Task{State: record.Pending}
}

func (r *simRun) put(row record.Task) {
	i, found := slices.BinarySearchFunc(r.Tasks, row, func(a, b record.Task) int { return cmp.Or(a.Item-b.Item, cmp.Compare(a.Task, b.Task)) })
	if found {
		r.Tasks[i] = row
	} else {
		r.Tasks = slices.Insert(r.Tasks, i, row)
	}
}

func (r *simRun) read() store.Snapshot {
	return store.Snapshot{Run: r.Run, Tasks: slices.Clone(r.Tasks)}
}

// readRows leaves out the outputs of items, as [store.Rows] does.
func (d *simStore) readRows(r *simRun) store.Snapshot {
	read := r.read()
	for i := range read.Tasks {
		if read.Tasks[i].Item != record.Whole {
			read.Tasks[i].Output = record.Value{}
		}
		if d.bug == forgetsChildren && read.Tasks[i].State.Ended() {
			read.Tasks[i].Child = nil
		}
	}
	return read
}

func (d *simStore) flow(id string) *simFlow {
	return d.flows[slices.IndexFunc(d.flows, func(f *simFlow) bool { return f.ID == id })]
}

func (d *simStore) definition(run *record.Run) *workflow.Workflow {
	return d.flow(run.Version).Definition.Of(run)
}

// rank orders the schedulers by their claim to shards.
func (l simLease) rank() int {
	if l.cutOff {
		return l.format
	}
	return l.format + 1000
}

func (d *simStore) renew(l store.Lease) int {
	own := simLease{d.elapsed + l.Term, l.BrokerUnreachable, l.Format}
	d.leases[l.Owner] = own
	var before, peers, better int
	for id, other := range d.leases {
		switch {
		case id == l.Owner || other.expires <= d.elapsed:
		case other.rank() > own.rank():
			better++
		case other.rank() == own.rank():
			peers++
			if id < l.Owner {
				before++
			}
		}
	}
	return l.Share(before, peers, better)
}

func (d *simStore) acquire(l store.Lease, held []int32, n int) (fences []store.Fence) {
	for _, own := range []bool{true, false} {
		for id := range int32(store.SharedShards) {
			sh := &d.shards[id]
			free := sh.owner == l.Owner
			if !own {
				free = !free && (d.leases[sh.owner].expires <= d.elapsed || d.leases[sh.owner].format < l.Format)
			}
			if free && len(fences) < n && !slices.Contains(held, id) {
				sh.owner = l.Owner
				sh.fence++
				fences = append(fences, store.Fence{Shard: id, Number: sh.fence})
			}
		}
	}
	return fences
}

func (d *simStore) release(l store.Lease, keep []int32) {
	for id := range int32(store.SharedShards) {
		if d.shards[id].owner == l.Owner && !slices.Contains(keep, id) {
			d.shards[id].owner = ""
		}
	}
}

func (d *simStore) commit(b *store.Batch, format int) (store.Wakes, error) {
	for _, fence := range b.Fences {
		if d.shards[fence.Shard].fence != fence.Number && d.bug != ignoresFences {
			return nil, store.ErrFenced
		}
	}
	if len(b.Handled)+len(b.TooNew)+b.Rows()+len(b.Progress)+len(b.StaleTables) == 0 {
		return nil, nil
	}
	var before []record.Task
	if !d.unchecked {
		before = d.checkBatch(b)
	}
	d.deleteRequests(b.Handled)
	for _, id := range b.TooNew {
		d.tooNewFor[id] = format
	}
	if d.bug == deletesWhatIsLeft {
		d.deleteRequests(b.TooNew)
	}
	for _, id := range b.Dropped {
		run := d.byID[id.Run]
		run.Tasks = slices.DeleteFunc(run.Tasks, func(t record.Task) bool { return t.Task == id.Task && t.Item != record.Whole })
	}
	for _, row := range b.Runs {
		if d.byID[row.ID] == nil {
			d.byID[row.ID] = &simRun{number: len(d.runs)}
			d.runs = append(d.runs, d.byID[row.ID])
		}
		d.byID[row.ID].Run = row
	}
	for _, row := range b.Tasks {
		if run := d.byID[row.Run]; run != nil {
			run.put(row)
		}
	}
	d.storeProgress(b)
	d.gaps = append(d.gaps, b.Gaps...)
	wakes := store.Wakes{}
	for _, request := range b.Requests {
		d.send(request, wakes)
	}
	d.commitTables(b, wakes)
	d.changeSlots(b.Freed, b.SlotRequests, wakes)
	for _, event := range b.Events {
		d.addEvent(event)
	}
	if !d.unchecked {
		d.checkCommit(b, before)
	}
	return wakes, nil
}

func (d *simStore) deleteRequests(ids []uuid.UUID) {
	d.inbox = slices.DeleteFunc(d.inbox, func(l store.InboxRequest) bool { return slices.Contains(ids, l.ID) })
}

func (d *simStore) storeProgress(b *store.Batch) {
	for id, progress := range b.Progress {
		if d.bug != forgetsTicks {
			d.flow(id).Progress = progress
		}
	}
}

func (d *simStore) send(request record.Request, wakes store.Wakes) {
	d.ids++
	id := uuid.UUID{14: byte(d.ids >> 8), 15: byte(d.ids)}
	if request.Verb == record.Start {
		// A backfill gives way to a run that its tick already has.
		id = request.Run.ID
		if request.Run.Kind != record.Backfill {
			d.accepted = append(d.accepted, id)
		}
	}
	d.inbox = append(d.inbox, store.InboxRequest{ID: id, Request: request})
	shard := request.To.Shard
	rows, listed := wakes[shard]
	wakesWholeShard := listed && rows == nil
	if request.Verb == record.Cancel || request.Verb == record.ClearOrMark || wakesWholeShard {
		wakes[shard] = nil
	} else {
		wakes[shard] = append(rows, id)
	}
}

func (d *simStore) changeSlots(freed []record.Slot, asked []record.SlotRequest, wakes store.Wakes) {
	for _, slot := range freed {
		d.slots = slices.DeleteFunc(d.slots, func(s simSlot) bool { return s.TaskID == slot.TaskID })
	}
	for _, request := range asked {
		d.slots = append(slices.DeleteFunc(d.slots, func(s simSlot) bool { return s.TaskID == request.TaskID }), simSlot{SlotRequest: request})
	}
	used := 0
	for i := range d.slots {
		slot := &d.slots[i]
		if d.bug != countsSlotsByShard || slot.Shard == d.slots[len(d.slots)-1].Shard {
			used += slot.Size
		}
		if used > poolSize {
			return
		}
		if !slot.granted {
			slot.granted = true
			d.send(record.Request{Verb: record.Grant, To: record.RunRef{ID: slot.Run, Workflow: slot.Workflow, Shard: slot.Shard}, Slot: new(slot.Slot)}, wakes)
		}
	}
}

func (d *simStore) addEvent(event store.Event) {
	event.Seq, event.ReceivedAt = int64(len(d.events)+1), d.now()
	d.events = append(d.events, event)
}

func (d *simStore) eventPage(isWanted func(store.Event) bool) (page []store.Event) {
	for _, event := range d.events {
		if len(page) < store.EventPage && isWanted(event) {
			page = append(page, event)
		}
	}
	d.eventsRead += len(page)
	return page
}

func (d *simStore) saveIntake(in *store.Intake) store.Wakes {
	wakes := store.Wakes{}
	for i := range in.Runs {
		if key := [2]string{in.Workflow, in.Runs[i].Key}; !d.keys[key] || d.bug == forgetsKeys {
			d.keys[key] = true
			d.send(record.StartRequest(&in.Runs[i].Run), wakes)
		}
	}
	flow := d.flow(in.Workflow)
	flow.LastEvent = max(flow.LastEvent, in.LastEvent)
	return wakes
}

func (d *simStore) readUpdates(ids []uuid.UUID, shards []int32, limit, format int) store.Updates {
	updates := store.Updates{LastEvent: int64(len(d.events)), CatalogRevision: d.revision, LastRequest: int64(d.ids)}
	if len(shards) == 0 {
		updates.Requests = slices.DeleteFunc(slices.Clone(d.inbox), func(l store.InboxRequest) bool { return !slices.Contains(ids, l.ID) })
		return updates
	}
	places, lengths := map[uuid.UUID]int{}, map[int32]int{}
	for _, request := range d.inbox {
		if slices.Contains(shards, request.To.Shard) && d.tooNewFor[request.ID] < format {
			updates.Requests = append(updates.Requests, request)
			places[request.ID] = lengths[request.To.Shard]
			lengths[request.To.Shard]++
		}
	}
	slices.SortFunc(updates.Requests, func(a, b store.InboxRequest) int {
		return cmp.Or(places[a.ID]-places[b.ID], int(a.To.Shard-b.To.Shard))
	})
	updates.Requests = updates.Requests[:min(len(updates.Requests), limit)]
	return updates
}

func (d *simStore) catalog(since int64, shards []int32) (entries []store.CatalogEntry) {
	for _, flow := range d.flows {
		if entry := flow.CatalogEntry; flow.revision > since {
			startsItself := flow.Definition.Schedule != "" || len(flow.StartsOn)+len(flow.Definition.OnTables)+len(flow.Definition.Fresh) > 0
			if !slices.Contains(shards, store.ShardOf(flow.ID)) || !startsItself {
				entry.Definition = nil
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

func (d *simStore) where(holds func(*simRun) bool) (rows []record.Run) {
	for _, run := range d.runs {
		if holds(run) {
			rows = append(rows, run.Run)
		}
	}
	return rows
}

func (d *simStore) spilledQueues(shards []int32) (spilledQueues []store.SpilledQueue) {
	for _, run := range d.where(func(r *simRun) bool { return r.SpillQueue > 0 && slices.Contains(shards, r.Shard) }) {
		i := slices.IndexFunc(spilledQueues, func(s store.SpilledQueue) bool { return s.Workflow == run.Workflow && s.Number == run.SpillQueue })
		if i < 0 {
			i = len(spilledQueues)
			spilledQueues = append(spilledQueues, store.SpilledQueue{Shard: run.Shard, Workflow: run.Workflow, Number: run.SpillQueue})
		}
		spilledQueues[i].Runs++
	}
	return spilledQueues
}

func (d *simStore) unfinished(shards []int32) (runs []store.Snapshot) {
	for _, run := range d.runs {
		if run.State.Ended() || run.SpillQueue > 0 || !slices.Contains(shards, run.Shard) {
			continue
		}
		read := d.readRows(run)
		for i := range read.Tasks {
			if d.bug == readsRunningAsDone && read.Tasks[i].State == record.Running {
				read.Tasks[i].State = record.Success
			}
		}
		runs = append(runs, read)
	}
	return runs
}

func (d *simStore) run(id uuid.UUID, detail store.Detail) *store.Snapshot {
	if run := d.byID[id]; run != nil {
		read := d.readRows(run)
		if detail < store.Items {
			read.Tasks = slices.DeleteFunc(read.Tasks, func(t record.Task) bool { return t.Item != record.Whole })
		}
		return &read
	}
	for _, request := range d.inbox {
		if request.ID == id {
			return &store.Snapshot{Run: *request.Run}
		}
	}
	return nil
}

func (d *simStore) runsAt(ticks []store.Tick) map[store.Tick]record.Run {
	found := map[store.Tick]record.Run{}
	for _, run := range d.runs {
		if tick := store.TickOf(&run.Run); run.Kind.OnSchedule() && slices.Contains(ticks, tick) && d.bug != forgetsTicks {
			found[tick] = run.Run
		}
	}
	return found
}

func (d *simStore) previous(of *record.Run, onSchedule bool) (previous *simRun) {
	isBefore := func(a, b *record.Run) bool {
		return cmp.Or(a.LogicalDate.Compare(b.LogicalDate), slices.Compare(a.ID[:], b.ID[:])) < 0
	}
	for _, run := range d.runs {
		counts := run.Workflow == of.Workflow && (run.Kind.OnSchedule() || !onSchedule && run.Kind != record.Alerting)
		if counts && isBefore(&run.Run, of) && (previous == nil || isBefore(&previous.Run, &run.Run)) {
			previous = run
		}
	}
	return previous
}

func sortedKeys[V any](m map[int32]V) []int32 { return slices.Sorted(maps.Keys(m)) }
