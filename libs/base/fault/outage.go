package fault

import (
	"errors"
	"fmt"
)

// OutcomeUnknownPrefix starts the error of a write that may or may not have taken effect.
const OutcomeUnknownPrefix = "outcome unknown: "

var (
	errOutcomeUnknown = errors.New(OutcomeUnknownPrefix)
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

// IsDisconnected reports whether err was marked by [Disconnected].
func IsDisconnected(err error) bool { return errors.Is(err, errDisconnected) }

// IsOutage reports whether err was marked by [Unreachable] or [Disconnected], and not by [Permanent].
func IsOutage(err error) bool {
	return !IsPermanent(err) && (errors.Is(err, errUnreachable) || IsDisconnected(err))
}
