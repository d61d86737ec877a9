package excelfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// maxCellLength is how many characters a cell holds in Excel.
const maxCellLength = 32_767

// The widths of columns, in characters, less their margin.
const (
	narrowest = 7
	widest    = 60
)

// A sheetWriter writes one sheet.
type sheetWriter struct {
	name    string
	columns []writtenColumn
	count   int
	scratch []byte
}

type writtenColumn struct {
	rows.Column
	letters string
	width   int
	// asText counts the numbers and times that had to be written as text, and example is the first.
	asText  int
	example string
}

// isNumeric reports whether a cell stores the column's values as numbers.
func (c *writtenColumn) isNumeric() bool {
	return c.Type.IsNumber() || c.Type.HasDate() || c.Type == rows.Time
}

// write sets the rows aside first, since the widths of the columns stand before them in the file.
func (w *sheetWriter) write(out io.Writer, source rows.Reader) error {
	columns := source.Columns()
	if len(columns) == 0 || len(columns) > maxColumns {
		return rows.Errorf("there are %d columns, and a sheet holds 1 to %d", len(columns), maxColumns)
	}
	header := make([][]byte, len(columns))
	for i, c := range columns {
		header[i] = []byte(c.Name)
		if lengthInExcel(c.Name) > maxCellLength {
			return rows.Errorf("the name of column %d is longer than the %d characters of a cell", i+1, maxCellLength)
		}
		bold := displayWidth(header[i]) * 11 / 10
		w.columns = append(w.columns, writtenColumn{Column: c, letters: columnName(i), width: max(narrowest, bold)})
	}
	spooled, err := rows.Spool(rows.Watch(source, func(values [][]byte) error { return w.measure(values, source) }))
	if err != nil {
		return err
	}
	defer spooled.Close()

	buffered := bufio.NewWriterSize(out, 64<<10)
	w.writeHead(buffered)
	_, _ = buffered.Write(w.appendRow(nil, 1, header)) // the next write, or Flush, reports a failure
	for spooled.Next() {
		if _, err := buffered.Write(w.appendRow(buffered.AvailableBuffer(), spooled.Count+1, spooled.Values())); err != nil {
			return err
		}
	}
	if err := spooled.Err(); err != nil {
		return err
	}
	_, _ = buffered.WriteString("</sheetData></worksheet>")
	return buffered.Flush()
}

// measure holds a row to Excel's limits, and widens the columns for it.
func (w *sheetWriter) measure(values [][]byte, source rows.Reader) error {
	w.count++
	if w.count >= maxRows {
		return rows.Errorf("there are more than the %d rows that a sheet holds below its header; split them between `sheets`, or use `csv.export`", maxRows-1)
	}
	for i, value := range values {
		c := &w.columns[i]
		switch {
		case len(value) > maxCellLength && lengthInExcel(string(value)) > maxCellLength:
			cause := fmt.Sprintf("%s is longer than the %d characters that a cell holds; cut it in the query, or use `csv.export`", rowdata.Excerpt(value), maxCellLength)
			return &rows.Error{Position: source.Position(), Column: c.Name, Cause: cause}
		case !utf8.Valid(value):
			return &rows.Error{Position: source.Position(), Column: c.Name, Cause: rowdata.Excerpt(value) + " is not UTF-8"}
		case c.width < widest && len(value) > c.width:
			c.width = max(c.width, displayWidth(value))
		}
	}
	return nil
}

// displayWidth is that of the longest line, with two for an East Asian character.
func displayWidth(text []byte) (longest int) {
	for line := range bytes.Lines(text) {
		length := 0
		for _, character := range string(line) {
			length++
			if character >= utf8.RuneSelf && width.LookupRune(character).Kind() == width.EastAsianWide {
				length++
			}
		}
		longest = max(longest, length)
	}
	return longest
}

func (w *sheetWriter) writeHead(out *bufio.Writer) {
	fmt.Fprintf(out, `%s<worksheet xmlns="%s"><dimension ref="A1:%s"/>`, xmlDeclaration, mainNamespace, cellName(w.count+1, len(w.columns)-1))
	fmt.Fprint(out, `<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><cols>`)
	for i, c := range w.columns {
		const margin = 3 // which also holds the zeros that a time's format adds to its fraction
		fmt.Fprintf(out, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, min(c.width, widest)+margin)
	}
	fmt.Fprint(out, "</cols><sheetData>")
}

// appendRow takes the first line for the header.
func (w *sheetWriter) appendRow(dst []byte, line int, values [][]byte) []byte {
	var room [8]byte
	number := strconv.AppendInt(room[:0], int64(line), 10)
	dst = append(append(append(dst, `<row r="`...), number...), `">`...)
	for i, value := range values {
		if value == nil {
			continue
		}
		c := &w.columns[i]
		dst = append(append(append(append(dst, `<c r="`...), c.letters...), number...), '"')
		switch {
		case line > 1:
			dst = w.appendCell(dst, value, c)
		case c.isNumeric():
			dst = appendTextCell(dst, value, rightHeaderStyle)
		default:
			dst = appendTextCell(dst, value, headerStyle)
		}
	}
	return append(dst, "</row>"...)
}

// appendCell appends what follows a cell's reference.
func (w *sheetWriter) appendCell(dst, value []byte, c *writtenColumn) []byte {
	if truth, isBoolean := booleanCells[string(value)]; c.Type == rows.Boolean && isBoolean {
		return append(dst, truth...)
	}
	if !c.isNumeric() {
		return appendTextCell(dst, value, textStyle)
	}
	var cellStyle style
	var isExact bool
	w.scratch, cellStyle, isExact = appendStored(w.scratch[:0], value, c.Type)
	if isExact {
		return append(append(append(appendStyle(dst, cellStyle), "><v>"...), w.scratch...), "</v></c>"...)
	}
	if c.asText == 0 {
		c.example = rowdata.Excerpt(value)
	}
	c.asText++
	return appendTextCell(dst, value, textStyle)
}

var booleanCells = map[string]string{"true": ` t="b"><v>1</v></c>`, "false": ` t="b"><v>0</v></c>`}

func appendStyle(dst []byte, s style) []byte {
	return append(strconv.AppendInt(append(dst, ` s="`...), int64(s), 10), '"')
}

// appendTextCell makes a cell that is text whatever it holds, and stays so when it is edited.
func appendTextCell(dst, text []byte, s style) []byte {
	dst = append(appendStyle(dst, s), ` t="inlineStr"><is><t xml:space="preserve">`...)
	return append(appendEncoded(dst, text), "</t></is></c>"...)
}

func (w *sheetWriter) notes() (notes []string) {
	for _, c := range w.columns {
		advice := "Excel has no such date or time"
		if c.Type.IsNumber() {
			advice = fmt.Sprintf("Excel keeps %d digits of a number, and leaves text out of sums; round them in the query to make them numbers", excelDigits)
		}
		if c.asText > 0 {
			notes = append(notes, fmt.Sprintf("Sheet %q, column %q: %d of the values, such as %s, are written as text so that they do not change. %s.",
				w.name, c.Name, c.asText, c.example, advice))
		}
	}
	return notes
}
