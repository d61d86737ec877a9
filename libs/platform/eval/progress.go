package eval

import (
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// progressField is the one field of a progress event.
const progressField = "day"

// A Progress says that a run of a workflow has changed, so that the tasks which wait for it look again.
type Progress struct {
	// Type is the workflow's [workflow.ProgressEvent].
	Type string
	// Day is that of the run's logical date, in UTC.
	Day string
}

// ProgressOf is the same for all of a workflow's runs on one day.
func ProgressOf(run *record.Run) Progress {
	return Progress{Type: workflow.ProgressEvent(run.Workflow), Day: run.LogicalDate.UTC().Format(time.DateOnly)}
}

// Document is what is stored as its event.
func (p Progress) Document() []byte { return []byte(`{"` + progressField + `":"` + p.Day + `"}`) }

// progressFilter passes the progress of every run that may be for a day. In any time zone, such a run is on that day in UTC, or on one beside it.
func progressFilter(eventType string, day record.Period) *record.EventFilter {
	filter := &record.EventFilter{EventField: record.EventField{Type: eventType, Path: progressField}}
	for offset := -1; offset <= 1; offset++ {
		filter.Values = append(filter.Values, day.Start(time.UTC).AddDate(0, 0, offset).Format(time.DateOnly))
	}
	return filter
}
