package record

import (
	"errors"
	"fmt"
)

// Format is the newest format of definitions, commands and requests that this program knows.
// Raise it in a release that adds anything which an older process would misread or ignore.
const Format = 2

// A TooNewError is a definition or a command that this program must leave for a newer one.
type TooNewError struct {
	// What completes the sentence "it has …".
	What string
}

func (e TooNewError) Error() string {
	return fmt.Sprintf("it has %s, which this version of Sluice does not know", e.What)
}

// IsTooNew reports whether err wraps a TooNewError.
func IsTooNew(err error) bool { return errors.As(err, new(TooNewError)) }

// CheckFormat returns a TooNewError for a format past this program's.
func CheckFormat(format int) error {
	if format > Format {
		return TooNewError{fmt.Sprint("format ", format)}
	}
	return nil
}
