package csvfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

const maxFooterRows = 100

// watchForNotes counts rows with only a first field, from a phrase below an empty row on. A
// spreadsheet pads such notes to the table's width, so their shape does not give them away.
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
	// The first letter spares nearly every row the regular expression.
	if len(label) < 3 || len(label) > 13 || strings.IndexByte("gst", label[0]|0x20) < 0 || !totalLabel.Match(label) {
		return false
	}
	return slices.ContainsFunc(r.fields, func(f field) bool { return looksLike(f.text) == rows.Decimal })
}

// scanBeforeFooter stays FooterRows records behind the scanner.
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
