package grid

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A body gives the data rows of a table, each as wide as the header.
type body struct {
	*Table
	source  Source
	names   []string
	unnamed []bool // which of names were made up for an empty heading
	// header is kept to recognise a repeat. It is nil unless it differs in type from the first row.
	header *Row
	watch  footerWatch
	count  int // of the rows given so far
}

func (t *Table) openBody() (*body, error) {
	source, err := t.sheet.Open()
	if err != nil {
		return nil, err
	}
	b := &body{Table: t, source: source, watch: footerWatch{settings: &t.settings, profile: newProfile(t.sheet.Width)}}
	if err := b.readHead(); err != nil {
		b.close()
		return nil, err
	}
	if size := orZero(t.settings.FooterRows); size > 0 {
		b.source = &footerCutter{Source: source, size: size}
	}
	return b, nil
}

func (b *body) close() { _ = b.source.Close() } // nothing was written, so nothing can be lost

// readHead reads all that stands above the data, and names the columns.
func (b *body) readHead() error {
	b.names = make([]string, b.sheet.Width)
	if !b.settings.NoHeader || b.sheet.Width == 0 {
		if err := b.readHeader(); err != nil {
			return err
		}
	}
	copy(b.names, b.sheet.Names)
	for range orZero(b.settings.UnitRows) {
		if _, err := b.source.Scan(); err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if err != nil {
			break
		}
	}
	written := slices.Clone(b.names)
	rows.NameApart(b.names)
	madeUp := slices.Clone(b.names)
	err := rows.ApplyRenames(b.names, b.options.Rename)
	for i, name := range b.names {
		b.unnamed = append(b.unnamed, written[i] == "" && name == madeUp[i])
	}
	return err
}

func (b *body) readHeader() error {
	header, err := b.source.Scan()
	switch {
	case errors.Is(err, io.EOF) && b.settings.HeaderLine > 0:
		return rows.Errorf("header_line is %d, but the file ends before it", b.settings.HeaderLine)
	case errors.Is(err, io.EOF) && orZero(b.settings.SkipLines) > 0:
		return rows.Errorf("skip_lines is %d, which leaves nothing of the file", *b.settings.SkipLines)
	case errors.Is(err, io.EOF):
		return rows.Errorf("the file is empty: it has no header")
	case err != nil:
		return err
	case header.Fault != nil:
		return headerError(header)
	}
	b.header = header.Clone()
	for i := range min(len(b.names), len(header.Cells)) {
		b.names[i] = string(infer.Trim(header.Cells[i].Text))
	}
	return nil
}

// next returns the next data row, or io.EOF. If the task rejects rows, the row may have a fault of its own.
func (b *body) next() (_ *Row, fault *rows.Error, _ error) {
	row, fits, err := b.scan()
	if errors.Is(err, io.EOF) {
		if refusal := b.watch.check(place{}); refusal != nil {
			return nil, nil, refusal
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if fits && row.Fault == nil {
		b.count++
		return row, nil, nil
	}
	if row.Fault != nil && row.Fault.BreaksGuess {
		return nil, nil, format.ErrGuessBroken
	}
	isOwnFault := row.Fault == nil || !row.Fault.OfFile
	if b.options.Reject != nil && isOwnFault {
		return row, b.faultOf(row), nil
	}
	return nil, nil, b.refuse(row)
}

// scan returns the next row that is not a repeat of the header, and whether it has the table's width.
func (b *body) scan() (_ *Row, fits bool, _ error) {
	row, err := b.source.Scan()
	for err == nil && b.repeatsHeader(row) {
		b.watch.current.number++ // since `footer_rows` counts it
		row, err = b.source.Scan()
	}
	if err != nil {
		return nil, false, err
	}
	isSplit := row.Fault == nil || row.Fault.Cell > 0
	for isSplit && b.settings.PadShortRows && len(row.Cells) < b.sheet.Width {
		row.Cells = append(row.Cells, infer.Value{})
	}
	fits = isSplit && len(row.Cells) == b.sheet.Width
	b.watch.observe(row, fits)
	return row, fits, nil
}

// repeatsHeader reports whether a row repeats the header, as in concatenated files. If the first data row is all
// text too, such a row could be data, so it is kept.
func (b *body) repeatsHeader(row *Row) bool {
	if b.header == nil {
		return false
	}
	if b.watch.current.exists() {
		return b.header.isRepeatedBy(row)
	}
	if len(b.header.Cells) == 1 || !b.header.contrastsWith([]*Row{row}) {
		b.header = nil
	}
	return false
}

func (r *Row) isRepeatedBy(row *Row) bool {
	if len(row.Cells) != len(r.Cells) {
		return false
	}
	for i := len(r.Cells) - 1; i > 0; i-- {
		if !bytes.Equal(r.Cells[i].Text, row.Cells[i].Text) {
			return false
		}
	}
	// In concatenated files, a repeated header may start with a byte-order mark. The first name's quotes are then
	// read as text.
	name, marked := bytes.CutPrefix(row.Cells[0].Text, []byte("\ufeff"))
	if marked {
		name = bytes.Trim(name, `"`)
	}
	return bytes.Equal(r.Cells[0].Text, name)
}
