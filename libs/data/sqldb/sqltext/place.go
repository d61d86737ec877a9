package sqltext

import (
	"fmt"
	"sort"
	"strings"
)

// start ties an offset in a Source's text to its place in the template.
type start struct{ offset, line, column int }

// Place names the field, line and column where the author wrote the text at an offset.
func (s *Source) Place(offset int) string {
	offset = min(offset, len(s.Text))
	from := s.starts[sort.Search(len(s.starts), func(i int) bool { return s.starts[i].offset > offset })-1]
	passed := s.Text[from.offset:offset]
	// A tag such as {% if %} leaves nothing in the rendered text, but shifts the position of all that follows it.
	if offset < len(s.Text) && s.Text[offset] != Hole[0] && !strings.Contains(s.template, s.Text[from.offset:offset+1]) {
		if at := s.closestMatch(offset); at >= 0 {
			from = s.starts[0]
			passed = s.template[:at]
		}
	}
	line, column := from.line, from.column
	for _, r := range passed {
		column++
		if r == '\n' {
			line++
			column = 1
		}
	}
	return fmt.Sprintf("%s: line %d, column %d", s.Field, line, column)
}

// closestMatch returns where the template has the most in common with the text around
// an offset, or -1 if it has nothing.
func (s *Source) closestMatch(offset int) int {
	const reach = 80 // in each direction
	common := func(at, from, step int) (n int) {
		for ; n < reach; n++ {
			inBounds := min(at, from) >= 0 && at < len(s.template) && from < len(s.Text)
			if !inBounds || s.template[at] != s.Text[from] {
				break
			}
			at += step
			from += step
		}
		return n
	}
	best, longest := -1, 0
	for at := range len(s.template) {
		if n := common(at, offset, 1) + common(at, offset, -1); n > longest {
			best = at
			longest = n
		}
	}
	return best
}
