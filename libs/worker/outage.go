package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/record"
	"github.com/sluice-workflows/sluice/libs/service"
	"github.com/sluice-workflows/sluice/libs/template"
)

// An attempt that has no timeout waits this long for its target: briefly for one that it has
// never reached, whose address may be wrong, and longer for one that has gone away.
const (
	unreachedPatience = 30 * time.Second
	outagePatience    = 5 * time.Minute
)

// maxDisconnections is how often work is repeated after its connection broke. It may be what brings the server down.
const maxDisconnections = 3

var (
	errOutcomeUnknown = errors.New(record.OutcomeUnknownPrefix)
	errUnreachable    = errors.New("")
	errDisconnected   = errors.New("")
)

// OutcomeUnknown marks the error of a write that was sent and never answered, and so may yet
// take effect. The attempt's error then says so, also after a cancel or a time-out.
func OutcomeUnknown(err error) error { return fmt.Errorf("%w%w", errOutcomeUnknown, err) }

// IsOutcomeUnknown reports whether err was marked by [OutcomeUnknown].
func IsOutcomeUnknown(err error) bool { return errors.Is(err, errOutcomeUnknown) }

// Unreachable marks a failure to connect that passes when a server has restarted.
func Unreachable(err error) error { return fmt.Errorf("%w%w", errUnreachable, err) }

// Disconnected marks the loss of a connection that was in use.
func Disconnected(err error) error { return fmt.Errorf("%w%w", errDisconnected, err) }

// IsOutage reports whether err was marked by [Unreachable] or [Disconnected].
func IsOutage(err error) bool {
	return !IsPermanent(err) && (errors.Is(err, errUnreachable) || errors.Is(err, errDisconnected))
}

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
		if !IsOutage(err) {
			return output, keepUnconfirmed(err, unconfirmed)
		}
		if IsOutcomeUnknown(err) {
			unconfirmed = err
		}
		switch {
		case errors.Is(err, errDisconnected):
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
		if !service.Sleep(ctx, pause) {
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
