package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// An ErrorKind says whether trying again could help: only a Runtime error may be transient.
type ErrorKind int

// The kinds of Error.
const (
	// Syntax is a template that is wrong whatever its values are.
	Syntax ErrorKind = iota
	// Undefined is the use of a name, key or attribute that does not exist.
	Undefined
	// Runtime is everything else: a wrong type, a failed look-up, a limit.
	Runtime
	// Refused is an untrusted value in a place that only the author may fill.
	Refused
)

func (k ErrorKind) String() string {
	return [...]string{"syntax", "undefined", "runtime", "refused"}[k]
}

// An Error is a fault at a place in a template.
type Error struct {
	Kind ErrorKind
	// Line and Column count from 1, in characters. They are 0 outside a template.
	Line, Column int
	Message      string
	cause        error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// Unwrap returns the error of the Lazy, Failure or look-up that caused this one.
func (e *Error) Unwrap() error { return e.cause }

// Permanent reports whether trying again would only repeat the error.
func (e *Error) Permanent() bool { return e.Kind != Runtime }

// failure makes the error that evaluation panics with. Every exported function recovers it, and adds the line and
// column.
func failure(format string, args ...any) *Error {
	return &Error{Kind: Runtime, Message: fmt.Sprintf(format, args...)}
}

// check stops evaluation if err is not nil.
func check(err error) {
	if err != nil {
		panic(&Error{Kind: Runtime, Message: err.Error(), cause: err})
	}
}

// recovered converts what recover returned. Anything but an *Error is a bug, and panics again.
func recovered(thrown any) *Error {
	fault, ok := thrown.(*Error)
	if !ok {
		panic(thrown)
	}
	return fault
}

type place struct{ line, column int }

func (p place) after(text string) place {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		p = place{p.line + strings.Count(text, "\n"), 1}
		text = text[last+1:]
	}
	p.column += utf8.RuneCountInString(text)
	return p
}

func (e *Error) locate(source string, offset int) {
	at := place{1, 1}.after(source[:min(offset, len(source))])
	e.Line = at.line
	e.Column = at.column
}

// locateAll finds the places of many offsets in one pass over source.
func locateAll(source string, offsets []int) []place {
	order := make([]int, len(offsets))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(offsets[a], offsets[b]) })
	places := make([]place, len(offsets))
	at, from := place{1, 1}, 0
	for _, i := range order {
		to := min(offsets[i], len(source))
		at = at.after(source[from:to])
		from = to
		places[i] = at
	}
	return places
}

// Nearest returns the known name that name is most likely a misspelling of, if any is close.
func Nearest(name string, known []string) (string, bool) {
	const longestName = 200
	if len(name) > longestName {
		return "", false
	}
	lower := strings.ToLower(name)
	best := ""
	found := false
	limit := min(max(len(name)/3, 1), 3)
	for _, candidate := range known {
		if candidate == name || len(candidate) > len(name)+limit || len(candidate) < len(name)-limit {
			continue
		}
		if d := distance(lower, strings.ToLower(candidate)); d <= limit && d < max(len(name), len(candidate)) {
			best = candidate
			found = true
			limit = d - 1
		}
	}
	return best, found
}

// distance is the edit distance, in which swapping two neighbours counts as one edit.
func distance(a, b string) int {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			if a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
				return 1
			}
			break
		}
	}
	return levenshtein.ComputeDistance(a, b)
}

func hint(name string, known []string) string {
	if nearest, ok := Nearest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// quote shows users' text in a message, cut short if it is long.
func quote(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return fmt.Sprintf("%q", text)
}
