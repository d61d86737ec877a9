package csvfile

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// headRecords is how many records are sampled to detect the layout.
const headRecords = 200

// layout says where a file's table is.
type layout struct {
	delimiter byte
	firstLine int // of the header, or of the data when there is none
	width     int // fields in a data row, when trailing delimiters make it differ from the header's
}

// separatorLine is the first line with which a file tells Excel its delimiter.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n\x00[:^ascii:]])"?[,;\t| ]*(\r|\n|$)`)

// findLayout tries each possible delimiter on the head of a file, and keeps
// the one that makes the best table.
func findLayout(text decoded, s *settings) (layout, error) {
	delimiters, firstLine := []byte(",;\t|"), max(1, s.HeaderLine)
	if s.mark == ',' {
		delimiters = []byte(";,\t|") // so that a lone column of 1,5 is not split
	}
	if match := separatorLine.FindSubmatch(text.head); match != nil {
		delimiters = match[1]
		firstLine = max(2, firstLine)
	}
	if s.delimiter != 0 {
		delimiters = []byte{s.delimiter}
	}
	trials := make([]layoutCandidate, len(delimiters))
	for i, delimiter := range delimiters {
		trials[i] = newCandidate(text, delimiter, firstLine, s)
	}
	slices.SortStableFunc(trials, compareCandidates)
	best := trials[0]
	if len(trials) > 1 && best.fit > 0 && compareCandidates(best, trials[1]) == 0 {
		return best.layout, errorAt(best.firstLine, "", "both %q and %q split the file into %d columns; set `delimiter`",
			best.delimiter, trials[1].delimiter, best.headerWidth)
	}
	return best.layout, best.ambiguity
}

// layoutCandidate is the head of a file as split by one delimiter.
type layoutCandidate struct {
	layout
	headerWidth int
	fit         float64 // the share of records that are as wide as the header, if it has several fields
	ambiguity   error   // why the header's place is not certain
}

func compareCandidates(a, b layoutCandidate) int {
	return cmp.Or(cmp.Compare(b.fit, a.fit), cmp.Compare(b.headerWidth, a.headerWidth))
}

func newCandidate(text decoded, delimiter byte, firstLine int, s *settings) layoutCandidate {
	t := layoutCandidate{layout: layout{delimiter: delimiter, firstLine: firstLine}}
	sample := sampleRecords(text, delimiter, firstLine)
	if len(sample) == 0 {
		return t
	}
	header := 0
	if !s.NoHeader {
		t.width = widthWithTrailingDelimiter(sample)
	}
	searchesHeader := s.HeaderLine == 0 && !s.NoHeader
	if searchesHeader && t.width == 0 {
		header, t.width = findHeaderOverTrailingDelimiters(sample)
		if t.width == 0 {
			header, t.ambiguity = findHeader(sample)
		}
	}
	if searchesHeader && header == 0 && t.ambiguity == nil && s.UnitRows == nil {
		header, t.ambiguity = findHeaderBelowWideTitle(sample)
	}
	if t.ambiguity == nil && !s.NoHeader && s.UnitRows == nil {
		t.ambiguity = checkUnitRow(sample[header+1:])
	}
	if t.ambiguity == nil && !s.NoHeader && s.UnitRows == nil && s.HeaderLine == 0 {
		t.ambiguity = checkSecondHeader(sample[header:], s)
	}
	t.firstLine = sample[header].line
	t.headerWidth = cmp.Or(t.width, len(sample[header].fields))
	for i, r := range sample[header:] {
		if t.headerWidth > 1 && (i == 0 || len(r.fields) == t.headerWidth) {
			t.fit++
		}
	}
	t.fit /= float64(len(sample))
	return t
}

// sampleRecords returns the first records that are not empty. It stops at a
// malformed one, which the real reading will report.
func sampleRecords(text decoded, delimiter byte, firstLine int) []record {
	scanner := newScanner(decoded{head: text.head}, delimiter)
	if scanner.skipTo(firstLine) != nil {
		return nil
	}
	var sample []record
	for len(sample) < headRecords {
		r, err := scanner.scan()
		cutShort := text.rest != nil && len(scanner.pending) == 0
		if err != nil || cutShort && len(sample) > 0 {
			break
		}
		if !r.isEmpty() {
			sample = append(sample, r.clone())
		}
	}
	return sample
}

