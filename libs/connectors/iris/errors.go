package iris

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
)

// ErrOutcomeUnknown marks a write or a commit that was sent and not answered.
var ErrOutcomeUnknown = errors.New("outcome unknown: the server may have carried it out")

// lostError is [net.ErrClosed] in plainer words.
type lostError struct{}

func (lostError) Error() string { return "the connection was lost" }
func (lostError) Unwrap() error { return net.ErrClosed }

// An Error is a refusal by the server. The connection stays usable, unless the login was refused.
type Error struct {
	// Code is the SQLCODE, such as -30. Decide by it, since Message may be in any language.
	Code int
	// Message is the server's own text, which may quote SQL or data.
	Message string
}

// SQLCode returns Code, for callers that do not import this package.
func (e *Error) SQLCode() int { return e.Code }

var messageParts = regexp.MustCompile(`(?s)^\[SQLCODE: <-?\d+>:<(.*?)>\]\s*(?:\[Location: <.*?>\])?\s*(?:\[%msg: <(.*)>\])?\s*$`)

func (e *Error) Error() string {
	text := e.Message
	if parts := messageParts.FindStringSubmatch(text); parts != nil {
		text = strings.TrimSuffix(parts[1]+": "+strings.TrimSpace(parts[2]), ": ")
	}
	return strings.TrimSpace(fmt.Sprintf("%s (SQLCODE %d)", text, e.Code))
}
