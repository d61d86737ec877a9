package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxProblems keeps the report on a file that is wrong throughout short, and quick to make.
	maxProblems = 50
	// maxMessage is in bytes. A longer message, which quotes something long, loses its middle.
	maxMessage = 600
)

// A Place is a position in a file. Lines and columns count from 1.
type Place struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// A Problem is one reason to refuse a file.
type Problem struct {
	Place
	Message string `json:"message"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

func (p Problem) String() string { return p.Place.String() + ": " + p.Message }

// Problems is the error of a file that is wrong, as opposed to one that could not be read.
type Problems []Problem

// Error gives one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Add does nothing once the list is Full.
func (ps *Problems) Add(at Place, format string, args ...any) {
	if ps.Full() {
		return
	}
	message := fmt.Sprintf(format, args...)
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage/2]+" … "+message[len(message)-maxMessage/2:], "")
	}
	*ps = append(*ps, Problem{at, message})
}

// Full reports whether there are as many as are worth telling of.
func (ps *Problems) Full() bool { return len(*ps) >= maxProblems }

// Sorted also merges repeats, which a fault in `defaults` gives once for each task.
func (ps Problems) Sorted() Problems {
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	seen := map[Problem]bool{}
	return slices.DeleteFunc(ps, func(p Problem) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
}
