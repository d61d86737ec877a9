package csvfile

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// maxTitleRows is the most title rows that are searched for a header, when the number of fields does not identify
// it.
const maxTitleRows = 20

// withoutLongTitle drops single-field title rows above a short table. They would outnumber its rows, and so be
// taken for its usual width.
func withoutLongTitle(sample []record) []record {
	at := slices.IndexFunc(sample, func(r record) bool { return len(r.fields) > 1 })
	if at <= 0 || at > maxTitleRows {
		return sample
	}
	header, body := sample[at], sample[at+1:]
	ragged := slices.ContainsFunc(body, func(r record) bool { return len(r.fields) != len(header.fields) })
	standsOut := func() bool { return header.contrastsWith(body) || header.filled() > 2 && isSetApart(sample, at) }
	if !ragged && header.looksLikeNames() && standsOut() {
		return sample[at:]
	}
	return sample
}

// isSetApart reports whether an empty row stands above a record.
func isSetApart(sample []record, at int) bool {
	above := sample[at-1]
	next := above.line + 1
	for _, f := range above.fields {
		next += max(bytes.Count(f.text, []byte("\n")), bytes.Count(f.text, []byte("\r")))
	}
	return sample[at].line > next
}

// findHeaderOverTrailingDelimiters returns the index of a header below titles, and the width of its
// rows, if either it or they end in one more delimiter. Otherwise it returns zeros.
func findHeaderOverTrailingDelimiters(sample []record) (header, width int) {
	for at := 1; at < min(len(sample), maxTitleRows); at++ {
		width = widthWithTrailingDelimiter(sample[at:])
		if width == 0 {
			continue
		}
		even, narrower := slices.Clone(sample), min(width, len(sample[at].fields))
		for i := at; i < len(even); i++ {
			even[i].fields = even[i].fields[:narrower]
		}
		if found, ambiguity := findHeader(even); found == at && ambiguity == nil {
			return at, width
		}
	}
	return 0, 0
}

// findHeaderBelowWideTitle returns the index of the header when the first record is as wide as the table but may
// still be a title, such as "Sales, north" above two columns, or any title above one column.
func findHeaderBelowWideTitle(sample []record) (int, error) {
	first := sample[0]
	for at := 1; at < min(len(sample)-1, maxTitleRows); at++ {
		header := sample[at]
		if header.nameAboveTypedColumn(sample[at+1:]) == nil {
			continue
		}
		setApart := isSetApart(sample, at) && !isSetApart(sample, at+1)
		prose := at == 1 && first.isSpaced() && !header.isSpaced() && !sample[2].isSpaced()
		labels := !slices.ContainsFunc(sample[:at], func(r record) bool { return !r.isLabelAndValue() })
		switch {
		case setApart && (labels || prose):
			return at, nil
		case setApart, labels, prose, at == 1 && len(first.fields) == 1 && len(sample) > 3:
			return 0, ambiguousTitleError(first, header)
		}
	}
	return 0, nil
}

// checkSecondHeader returns an error if the second record may be the real header, as under the title
// "Report,Sales". A valid file with one word above its numbers has the same shape, so the first record must also
// have a typical title word, or the second a typical column name.
func checkSecondHeader(table []record, s *settings) error {
	const enoughRows = 3
	if len(table) < 2+enoughRows {
		return nil
	}
	first, second := table[0], table[1]
	name := second.nameAboveTypedColumn(table[2:])
	if name == nil || s.isNull(name) || oddNumber.Match(name) {
		return nil
	} else if !titleWord.Match(first.fields[0].text) && !headingWord.Match(name) {
		return nil
	}
	return errorAt(second.line, "", "%s is the only text in its column, so this line may be the header and line %d a title; set `header_line` to %d or %[2]d",
		rowdata.Excerpt(name), first.line, second.line)
}

// titleWord matches words that are typical of a title, and headingWord typical names of numeric or date columns.
var (
	titleWord   = regexp.MustCompile(`(?i)\b(report|export|extract|summary|overview|statement|generated|printed)\b`)
	headingWord = regexp.MustCompile(`(?i)(^|[\W_])(amount|value|count|number|qty|quantity|price|cost|revenue|sales|balance|date|year|id)($|[\W_])`)
)

// oddNumber matches what is meant as a number, and not as a name: #DIV/0!, Infinity, about 5.
var oddNumber = regexp.MustCompile(`^(?i)(\PL|inf(inity)?$|.*\s\d)`)

func ambiguousTitleError(first, header record) error {
	return errorAt(first.line, "", "cannot tell whether this line (%s) is a title or the header; set `header_line` to %d or %d",
		rowdata.Excerpt(first.fields[0].text), header.line, first.line)
}

// nameAboveTypedColumn returns a field of the record that has only numbers, dates or booleans below it. It returns
// nil if there is none, or if the record does not look like a header.
func (r record) nameAboveTypedColumn(body []record) []byte {
	if r.filled() < len(r.fields) || !r.looksLikeNames() {
		return nil
	}
	for i, f := range r.fields {
		if text := trim(f.text); looksLike(text) == rows.Text && !noValue.Match(text) && isTyped(body, i) {
			return text
		}
	}
	return nil
}

// isLabelAndValue reports whether the record starts as "Report:,Sales" does.
func (r record) isLabelAndValue() bool {
	isLabel := func(f field) bool { return bytes.HasSuffix(trim(f.text), []byte(":")) }
	return len(r.fields) > 1 && isLabel(r.fields[0]) && !isLabel(r.fields[1])
}

// isSpaced reports whether a space follows the first delimiter, as it follows a comma in a sentence.
func (r record) isSpaced() bool {
	return len(r.fields) > 1 && bytes.HasPrefix(r.fields[1].text, []byte(" "))
}
