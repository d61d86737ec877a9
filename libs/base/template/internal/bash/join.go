// Package bash puts values into a bash script so that they stay data. It parses the
// script with a marker in each value's place, and quotes the value for what it finds
// around the marker.
package bash

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Part is a piece of the author's script, or a value.
type Part struct {
	Text    string
	IsValue bool
}

// A Refusal says why a part cannot be made safe.
type Refusal struct {
	// Part is an index into the parts.
	Part   int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// A marker is a part's index between two private-use characters, which bash takes
// for part of a word, but not of a name.
const markerStart, markerEnd = "\uE000", "\uE001"

var marker = regexp.MustCompile(markerStart + `(\d+)` + markerEnd)

// Join returns the script. Its errors are *Refusal.
func Join(parts []Part) (string, error) {
	first := slices.IndexFunc(parts, func(p Part) bool { return p.IsValue })
	var marked strings.Builder
	for i, part := range parts {
		switch {
		case part.IsValue:
			marked.WriteString(markerStart + strconv.Itoa(i) + markerEnd)
		case first >= 0 && strings.ContainsAny(part.Text, markerStart+"\x00\r"):
			return "", &Refusal{i, "a script with values cannot have the characters NUL, CR or U+E000 in its own text"}
		default:
			marked.WriteString(part.Text)
		}
	}
	if first < 0 {
		return marked.String(), nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(depthGuard{strings.NewReader(marked.String())}, "")
	if err != nil {
		return "", unparsed(err, marked.String(), first)
	}
	s := analyzer{parts: parts, positions: make([]position, len(parts))}
	s.walk(file, position{})
	if s.tooDeep {
		return "", &Refusal{first, errTooDeep.Error()}
	}

	var script strings.Builder
	for i, part := range parts {
		text := part.Text
		if part.IsValue {
			after := ""
			if i+1 < len(parts) && !parts[i+1].IsValue {
				after = parts[i+1].Text
			}
			text, err = s.positions[i].quote(part.Text, script.String(), after)
			if err != nil {
				return "", &Refusal{i, err.Error()}
			}
		}
		script.WriteString(text)
	}
	return script.String(), nil
}

// maxDepth bounds the parser's stack, in frames, and the tree, in nodes.
const maxDepth = 10_000

var errTooDeep = errors.New("the script nests or chains commands too deeply")

// A depthGuard stops the parser, which recurses without a limit and reads a little at a
// time, before it overflows the stack. That would end the process.
type depthGuard struct{ io.Reader }

func (g depthGuard) Read(buffer []byte) (int, error) {
	if runtime.Callers(maxDepth, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return g.Reader.Read(buffer)
}

// unparsed blames the value nearest before the fault, or else the first.
func unparsed(err error, marked string, first int) *Refusal {
	blamed := first
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		upTo := min(int(fault.Pos.Offset())+len(markerStart), len(marked))
		if at := strings.LastIndex(marked[:upTo], markerStart); at >= 0 {
			blamed = markedParts(marked[at:])[0]
		}
	}
	return &Refusal{blamed, fmt.Sprintf("values cannot be placed safely, since the script does not parse as bash with them there: %s",
		marker.ReplaceAllString(err.Error(), "{{ … }}"))}
}

func markedParts(text string) []int {
	var indexes []int
	for _, piece := range strings.Split(text, markerStart)[1:] {
		digits, _, _ := strings.Cut(piece, markerEnd)
		if index, err := strconv.Atoi(digits); err == nil {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
