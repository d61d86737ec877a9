package excelfile

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// cellOptions say which cells are faults.
type cellOptions struct {
	// nulls may list an error, such as #N/A.
	nulls []string
	// distrustsZeros says that a formula's result of 0 only holds the place of one that was never calculated.
	distrustsZeros bool
}

// A cellReader turns the cells of a sheet into values.
type cellReader struct {
	cellOptions
	workbook *workbook
	part     *openPart
	strings  sharedStrings
	// texts backs the values of the current row, and stored is the current cell's content.
	texts, stored []byte
	// hasResults says that some formula so far has had a result other than 0.
	hasResults bool
}

// A cell is what the tags of one say. Its content is in [cellReader.stored].
type cell struct {
	kind                 cellKind
	format               numberFormat
	hasFormula, hasValue bool
}

type cellKind uint8

const (
	numberCell cellKind = iota
	sharedCell
	textCell
	booleanCell
	errorCell
	isoCell
)

func parseCellKind(attribute []byte) cellKind {
	switch string(attribute) {
	case "n", "":
		return numberCell
	case "s":
		return sharedCell
	case "b":
		return booleanCell
	case "e":
		return errorCell
	case "d":
		return isoCell
	default:
		return textCell
	}
}

// What is wrong with a cell.
const (
	isError       = "is an error; mend the workbook or, if it means no value, list it in `nulls`"
	isUnsaved     = "has no saved result, as the program that wrote it does not calculate; open the workbook in a spreadsheet program and save it"
	isNoDate      = "is formatted as a date, but is none; change its format or, if it means no value, list it in `nulls`"
	isNoNumber    = "is stored as a number, but is none"
	isInvalidText = "holds a NUL character, or bytes that are not UTF-8"
)

// readCell reads the cell whose start tag was the latest, and moves column from the one before to its own.
// With a complaint, the value is the cell's content as text.
func (r *cellReader) readCell(column *int) (_ infer.Value, complaint string, _ error) {
	var c cell
	*column++
	for i := range r.part.attributes {
		switch a := &r.part.attributes[i]; string(a.name) {
		case "r":
			*column = parseColumn(a.value)
		case "t":
			c.kind = parseCellKind(a.value)
		case "s":
			if style := parseIndex(a.value); style >= 0 && style < len(r.workbook.formats) {
				c.format = r.workbook.formats[style]
			}
		}
	}
	if r.part.kind == emptyTag {
		return infer.Value{}, "", nil
	}
	if err := r.readContent(&c); err != nil {
		return infer.Value{}, "", err
	}
	if c.hasFormula && r.isUnsaved(&c) {
		return infer.Value{Text: []byte("=…")}, isUnsaved, nil
	}
	return r.valueOf(&c)
}

func (r *cellReader) readContent(c *cell) (err error) {
	r.stored = r.stored[:0]
	for err == nil {
		if err := r.part.scan(); err != nil {
			return err
		}
		switch string(r.part.name) {
		case "c":
			return nil
		case "f":
			c.hasFormula = true
		case "v":
			c.hasValue = true
			if r.part.kind == endTag && (c.kind == textCell || c.kind == errorCell) {
				r.stored = appendDecoded(r.stored[:0], r.part.text)
			} else if r.part.kind == endTag {
				r.stored = append(r.stored[:0], infer.Trim(r.part.text)...)
			}
		case "is":
			c.kind = textCell
			c.hasValue = true
			r.stored, err = r.part.appendRichText(r.stored[:0])
		}
	}
	return err
}

// isUnsaved reports whether a formula lacks its result. Only text may be an empty one.
func (r *cellReader) isUnsaved(c *cell) bool {
	isZero := c.kind == numberCell && string(r.stored) == "0"
	isMissing := !c.hasValue || len(r.stored) == 0 && c.kind != textCell
	r.hasResults = r.hasResults || !isZero && !isMissing
	return isMissing || isZero && r.distrustsZeros
}

func (r *cellReader) valueOf(c *cell) (value infer.Value, complaint string, err error) {
	start, ok := len(r.texts), true
	switch {
	case len(r.stored) == 0:
	case c.kind == sharedCell:
		index := parseIndex(r.stored)
		if index < 0 {
			return value, "", damaged("a cell refers to text that it lacks")
		}
		r.texts, err = r.strings.appendString(r.texts, index)
	case c.kind == textCell:
		r.texts = append(r.texts, r.stored...)
	case c.kind == booleanCell:
		truth, _ := rows.ParseBoolean(r.stored)
		r.texts = strconv.AppendBool(r.texts, truth)
		value.Type = rows.Boolean
	case c.kind == errorCell:
		return r.asStored(isError)
	case c.kind == isoCell:
		r.texts, value.Type, ok = appendISO(r.texts, r.stored, c.format)
	case c.format.kind >= dateFormat:
		r.texts, value.Type, ok = r.workbook.appendSerial(r.texts, r.stored, c.format)
	default:
		return r.numberOf(c)
	}
	if !ok {
		return r.asStored(isNoDate)
	}
	value.Text = r.texts[start:]
	if value.Type != rows.Text {
		return value, "", nil
	}
	if len(value.Text) == 0 && c.hasValue && !c.hasFormula && c.format.kind == textFormat {
		value = infer.Value{Text: []byte{}, Quoted: true} // elsewhere, empty text only stands for an empty cell
	}
	if !utf8.Valid(value.Text) || bytes.IndexByte(value.Text, 0) >= 0 {
		complaint = isInvalidText
	}
	return value, complaint, err
}

func (r *cellReader) numberOf(c *cell) (value infer.Value, complaint string, _ error) {
	var ok bool
	start := len(r.texts)
	r.texts, value.Type, ok = appendNumber(r.texts, r.stored)
	if !ok {
		return r.asStored(isNoNumber)
	}
	value.Text = r.texts[start:]
	if c.format.kind == codeFormat && value.Type == rows.Integer && value.Text[0] != '-' {
		start = len(r.texts)
		r.texts = appendCode(r.texts, value.Text, c.format.pattern)
		value = infer.Value{Text: r.texts[start:], Literal: true}
	}
	return value, "", nil
}

// asStored gives a cell that has no value. That is no fault if the task lists it as NULL.
func (r *cellReader) asStored(complaint string) (infer.Value, string, error) {
	start := len(r.texts)
	r.texts = append(r.texts, r.stored...)
	if slices.Contains(r.nulls, string(r.stored)) {
		complaint = ""
	}
	return infer.Value{Text: r.texts[start:]}, complaint, nil
}

func (r *cellReader) faultOf(value infer.Value, complaint string, line, column int) *grid.Fault {
	subject := rowdata.Excerpt(value.Text)
	if complaint == isUnsaved {
		subject = "the formula"
	}
	fault := rows.ErrorAt(line, "", "%s in cell %s %s", subject, cellName(line, column), complaint)
	if complaint == isError || complaint == isNoDate {
		fault.SetFix("nulls", append(slices.Clone(r.nulls), string(value.Text)))
	}
	return &grid.Fault{Error: *fault, Cell: column + 1, OfFile: complaint == isUnsaved}
}
