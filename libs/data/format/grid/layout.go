package grid

import (
	"cmp"
	"slices"
)

// SampleRows is how many of a file's first rows [FindLayout] is given.
const SampleRows = 200

// A Layout says where a file's table is.
type Layout struct {
	// Above is how many rows of the sample stand above the table.
	Above int
	// FirstLine is that of the header, or of the data when there is none.
	FirstLine int
	// Width is how many cells a data row has. A trailing delimiter may make the header's differ by one.
	Width int
}

// FindLayout takes a file's first rows that are not empty, from [Settings.StartLine] on.
// With an error, which says why the place of the table is not certain, the layout is the best guess.
func FindLayout(sample []*Row, s *Settings, nulls []string) (Layout, error) {
	if len(sample) == 0 {
		return Layout{FirstLine: s.StartLine()}, nil
	}
	if s.NoHeader {
		return layoutWithoutHeader(sample, s)
	}
	header, width := 0, widthWithTrailingDelimiter(sample)
	var ambiguity error
	if s.HeaderLine == 0 {
		header, width, ambiguity = searchHeader(withoutNotes(sample), s)
	}
	table := withoutNotes(sample[header:])
	if ambiguity == nil && s.UnitRows == nil {
		ambiguity = checkUnitRow(table[1:])
	}
	if ambiguity == nil && s.UnitRows == nil && s.HeaderLine == 0 {
		ambiguity = checkSecondHeader(table, nulls)
	}
	width = cmp.Or(width, widthWithTrailingDelimiter(table), len(table[0].Cells))
	return Layout{Above: header, FirstLine: table[0].Line, Width: width}, ambiguity
}

// searchHeader returns the index of the header, and the width of the data rows if that is not the header's.
func searchHeader(sample []*Row, s *Settings) (header, width int, ambiguity error) {
	width = widthWithTrailingDelimiter(sample)
	if width == 0 {
		header, width = findHeaderOverTrailingDelimiters(sample)
	}
	if width == 0 {
		header, ambiguity = findHeader(sample)
	}
	if header == 0 && ambiguity == nil && s.UnitRows == nil {
		header, ambiguity = findHeaderBelowWideTitle(sample)
	}
	if first := findTable(sample[:header]); first != nil {
		ambiguity = twoTablesError(first, sample[header])
	}
	return header, width, ambiguity
}

// withoutNotes drops the rows of one cell at the end of a wider table. They could outnumber its rows.
func withoutNotes(sample []*Row) []*Row {
	end := len(sample)
	for end > 0 && sample[end-1].Filled() == 1 {
		end--
	}
	if end < 2 || sample[end-2].Filled() == 1 {
		return sample
	}
	return sample[:end]
}

// widthWithTrailingDelimiter returns the width of the data rows if all of them,
// or else the header alone, end in one more delimiter. Otherwise it returns 0.
func widthWithTrailingDelimiter(sample []*Row) int {
	header, body := sample[0], sample[1:]
	if len(body) == 0 {
		return 0
	}
	width := len(body[0].Cells)
	for _, r := range body {
		rowTrails := width == len(header.Cells)+1 && r.endsBlank() && header.Filled() > 1
		headerTrails := width == len(header.Cells)-1 && header.endsBlank()
		if len(r.Cells) != width || !rowTrails && !headerTrails {
			return 0
		}
	}
	return width
}

// findHeader returns the index of the header. It skips title rows only when there is evidence for them, because a
// wrong guess would lose a data row or the column names.
func findHeader(sample []*Row) (int, error) {
	at, first := firstFullRow(sample), sample[0]
	if at == 0 {
		return 0, checkIsHeader(sample, 0)
	}
	header, above := sample[at], sample[at-1]
	setApart := header.AfterGap || above.isComment()
	switch {
	case header.looksLikeNames() && (setApart || header.contrastsWith(sample[at+1:]) || header.namesYears(sample[at+1:])):
		return at, checkIsHeader(sample, at)
	case header.looksLikeNames():
		return at, ambiguousTitleError(first, header)
	case areTitles(sample[:at], header) && header.looksLikeData(sample[at+1:]):
		return at, checkIsHeader(sample, at)
	case first.Filled() == 1 && len(first.Cells) > 2:
		return at, ambiguousTitleError(first, header)
	}
	return 0, checkIsHeader(sample, 0)
}

// firstFullRow returns the index of the first row that is as wide and about as full as the table's, or else 0.
func firstFullRow(sample []*Row) int {
	width, fullest := usualWidth(withoutLongTitle(sample)), 0
	for _, r := range sample {
		fullest = max(fullest, r.Filled())
	}
	return max(0, slices.IndexFunc(sample, func(r *Row) bool {
		sparse := r.endsBlank() && 2*r.Filled() <= fullest
		return len(r.Cells) >= width && !sparse && !(r.isComment() && len(r.Cells) != width)
	}))
}

// usualWidth returns the commonest number of cells, the greater on a tie.
func usualWidth(sample []*Row) int {
	counts, usual := map[int]int{}, 0
	for _, r := range sample {
		n := len(r.Cells)
		counts[n]++
		if counts[n] > counts[usual] || counts[n] == counts[usual] && n > usual {
			usual = n
		}
	}
	return usual
}
