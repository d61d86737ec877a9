package record

import "encoding/json"

// A Rerun is what clearing has done to a task or an item. From it, a task that finds its
// write in a ledger tells whether that write can still be trusted.
type Rerun struct {
	ClearedAfter int  `json:"cleared_after,omitempty" doc:"The task's latest attempt when it was last cleared."`
	OnlyFailed   bool `json:"only_failed,omitempty" doc:"Whether that clear asked only for what had failed."`
	Remade       bool `json:"remade,omitempty" doc:"Whether that clear was to make its temporary tables again."`

	UpstreamWrites int    `json:"upstream_writes,omitempty" doc:"How often a write that comes before the task has been cleared."`
	UpstreamWriter string `json:"upstream_writer,omitempty" doc:"The last task with such a write."`
}

// ClearedSince reports whether the task was cleared after that attempt began.
func (r Rerun) ClearedSince(attempt int) bool {
	return r.ClearedAfter > 0 && r.ClearedAfter >= attempt
}

// Within adds to an item's Rerun what has been done to its task as a whole.
func (r Rerun) Within(whole Rerun) Rerun {
	if r.ClearedAfter <= whole.ClearedAfter {
		return whole
	}
	whole.ClearedAfter = r.ClearedAfter
	whole.OnlyFailed = r.OnlyFailed
	return whole
}

// An Identity is what an item keeps when its for_each is cleared and the list is made again,
// wherever the item then stands.
type Identity struct {
	// Number stands for the item in ledgers and in the names of temporary tables. In a task's
	// first list it is the item's position.
	Number int `json:"number"`
	// Reapplied counts the times that the item alone was cleared to write again, in earlier lists.
	Reapplied int `json:"reapplied,omitempty"`
	// Child is the run that the item started.
	Child *RunRef `json:"child,omitempty"`
}

// A KnownItem is an item of an earlier list.
type KnownItem struct {
	Item json.RawMessage `json:"item"`
	Identity
}

// A FormerList is the list of a for_each task that was cleared, until the task has its next.
type FormerList struct {
	List Value `json:"list"`
	// Reapplied and Children have what the items gained while they were in the list, by position.
	Reapplied map[int]int     `json:"reapplied,omitempty"`
	Children  map[int]*RunRef `json:"children,omitempty"`
}

// Identity returns that of the item at a position.
func (l *List) Identity(position int) Identity {
	if l.Identities == nil {
		return Identity{Number: position}
	}
	return l.Identities[position]
}

// A Call is the attempt of a `workflow` task that last started or resumed a child run.
type Call struct {
	Attempt int `json:"attempt,omitempty"`
	// Reapplied and UpstreamWrites are the task's counts at that attempt.
	Reapplied      int `json:"reapplied,omitempty"`
	UpstreamWrites int `json:"upstream_writes,omitempty"`
}

// A Resumption is the part of a RunEdit with which a `workflow` task runs its child again.
type Resumption struct {
	Call Call `json:"call"`
	// ParentTask is the task that waits for the child, if one does.
	ParentTask *TaskID `json:"parent_task,omitempty"`
	// UpstreamWriter names a write of the parent's that has been cleared since the last call.
	UpstreamWriter string `json:"upstream_writer,omitempty"`
	// TrustedParams and Privacy replace those of the child's Cause.
	TrustedParams []string `json:"trusted_params,omitempty"`
	Privacy       Privacy  `json:"privacy,omitzero"`
}
