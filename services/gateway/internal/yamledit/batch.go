package yamledit

import (
	"cmp"
	"slices"
	"strings"
)

// A batch is the changes that the tree has had, and the text has not.
type batch struct {
	lines []string
	spans []span
}

// note keeps the smallest of the entries that hold a change.
func (b *batch) note(spans []span) {
	if len(spans) > 0 {
		b.spans = append(b.spans, spans[len(spans)-1])
	}
}

// Together lets edit call Set and Delete any number of times, for the cost of one: the text is written and
// checked at the end. If it does not read back as was meant, edit is called again, and each change is written alone.
func (d *Document) Together(edit func() error) error {
	trial, err := Parse(d.text)
	if err != nil {
		return err
	}
	before := *d
	b := &batch{lines: strings.SplitAfter(d.text, "\n")}
	trial.batch = b
	*d = *trial
	err = edit()
	intended := d.tree
	*d = before
	slices.SortStableFunc(b.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	if err == nil {
		accepted := d.acceptIfSame(splice(b.lines, b.spans...), intended)
		if accepted {
			return nil
		}
	}
	return edit()
}
