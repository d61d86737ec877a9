// Package inflight is a worker's half of the protocol of claims, heartbeats and results.
// It has no I/O, clock or goroutine, so the scheduler's simulation runs it as executors do.
package inflight

import (
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// maxReportSize keeps a report well under NATS's limit of 1 MiB.
const maxReportSize = 512 << 10

// NeedsClaim reports whether a command may only begin once a scheduler has granted it.
func NeedsClaim(command *events.Command) bool {
	taskType := tasks.Named(command.Type)
	return taskType == nil || taskType.Class != tasks.Read
}

// An Attempt is told what schedulers have said about it.
type Attempt interface {
	// Stop may be called any number of times.
	Stop()
	// Heard is called on the first verdict, after any Stop that it has. The command may now
	// leave its queue, and a claim that has not been stopped is granted.
	Heard()
	// Released is called once the result is confirmed.
	Released()
}

// A Held attempt is one that the worker answers for: from its command's arrival until a
// scheduler has confirmed its result.
type Held struct {
	attempt       Attempt
	id            record.AttemptID
	shard         int32
	arrival       int
	result        *record.Result
	listed, heard bool
	// unheard tells that its last report was left for a newer scheduler.
	unheard bool
}

// A Book lists what a worker holds. One report is under way for each shard, so an idle worker
// reports at once, and a busy one in batches. It is not safe for concurrent use.
type Book struct {
	worker      string
	startSender func(shard int32)
	held        map[record.AttemptID]*Held
	arrivals    int
	// unsent lists what each shard has yet to hear. A shard is present while its sender runs.
	unsent map[int32][]*Held
}

// New makes an empty book. It calls startSender when a shard has something to hear and no
// sender. That must return at once, and have Compose called until it gives nil.
func New(worker string, startSender func(shard int32)) *Book {
	return &Book{worker: worker, startSender: startSender, held: map[record.AttemptID]*Held{}, unsent: map[int32][]*Held{}}
}

// Hold takes on a command. It returns nil for a second copy of one that is held.
func (b *Book) Hold(command *events.Command, attempt Attempt) *Held {
	if b.held[command.AttemptID] != nil {
		return nil
	}
	b.arrivals++
	h := &Held{attempt: attempt, id: command.AttemptID, shard: command.Shard, arrival: b.arrivals}
	b.held[h.id] = h
	return h
}

// Claim asks for the scheduler's word, which comes as Heard.
func (b *Book) Claim(h *Held) { b.list(h) }

// Finish keeps the result until a scheduler confirms it.
func (b *Book) Finish(h *Held, result record.Result) {
	h.result = &result
	b.list(h)
}

// Beat reports all that is still under way, and the results that a scheduler has left unheard.
func (b *Book) Beat() {
	var running []*Held
	for _, h := range b.held {
		if h.result == nil || h.unheard {
			running = append(running, h)
		}
	}
	slices.SortFunc(running, func(x, y *Held) int { return x.arrival - y.arrival })
	for _, h := range running {
		b.list(h)
	}
}

// list puts h in its shard's next report.
func (b *Book) list(h *Held) {
	if h.listed {
		return
	}
	h.listed = true
	waiting, sending := b.unsent[h.shard]
	b.unsent[h.shard] = append(waiting, h)
	if !sending {
		b.startSender(h.shard)
	}
}

// A Parcel is a report, to be followed by one call of Confirm or Unanswered.
type Parcel struct {
	events.Report
	// claims and results are what the report's two lists are about.
	claims, results []*Held
}

// Compose takes what fits one report. If there is nothing, the shard's sender must end.
func (b *Book) Compose(shard int32) *Parcel {
	waiting := b.unsent[shard]
	if len(waiting) == 0 {
		delete(b.unsent, shard)
		return nil
	}
	p := &Parcel{Report: events.Report{Worker: b.worker}}
	for size := 0; len(waiting) > 0 && size < maxReportSize; waiting = waiting[1:] {
		h := waiting[0]
		h.listed = false
		size += 200 + len(h.id.Task)
		if h.result == nil {
			p.Holding = append(p.Holding, h.id)
			p.claims = append(p.claims, h)
		} else {
			p.Results = append(p.Results, *h.result)
			p.results = append(p.results, h)
			size += len(h.result.Output.JSON) + len(h.result.Items.JSON) + len(`\u0000`)*(len(h.result.Error)+len(h.result.Memo))
		}
	}
	b.unsent[shard] = waiting
	return p
}

// Unanswered has all that was in the parcel reported again.
func (b *Book) Unanswered(p *Parcel) {
	for _, h := range slices.Concat(p.results, p.claims) {
		b.list(h)
	}
}

// Confirm takes the verdict on a parcel.
func (b *Book) Confirm(p *Parcel, verdict *events.Verdict) {
	b.Obey(verdict)
	for _, h := range p.claims {
		// A claim that no scheduler can grant must not keep its slot.
		if !h.heard && slices.Contains(verdict.Unheard, h.id) {
			h.attempt.Stop()
		}
		h.hear()
	}
	for _, h := range p.results {
		h.unheard = slices.Contains(verdict.Unheard, h.id)
		if h.unheard {
			continue
		}
		h.hear()
		if b.held[h.id] == h {
			delete(b.held, h.id)
			h.attempt.Released()
		}
	}
}

func (h *Held) hear() {
	if !h.heard {
		h.heard = true
		h.attempt.Heard()
	}
}

// Obey stops what a verdict says to, whether it was asked for or not.
func (b *Book) Obey(verdict *events.Verdict) {
	for _, id := range verdict.Stop {
		if h := b.held[id]; h != nil {
			h.attempt.Stop()
		}
	}
}
