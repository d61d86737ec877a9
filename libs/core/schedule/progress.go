package schedule

import "time"

// Progress is how far a workflow has got, under whichever schedules it has had.
type Progress struct {
	// LastDue is the latest Due of its scheduled runs, and WasOnce tells that the last of them was of @once.
	LastDue time.Time
	WasOnce bool
}

// Last is what Next takes as last. The runs of an earlier schedule do not use up @once.
func (t *Timetable) Last(p Progress) time.Time {
	if t.once() && !p.WasOnce {
		return time.Time{}
	}
	return p.LastDue
}

// Advance returns the progress once a tick's run has been created.
func (t *Timetable) Advance(p Progress, tick Tick) Progress {
	return Progress{LastDue: later(p.LastDue, tick.Due), WasOnce: t.once()}
}
