package eval

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

func TestAWaitHearsOfEveryRunOnItsDayInAnyTimeZone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := time.FixedZone("", 900*rapid.IntRange(-12*4, 14*4).Draw(t, "quarters of an hour"))
		date := time.Unix(rapid.Int64Range(0, 1<<32).Draw(t, "logical date"), 0).In(zone)
		progress := ProgressOf(&record.Run{Workflow: "other", LogicalDate: date})
		filter := progressFilter(progress.Type, record.Period(date.Format(time.DateOnly)))
		value, isKey := FieldOf(store.Event{Document: progress.Document()}, filter.EventField)
		if !isKey || !slices.Contains(filter.Values, value) {
			t.Fatalf("%s is not among %v", progress.Document(), filter.Values)
		}
	})
}
