package grid

import (
	"errors"
	"fmt"
	"io"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// headerError is for a header that has a fault.
func headerError(header *Row) error {
	refusal := header.Fault.Error
	if header.Fault.Cell == 0 && refusal.Fix == nil {
		refusal.Cause += fmt.Sprintf("; if the line is a title, set `skip_lines: %d`", header.Line)
		refusal.SetFix("skip_lines", header.Line)
	}
	return &refusal
}

// faultOf says what is wrong with a row that has a fault, or too many or too few cells.
func (b *body) faultOf(row *Row) *rows.Error {
	if row.Fault != nil {
		fault := row.Fault.Error
		if cell := row.Fault.Cell; cell > 0 && cell <= len(b.names) {
			fault.Column = b.names[cell-1]
		}
		return &fault
	}
	model := fmt.Sprintf("line %d", b.sheet.FirstLine)
	if b.settings.NoHeader {
		model = "the table"
	}
	fault := rows.ErrorAt(row.Line, "", "the row (%s, …) has %d fields, but %s has %d", row.excerpt(), len(row.Cells), model, b.sheet.Width)
	if len(row.Cells) < b.sheet.Width {
		fault.Cause += "; if the file leaves off empty fields at the end of a row, set `short_rows: pad`"
		fault.SetFix("short_rows", "pad")
	}
	if b.sheet.Explain != nil {
		b.sheet.Explain(row, fault)
	}
	return fault
}

// refuse returns the error for such a row. It reads on, to tell a bad row from the start of a footer or another table.
func (b *body) refuse(row *Row) error {
	refusal, misfit, p := b.faultOf(row), b.watch.current, &b.watch.profile
	if row.Fault != nil && row.Fault.Cell > 0 {
		return refusal
	}
	if b.count == 0 && row.Fault == nil {
		refusal.Cause += "; if the table was misread, set `delimiter`, `decimal`, `header_line` or `skip_lines`"
		return refusal
	}
	first := p.firstColumn()
	startsAsData := p.columns[first].isTyped() && classOf(row, first) >= figure
	isData := !row.AfterGap && (startsAsData || p.resemblesData(row) || b.count == 0)
	isCured := row.Fault != nil && row.Fault.Fix != nil
	if isCured || !b.onlyNotesFollow() {
		return refusal
	}
	if footer := b.watch.check(misfit); footer != nil && (!isData || b.watch.total.exists()) {
		return footer
	}
	count := b.watch.footerFrom(misfit)
	refusal.Cause += fmt.Sprintf("; if it is a note below the table, set `footer_rows: %d`", count)
	if !isData {
		refusal.SetFix("footer_rows", count)
	}
	return refusal
}

// onlyNotesFollow reads on, and reports whether the file ends without another row of this table.
func (b *body) onlyNotesFollow() bool {
	for n := 0; n < maxNoteRows || b.watch.otherTable.exists(); n++ {
		row, fits, err := b.scan()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		isOwn := !b.watch.otherTable.exists() && !b.watch.header.exists() && !b.watch.total.exists()
		if isOwn && fits && b.watch.profile.resemblesData(row) {
			return false
		}
	}
	return false
}
