package record

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

// A Kind is what started a run.
type Kind string

// The kinds of run. They are stored.
const (
	Manual    Kind = "manual"
	Scheduled Kind = "scheduled"
	Backfill  Kind = "backfill"
	ByEvent   Kind = "event"
	Child     Kind = "child"
	ByTables  Kind = "tables"
	// Alerting is a run of its own that sends one alert, so that it is stored and retried like any other work.
	Alerting Kind = "alert"
	// Verifying is a run of only a workflow's syncs, which compare all rows.
	Verifying Kind = "verify"
	// Partial is a run of only the tasks that were chosen for a `sluice run`, with what they need.
	Partial Kind = "partial"
)

// LeavesTasksOut reports whether runs of this kind carry out only some tasks, so that their success is not the workflow's.
func (k Kind) LeavesTasksOut() bool { return k == Verifying || k == Partial }

// OnSchedule reports whether runs of this kind stand for a tick, of which each has only one.
func (k Kind) OnSchedule() bool { return k == Scheduled || k == Backfill }

// MaxDepth is how long a chain of runs may be in which each starts the next.
const MaxDepth = 100

// A Cause is what else is known about how a run came to be.
type Cause struct {
	Dates Dates `json:"dates,omitzero"`
	// Event is the CloudEvent that started the run, or the Alert that it sends.
	Event   Value  `json:"event,omitzero"`
	EventID string `json:"event_id,omitempty"`
	// EventSeq is the event's number, if it was stored before the run was made.
	EventSeq int64 `json:"event_seq,omitempty"`
	// File is the name of the file in Event, if a trigger of the workflow's own found it. The event is then trusted.
	File string `json:"file,omitempty"`
	// Alias is the id by which Airflow's code knows the run, if the `airflow` task that started it gave it one.
	Alias string `json:"alias,omitempty"`
	// Parent is the run that started this one, and ParentTask the task that waits for it, if one does.
	Parent     *RunRef `json:"parent,omitempty"`
	ParentTask *TaskID `json:"parent_task,omitempty"`
	Call       Call    `json:"call,omitzero"`
	// Waiters has, by workflow, the nearest run that waits for this one, itself or through its children.
	Waiters map[string]uuid.UUID `json:"waiters,omitempty"`
	// Depth counts the runs that led to this one.
	Depth int `json:"depth,omitempty"`
	// Lineage names the workflows of those runs, each once.
	Lineage []string `json:"lineage,omitempty"`
	// TrustedParams names those of the given params that an author wrote, or a task found.
	TrustedParams []string `json:"trusted_params,omitempty"`
	// Privacy says what must not be shown of the params. A sensitive task makes all of its child run so.
	Privacy Privacy `json:"privacy,omitzero"`
	// First marks the first run of a backfill, which does not depend on the past.
	First bool `json:"first,omitempty"`
	// Target is the index, among its workflow's, of the alert that the run sends.
	Target int `json:"target,omitempty"`
	// Coverage is set for a run that takes it from its parent, or from the writes that started it.
	Coverage Coverage `json:"coverage,omitzero"`
	// NoTriggers keeps the run's writes from starting other runs.
	NoTriggers bool `json:"no_triggers,omitempty"`
	// Leads tells that a [Hold] may wait for the run, though it writes no table itself.
	Leads bool `json:"leads,omitempty"`
	// Only names the tasks that a Verifying or a Partial run carries out.
	Only []string `json:"only,omitempty"`
}

// Dates are those of a run besides its logical date. One that is zero is the logical date.
type Dates struct {
	Due           time.Time `json:"due,omitzero"`
	IntervalStart time.Time `json:"interval_start,omitzero"`
	IntervalEnd   time.Time `json:"interval_end,omitzero"`
}

// A RunRef is enough to reach a run through its shard's inbox.
type RunRef struct {
	ID       uuid.UUID `json:"id"`
	Workflow string    `json:"workflow"`
	Shard    int32     `json:"shard"`
}

// Ref refers to the run.
func (r *Run) Ref() RunRef { return RunRef{r.ID, r.Workflow, r.Shard} }

// Lineage names the workflows that have led to whatever the run starts: its own, and those before it.
func (r *Run) Lineage() []string {
	if slices.Contains(r.Cause.Lineage, r.Workflow) {
		return r.Cause.Lineage
	}
	return append(slices.Clip(r.Cause.Lineage), r.Workflow)
}

// WaitingAncestor is the run of the same workflow that waits for this one, or uuid.Nil.
// The two count as one in max_active_runs.
func (r *Run) WaitingAncestor() uuid.UUID { return r.Cause.Waiters[r.Workflow] }

// An Occasion is when an alert is sent.
type Occasion string

// The occasions, which are the keys of `notify`.
const (
	OnFailure  Occasion = "failure"
	OnSuccess  Occasion = "success"
	OnRetry    Occasion = "retry"
	OnLate     Occasion = "late"
	OnMissed   Occasion = "missed"
	OnStale    Occasion = "stale"
	OnApproval Occasion = "approval"
)

// An Alert is what a notification reports, as it was when it was recorded.
type Alert struct {
	On          Occasion  `json:"on" enum:"failure,success,retry,late,missed,stale,approval"`
	Workflow    string    `json:"workflow"`
	Run         uuid.UUID `json:"run"`
	LogicalDate time.Time `json:"logical_date"`
	Time        time.Time `json:"time"`
	// File is the name of the run's file, if it has one.
	File string `json:"file,omitempty"`
	// Error is set when the run itself failed, as by its time-out.
	Error string `json:"error,omitempty"`
	// Tasks has the first few that failed, and MoreTasks counts the rest.
	Tasks     []Fault `json:"tasks,omitempty"`
	MoreTasks int     `json:"more_tasks,omitempty"`
	// Missed is set, in place of a Run, for ticks that were passed over.
	Missed *Missed `json:"missed,omitempty"`
	// Unlisted is set, in place of a Run, to the pattern of a file trigger whose checks fail with Error.
	Unlisted string `json:"unlisted,omitempty"`
	// Calendar is set, in place of a Run, to the name of one that has run out, as Error says.
	Calendar string `json:"calendar,omitempty"`
	// Stale is set, in place of a Run, for a table that has become stale or fresh.
	Stale *Staleness `json:"stale,omitempty"`
	// Approval is set for a task that asks for one.
	Approval *ApprovalRequest `json:"approval,omitempty"`
}

// A Fault is an attempt that failed.
type Fault struct {
	AttemptID
	Error string `json:"error"`
	// RetryAt is when the next attempt begins, if one will.
	RetryAt time.Time `json:"retry_at,omitzero"`
}
