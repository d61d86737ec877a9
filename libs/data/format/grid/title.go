package grid

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// maxTitleRows is the most title rows that are searched for a header, when the number ocell infer.Values does not identify
// it.
const maxTitleRows = 20

// withoutLongTitle drops one-cell title rows above a short table. They would outnumber its rows, and so be
// taken for its usual width.
func withoutLongTitle(sample []*Row) []*Row {
	at := slices.IndexFunc(sample, func(r *Row) bool { return len(r.Cells) > 1 })
	if at <= 0 || at > maxTitleRows {
		return sample
	}
	header, body := sample[at], sample[at+1:]
	ragged := slices.ContainsFunc(body, func(r *Row) bool { return len(r.Cells) != len(header.Cells) })
	standsOut := func() bool { return header.contrastsWith(body) || header.Filled() > 2 && sample[at].AfterGap }
	if !ragged && header.looksLikeNames() && standsOut() {
		return sample[at:]
	}
	return sample
}

// findHeaderOverTrailingDelimiters returns the index of a header below titles, and the width of its
// rows, if either it or they end in one more delimiter. Otherwise it returns zeros.
func findHeaderOverTrailingDelimiters(sample []*Row) (header, width int) {
	for at := 1; at < min(len(sample), maxTitleRows); at++ {
		width = widthWithTrailingDelimiter(sample[at:])
		if width == 0 {
			continue
		}
		even, narrower := slices.Clone(sample), min(width, len(sample[at].Cells))
		for i := at; i < len(even); i++ {
			cut := *even[i]
			cut.Cells = cut.Cells[:narrower]
			even[i] = &cut
		}
		if found, ambiguity := findHeader(even); found == at && ambiguity == nil {
			return at, width
		}
	}
	return 0, 0
}

// findHeaderBelowWideTitle returns the index of the header when the first row is as wide as the table but may
// still be a title, such as "Sales, north" above two columns, or any title above one column.
func findHeaderBelowWideTitle(sample []*Row) (int, error) {
	first := sample[0]
	for at := 1; at < min(len(sample)-1, maxTitleRows); at++ {
		header := sample[at]
		if header.nameAboveTypedColumn(sample[at+1:]) == nil {
			continue
		}
		setApart := sample[at].AfterGap && !sample[at+1].AfterGap
		prose := at == 1 && first.isSpaced() && !header.isSpaced() && !sample[2].isSpaced()
		labels := !slices.ContainsFunc(sample[:at], func(r *Row) bool { return !r.isLabelAndValue() })
		switch {
		case setApart && (labels || prose):
			return at, nil
		case setApart, labels, prose, at == 1 && len(first.Cells) == 1 && len(sample) > 3:
			return at, ambiguousTitleError(first, header)
		}
	}
	return 0, nil
}

// checkSecondHeader returns an error if the second row may be the real header, as under the title
// "Report,Sales". A valid file with one word above its numbers has the same shape, so the first row must also
// have a typical title word, or the second a typical column name.
func checkSecondHeader(table []*Row, nulls []string) error {
	const enoughRows = 3
	if len(table) < 2+enoughRows {
		return nil
	}
	first, second := table[0], table[1]
	name := second.nameAboveTypedColumn(table[2:])
	if name == nil || slices.Contains(nulls, string(name)) || oddNumber.Match(name) {
		return nil
	}
	if !titleWord.Match(first.Cells[0].Text) && !headingWord.Match(name) {
		return nil
	}
	return rows.ErrorAt(second.Line, "", "%s is the only text in its column, so this line may be the header and line %d a title; set `header_line` to %d or %[2]d",
		rowdata.Excerpt(name), first.Line, second.Line).SuggestEither("header_line", second.Line, first.Line)
}

// titleWord matches words that are typical of a title, and headingWord typical names of numeric or date columns.
var (
	titleWord   = regexp.MustCompile(`(?i)\b(report|export|extract|summary|overview|statement|generated|printed)\b`)
	headingWord = regexp.MustCompile(`(?i)(^|[\W_])(amount|value|count|number|qty|quantity|price|cost|revenue|sales|balance|date|year|id)($|[\W_])`)
)

// oddNumber matches what is meant as a number, and not as a name: #DIV/0!, Infinity, about 5.
var oddNumber = regexp.MustCompile(`^(?i)(\PL|inf(inity)?$|.*\s\d)`)

func ambiguousTitleError(first, header *Row) error {
	return rows.ErrorAt(first.Line, "", "cannot tell whether this line (%s) is a title or the header; set `header_line` to %d or %d",
		first.excerpt(), header.Line, first.Line).SuggestEither("header_line", header.Line, first.Line)
}

// nameAboveTypedColumn returns a cell of the row that has only numbers, dates or booleans below it. It returns
// nil if there is none, or if the row does not look like a header.
func (r *Row) nameAboveTypedColumn(body []*Row) []byte {
	if r.Filled() < len(r.Cells) || !r.looksLikeNames() {
		return nil
	}
	for i, cell := range r.Cells {
		if isWord(cell) && isTypedColumn(body, i) {
			return infer.Trim(cell.Text)
		}
	}
	return nil
}

// isLabelAndValue reports whether the row starts as "Report:,Sales" does.
func (r *Row) isLabelAndValue() bool {
	isLabel := func(cell infer.Value) bool { return bytes.HasSuffix(infer.Trim(cell.Text), []byte(":")) }
	return len(r.Cells) > 1 && isLabel(r.Cells[0]) && !isLabel(r.Cells[1])
}

// isSpaced reports whether a space follows the first delimiter, as it follows a comma in a sentence.
func (r *Row) isSpaced() bool {
	return len(r.Cells) > 1 && bytes.HasPrefix(r.Cells[1].Text, []byte(" "))
}
