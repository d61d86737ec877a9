package csvfile

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A layout is the head of a file as split by one delimiter.
type layout struct {
	grid.Layout
	dialect
	fit       float64 // the share of records that are as wide as the header, if it has several fields
	ambiguity error   // why the header's place is not certain
}

// separatorLine is the first line with which a file tells Excel its delimiter.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n\x00[:^ascii:]])"?[,;\t| ]*(\r|\n|$)`)

// findLayout tries each possible delimiter on the head of a file, and keeps
// the one that makes the best table.
func findLayout(text decoded, s *settings, nulls []string) (layout, error) {
	candidates, firstLine := []byte(delimiters), s.StartLine()
	if s.Style.Mark == ',' {
		candidates = []byte(";,\t|") // so that a lone column of 1,5 is not split
	}
	if match := separatorLine.FindSubmatch(text.head); match != nil {
		candidates = match[1]
		firstLine = max(2, firstLine)
	}
	if s.delimiter != 0 {
		candidates = []byte{s.delimiter}
	}
	var trials []layout
	for i, delimiter := range candidates {
		if i == 0 || bytes.IndexByte(text.head, delimiter) >= 0 {
			d := dialect{delimiter: delimiter, escape: s.escape}
			trials = append(trials, newLayout(sampleRecords(text, d, firstLine), d, s, nulls))
		}
	}
	slices.SortStableFunc(trials, compareLayouts)
	best := trials[0]
	best.FirstLine = max(best.FirstLine, firstLine)
	if len(trials) > 1 && best.fit > 0 && compareLayouts(best, trials[1]) == 0 {
		return best, rows.ErrorAt(best.FirstLine, "", "both %q and %q split the file into %d columns; set `delimiter`", best.delimiter, trials[1].delimiter, best.Width).
			SuggestEither("delimiter", string(best.delimiter), string(trials[1].delimiter))
	}
	return best, best.ambiguity
}

func compareLayouts(a, b layout) int {
	return cmp.Or(cmp.Compare(b.fit, a.fit), cmp.Compare(b.Width, a.Width))
}

func newLayout(sample []*grid.Row, d dialect, s *settings, nulls []string) layout {
	l := layout{dialect: d}
	l.Layout, l.ambiguity = grid.FindLayout(sample, &s.Settings, nulls)
	for i, r := range sample[l.Above:] {
		if l.Width > 1 && (i == 0 || len(r.Cells) == l.Width) {
			l.fit++
		}
	}
	l.fit /= float64(max(1, len(sample)))
	return l
}

// sampleRecords returns the first records that are not empty. It stops at a
// malformed one, which the real reading will report.
func sampleRecords(text decoded, d dialect, firstLine int) []*grid.Row {
	return sample(text, d, firstLine, (*scanner).scan)
}

func sample(text decoded, d dialect, firstLine int, scan func(*scanner) (*grid.Row, error)) (sampled []*grid.Row) {
	scanner := newScanner(decoded{head: text.head}, d)
	if scanner.skipTo(firstLine) != nil {
		return nil
	}
	for afterGap := false; len(sampled) < grid.SampleRows; {
		r, err := scan(scanner)
		cutShort := text.rest != nil && len(scanner.pending) == 0
		if err != nil || r.Fault != nil || cutShort && len(sampled) > 0 {
			break
		}
		r.AfterGap = afterGap
		afterGap = r.IsEmpty()
		if !afterGap {
			sampled = append(sampled, r.Clone())
		}
	}
	return sampled
}

// explainWidth is [grid.Sheet.Explain].
func (l layout) explainWidth(row *grid.Row, refusal *rows.Error) {
	if len(row.Cells) > l.Width {
		refusal.Cause += fmt.Sprintf("; a value that holds %q needs quotes", l.delimiter)
	}
	hasBackslash := bytes.Contains(row.Raw, []byte(`\"`)) || bytes.Contains(row.Raw, []byte{'\\', l.delimiter}) || bytes.HasSuffix(row.Raw, []byte(`\`))
	if l.escape == 0 && hasBackslash {
		suggestEscape(refusal)
	}
}
