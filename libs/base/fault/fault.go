// Package fault marks an error with what should happen next: no retry, a skip, another check, or a
// wait for a server. A mark leaves the error's text as it is, and survives wrapping.
package fault

import (
	"errors"
	"fmt"
)

// ErrSkip, returned by a handler, ends the task as skipped.
var ErrSkip = errors.New("skipped")

// A SkipError is [ErrSkip] with a reason, which `why` shows.
type SkipError struct{ Reason string }

func (e *SkipError) Error() string { return e.Reason }

// Is makes it match ErrSkip.
func (e *SkipError) Is(target error) bool { return target == ErrSkip }

// ErrInputGone marks the error of a handler that has done nothing, because a temporary table
// of its run is gone. The table is then made again, and the task with it.
var ErrInputGone = errors.New("a temporary table is gone")

// A NotYetError is a sensor's check that found nothing.
type NotYetError struct{ Reason, Memo string }

func (e *NotYetError) Error() string { return e.Reason }

// NotYet, returned by a sensor's handler, asks for another check later. reason says what this
// one saw, and memo comes back as the attempt's Memo. The check leaves no log and no span.
func NotYet(reason, memo string) error { return &NotYetError{reason, memo} }

var errPermanent = errors.New("")

// Permanent marks an error that a retry would only repeat, so that there is none. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w%w", errPermanent, err)
}

// IsPermanent reports whether a retry would be of no use: err was marked by [Permanent], or
// says so with a method `Permanent() bool`, as a template's errors do.
func IsPermanent(err error) bool {
	if errors.Is(err, errPermanent) {
		return true
	}
	var judged interface{ Permanent() bool }
	return errors.As(err, &judged) && judged.Permanent()
}