// widthWithTrailingDelimiter returns the width of the data rows if all of them,
// or else the header alone, end in one more delimiter. Otherwise it returns 0.
func widthWithTrailingDelimiter(sample []record) int {
	header, body := sample[0], sample[1:]
	if len(body) == 0 {
		return 0
	}
	width := len(body[0].fields)
	for _, r := range body {
		rowTrails := width == len(header.fields)+1 && r.endsBlank() && header.filled() > 1
		headerTrails := width == len(header.fields)-1 && header.endsBlank()
		if len(r.fields) != width || !rowTrails && !headerTrails {
			return 0
		}
	}
	return width
}

// findHeader returns the index of the header. It skips title rows only when there is evidence for them, because a
// wrong guess would lose a data row or the column names.
func findHeader(sample []record) (int, error) {
	width, fullest := usualWidth(withoutLongTitle(sample)), 0
	for _, r := range sample {
		fullest = max(fullest, r.filled())
	}
	at := slices.IndexFunc(sample, func(r record) bool {
		sparse := r.endsBlank() && 2*r.filled() <= fullest
		return len(r.fields) >= width && !sparse && !(r.isComment() && len(r.fields) != width)
	})
	first := sample[0]
	if at <= 0 {
		if first.looksLikeData(sample[1:]) {
			return 0, errorAt(first.line, "", "the first row (%s, …) looks like data, not column names; set `no_header: true`, or `header_line: %d` if it is the header",
				rowdata.Excerpt(first.fields[0].text), first.line)
		}
		return 0, nil
	}
	header, above := sample[at], sample[at-1]
	setApart := isSetApart(sample, at) || above.isComment()
	switch {
	case header.looksLikeNames() && (setApart || header.contrastsWith(sample[at+1:])):
		return at, nil
	case header.looksLikeNames() || first.filled() == 1 && len(first.fields) > 2:
		return at, ambiguousTitleError(first, header)
	}
	return 0, nil
}

// usualWidth returns the commonest number of fields, the greater on a tie.
func usualWidth(sample []record) int {
	counts, usual := map[int]int{}, 0
	for _, r := range sample {
		n := len(r.fields)
		counts[n]++
		if counts[n] > counts[usual] || counts[n] == counts[usual] && n > usual {
			usual = n
		}
	}
	return usual
}

func (r record) filled() (n int) {
	for _, f := range r.fields {
		if len(trim(f.text)) > 0 {
			n++
		}
	}
	return n
}

func (r record) endsBlank() bool { return len(trim(r.fields[len(r.fields)-1].text)) == 0 }

func (r record) isComment() bool { return bytes.HasPrefix(r.fields[0].text, []byte("#")) }

// looksLikeNames reports whether every field could head a column: words, and
// after the first also years.
func (r record) looksLikeNames() bool {
	for i, f := range r.fields {
		if looksLike(f.text) != rows.Text && (i == 0 || !year.Match(f.text)) {
			return false
		}
	}
	return true
}

var year = regexp.MustCompile(`^\s*(19|20)\d\d\s*$`)

// contrastsWith reports whether the record stands out as a header: one of its fields differs in type from the
// numbers, dates or booleans below it.
func (r record) contrastsWith(body []record) bool {
	for _, row := range body {
		for i := range min(len(r.fields), len(row.fields)) {
			if below := looksLike(row.fields[i].text); below != rows.Text && below != looksLike(r.fields[i].text) {
				return true
			}
		}
	}
	return false
}

func (r record) looksLikeData(body []record) bool {
	for _, f := range r.fields {
		if looksLike(f.text) != rows.Text && !year.Match(f.text) {
			return len(body) > 0 && !r.contrastsWith(body[:1])
		}
	}
	return false
}

// looksLike classifies a single value as Boolean, Decimal, Date or Text.
func looksLike(text []byte) rows.Type {
	text = trim(text)
	if isBoolean(text) {
		return rows.Boolean
	}
	for _, mark := range decimalMarks {
		if _, _, ok := appendNumber(nil, text, mark); ok {
			return rows.Decimal
		}
	}
	for _, order := range dateOrders {
		if _, ok := parseDateTime(text, dateStyle{order: order}); ok {
			return rows.Date
		}
	}
	return rows.Text
}
