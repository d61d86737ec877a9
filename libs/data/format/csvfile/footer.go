package csvfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

const maxFooterRows = 100

// watchForNotes counts the rows that look like footnotes: they start with a phrase below an empty row, and only
// their first field is filled. A spreadsheet pads such rows to the table's width, so the number of fields does not
// identify them.
func (r *records) watchForNotes(row record) {
	if r.notes == 0 && (row.line != r.afterGap || r.count == 0 || r.width == 1) {
		return
	}
	text := trim(row.fields[0].text)
	switch {
	case row.filled() != 1 || len(text) == 0:
		r.notes = 0
	case r.notes > 0:
		r.notes++
	case bytes.ContainsAny(text, " :") && looksLike(text) == rows.Text:
		r.notes = 1
		r.noteLine = row.line
	}
}

var totalLabel = regexp.MustCompile(`^(?i)(grand )?(totals?|totale|sum|summe|gesamt):?$`)

func (r record) looksLikeTotal() bool {
	label := trim(r.fields[0].text)
	for i := 1; len(label) == 0 && i < len(r.fields); i++ {
		label = trim(r.fields[i].text)
	}
	// Checking the first letter avoids the regular expression for nearly every row.
	if len(label) < 3 || len(label) > 13 || strings.IndexByte("gst", label[0]|0x20) < 0 || !totalLabel.Match(label) {
		return false
	}
	return slices.ContainsFunc(r.fields, func(f field) bool { return looksLike(f.text) == rows.Decimal })
}

// scanBeforeFooter returns the next record that is not in the footer, by reading FooterRows records ahead.
func (r *records) scanBeforeFooter() (record, error) {
	footer := 0
	if r.settings.FooterRows != nil {
		footer = *r.settings.FooterRows
	}
	for len(r.ahead) <= footer {
		row, err := r.scanFilled()
		if err != nil || footer == 0 {
			return row, err
		}
		r.ahead = append(r.ahead, row.clone())
	}
	row := r.ahead[0]
	r.ahead = slices.Delete(r.ahead, 0, 1)
	return row, nil
}

// endsInTotal reports whether the latest row looks like a total, and no other does.
func (r *records) endsInTotal() bool { return r.totalLine > 0 && r.totals == 1 && r.count > 2 }
