package yamledit

import (
	"cmp"
	"slices"
	"strings"
)

// A batch is the changes that the tree has had, and the text has not.
type batch struct {
	lines []string
	spots []spot
}

// note keeps the smallest of the entries that hold a change.
func (b *batch) note(spots []spot) {
	if len(spots) > 0 {
		b.spots = append(b.spots, spots[len(spots)-1])
	}
}

// Together lets edit call Set and Delete any number of times, for the cost of one: the text is written and
// checked at the end. If it does not read back as was meant, edit is called again, and each change is written alone.
func (d *Document) Together(edit func() error) error {
	trial, err := Parse(d.text)
	if err != nil {
		return err
	}
	before, b := *d, &batch{lines: strings.SplitAfter(d.text, "\n")}
	trial.batch = b
	*d = *trial
	err = edit()
	meant := d.tree
	*d = before
	slices.SortStableFunc(b.spots, func(a, b spot) int { return cmp.Compare(a.start, b.start) })
	if err == nil && d.adopt(splice(b.lines, b.spots...), meant) {
		return nil
	}
	return edit()
}
