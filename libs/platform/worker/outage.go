package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/base/template"
)

// An attempt that has no timeout waits this long for its target: briefly for one that it has
// never reached, whose address may be wrong, and longer for one that has gone away.
const (
	unreachedPatience = 30 * time.Second
	outagePatience    = 5 * time.Minute
)

// maxDisconnections is how often work is repeated after its connection broke. It may be what brings the server down.
const maxDisconnections = 3

// WaitOutOutages runs work, which must be safe to repeat, until it ends with anything but an
// outage of its target, or the attempt's time is up.
func (a *Attempt) WaitOutOutages(ctx context.Context, work func() (template.Value, error)) (template.Value, error) {
	const firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second
	var giveUpAt time.Time
	var unconfirmed error // of an earlier try, whose write may have landed
	_, hasTimeout := ctx.Deadline()
	disconnections := 0
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		output, err := work()
		if !fault.IsOutage(err) {
			return output, keepUnconfirmed(err, unconfirmed)
		}
		if fault.IsOutcomeUnknown(err) {
			unconfirmed = err
		}
		switch {
		case fault.IsDisconnected(err):
			disconnections++
			giveUpAt = time.Now().Add(outagePatience)
		case giveUpAt.IsZero():
			giveUpAt = time.Now().Add(unreachedPatience)
		}
		outOfPatience := !hasTimeout && time.Now().After(giveUpAt)
		if ctx.Err() != nil || outOfPatience || disconnections > maxDisconnections {
			return nil, cmp.Or(unconfirmed, err)
		}
		a.Log.Waiting("the database to answer: " + err.Error())
		if !retry.Sleep(ctx, pause) {
			return nil, cmp.Or(unconfirmed, err)
		}
	}
}

// keepUnconfirmed keeps a later failure from hiding that an earlier try may have written.
func keepUnconfirmed(err, unconfirmed error) error {
	if err == nil || unconfirmed == nil {
		return err
	}
	return fmt.Errorf("%w; on the next try: %w", unconfirmed, err)
}
