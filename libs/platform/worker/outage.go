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
	unreachedTimeout = 30 * time.Second
	outageTimeout    = 5 * time.Minute
)

// maxDisconnections is how often work is repeated after its connection broke. It may be what brings the server down.
const maxDisconnections = 3

// WaitOutOutages runs work, which must be safe to repeat, until it ends with anything but an
// outage of its target, or the attempt's time is up.
func (a *Attempt) WaitOutOutages(ctx context.Context, work func() (template.Value, error)) (template.Value, error) {
	backoff := retry.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second}
	var outage error
	var giveUpAt time.Time
	var unconfirmed error // of an earlier try, whose write may have landed
	_, hasTimeout := ctx.Deadline()
	disconnections := 0
	for range backoff.Tries(ctx) {
		output, err := work()
		if !fault.IsOutage(err) {
			return output, keepUnconfirmed(err, unconfirmed)
		}
		outage = err
		if fault.IsOutcomeUnknown(err) {
			unconfirmed = err
		}
		switch {
		case fault.IsDisconnected(err):
			disconnections++
			giveUpAt = time.Now().Add(outageTimeout)
		case giveUpAt.IsZero():
			giveUpAt = time.Now().Add(unreachedTimeout)
		}
		waitedEnough := !hasTimeout && time.Now().After(giveUpAt)
		if ctx.Err() != nil || waitedEnough || disconnections > maxDisconnections {
			break
		}
		a.Log.Waiting("the server to answer: " + err.Error())
	}
	return nil, cmp.Or(unconfirmed, outage)
}

// keepUnconfirmed keeps a later failure from hiding that an earlier try may have written.
func keepUnconfirmed(err, unconfirmed error) error {
	if err == nil || unconfirmed == nil {
		return err
	}
	return fmt.Errorf("%w; on the next try: %w", unconfirmed, err)
}
