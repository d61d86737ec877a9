package tm1

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// An Error is an HTTP error response.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("TM1 answered %d: %s", e.Status, cmp.Or(e.Message, http.StatusText(e.Status)))
	if e.isOutOfMemory() {
		text += "; make the slices smaller"
	}
	return text
}

func (e *Error) isOutOfMemory() bool { return strings.Contains(e.Message, "SystemOutOfMemory") }

// errorOf builds an Error from a response. The body has a message only if it came from TM1, and not from a proxy.
func errorOf(status int, body io.Reader) *Error {
	var document struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(body, 64<<10)).Decode(&document)
	return &Error{Status: status, Message: document.Error.Message}
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == status
}

// A ProcessError is a process that did not complete successfully, although its request did.
type ProcessError struct{ Status, Log string }

func (e *ProcessError) Error() string {
	text := "the process ended as " + cmp.Or(e.Status, "unknown")
	if e.Log == "" {
		return text
	}
	return text + ": " + rowdata.Mark(e.Log) // which quotes the records that it failed on
}

// errLostCellset means that an open cellset was lost with the session that made it.
var errLostCellset = errors.New("the server no longer has the query's result")

// A permanentError is a fault in the settings, or in the user's rights, that the client itself has found.
type permanentError struct{ error }

// IsPermanent reports whether the same request would only fail again.
func IsPermanent(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return errors.As(err, new(permanentError))
	}
	isTransient := refusal.Status >= 500 || refusal.Status == http.StatusRequestTimeout || refusal.Status == http.StatusTooManyRequests
	isLocked := strings.Contains(refusal.Message, "Locked") || strings.Contains(refusal.Message, "Reserved")
	return refusal.isOutOfMemory() || !isTransient && !isLocked
}
