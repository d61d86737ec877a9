package scheduler

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/eval"
)

// fallingSilent gives three outputs, and then no answer.
type fallingSilent struct{ eval.Records }

func (fallingSilent) Outputs(ctx context.Context, _ record.TaskID, each func(record.Value) error) error {
	for i := 0; i < 3 && ctx.Err() == nil; i++ {
		_ = each(record.Value{})
	}
	<-ctx.Done()
	return ctx.Err()
}

func TestAJobGivesUpOnASilentDatabaseAndNotOnSlowWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := timedRecords{fallingSilent{}}.Outputs(t.Context(), record.TaskID{}, func(record.Value) error {
			time.Sleep(time.Hour)
			return nil
		})
		if waited := time.Since(start); err == nil || waited != 3*time.Hour+recordTimeout {
			t.Errorf("it gave %v after %s", err, waited)
		}
	})
}
