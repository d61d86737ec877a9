package grid

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// FindNamedLayout is [FindLayout] for a table whose names the task gives. Such a table has no header, unless the
// task says so or a row spells those names. It sets s.NoHeader to what it finds.
func FindNamedLayout(sample []*Row, names []string, s *Settings) (Layout, error) {
	layout := Layout{FirstLine: s.StartLine(), Width: len(names)}
	if len(sample) == 0 && s.StartLine() == 1 {
		return layout, rows.Errorf("the file is empty")
	}
	if s.HeaderLine > 0 {
		return layout, nil
	}
	top := sample[:min(len(sample), maxTitleRows)]
	header := slices.IndexFunc(top, func(r *Row) bool { return r.spells(names) })
	isData := func(r *Row) bool { return r.resembles(sample[header+1:]) }
	if header >= 0 && !s.NoHeader && !slices.ContainsFunc(top[:header], isData) {
		return Layout{Above: header, FirstLine: top[header].Line, Width: len(names)}, nil
	}
	isSettled := s.NoHeader || s.SkipLines != nil
	s.NoHeader = true
	if isSettled {
		return layout, nil
	}
	for at := 1; at < len(top) && top[at-1].looksLikeNames(); at++ {
		if top[at].resembles(withoutNotes(sample[at:])) && top[0].hasOnlyNamesAbove(sample[at:]) {
			skip := top[at].Line - 1
			return layout, rows.ErrorAt(top[0].Line, "", "this line (%s, …) looks like a header or a title; set `skip_lines: %d` to start below it, or `no_header: true` to keep it",
				top[0].excerpt(), skip).Suggest("skip_lines", skip)
		}
	}
	return layout, nil
}

// IsHeaderOf reports whether the row has only names, one of which stands above a number, a date or a boolean.
func (r *Row) IsHeaderOf(body []*Row) bool { return r.looksLikeNames() && r.contrastsWith(body) }

// hasOnlyNamesAbove reports whether a row is not the first of a table whose numbers and dates are only missing in it.
func (r *Row) hasOnlyNamesAbove(body []*Row) bool {
	for i, cell := range r.Cells {
		if isWord(cell) && isTypedColumn(body[:min(len(body), 3)], i) {
			return true
		}
	}
	return 2*r.Filled() < len(r.Cells)
}

// resembles reports whether a row has a number, a date or a boolean in a column where the first rows of body have only those.
func (r *Row) resembles(body []*Row) bool {
	for i, cell := range r.Cells {
		if isTyped(cell) && !year.Match(cell.Text) && isTypedColumn(body[:min(len(body), 3)], i) {
			return true
		}
	}
	return false
}

// spells reports whether the row's cells are those names, apart from letter case, spaces and punctuation.
func (r *Row) spells(names []string) bool {
	letters := func(text string) string {
		return strings.Map(func(c rune) rune {
			if unicode.IsLetter(c) || unicode.IsDigit(c) {
				return unicode.ToLower(c)
			}
			return -1
		}, text)
	}
	return slices.EqualFunc(r.Cells, names, func(cell infer.Value, name string) bool { return letters(string(cell.Text)) == letters(name) })
}
