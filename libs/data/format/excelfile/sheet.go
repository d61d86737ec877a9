package excelfile

import (
	"errors"
	"io"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// The size of a sheet in Excel.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

// A sheetScanner gives the rows of a sheet that are not empty. Each has the cells from column A to its last value.
type sheetScanner struct {
	cellReader
	row grid.Row
	// line is that of the latest row, and filledLine that of the latest that was not empty.
	line, filledLine int
	ended            bool
}

func (w *workbook) openSheet(s sheet, options cellOptions) (*sheetScanner, error) {
	part, err := w.open(s.part)
	if err != nil {
		return nil, err
	}
	return &sheetScanner{cellReader: cellReader{workbook: w, cellOptions: options, part: part, strings: sharedStrings{workbook: w}}}, nil
}

func (s *sheetScanner) Close() error { return errors.Join(s.part.Close(), s.strings.Close()) }

func (s *sheetScanner) Scan() (*grid.Row, error) {
	for !s.ended {
		if err := s.part.scan(); err != nil {
			return nil, err
		}
		name := string(s.part.name)
		s.ended = (name == "sheetData" || name == "worksheet") && s.part.kind != startTag
		if name != "row" {
			continue
		}
		if err := s.readRow(); err != nil {
			return nil, err
		}
		if len(s.row.Cells) > 0 {
			s.row.AfterGap = s.line > s.filledLine+1
			s.filledLine = s.line
			return &s.row, nil
		}
	}
	if err := errors.Join(s.part.drain(), s.strings.verify()); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// readRow reads the row whose start tag was the latest.
func (s *sheetScanner) readRow() error {
	s.line++
	for _, a := range s.part.attributes {
		if string(a.name) == "r" {
			s.line = parseIndex(a.value)
		}
	}
	if s.line <= 0 {
		return damaged("a row has no valid number")
	}
	s.row = grid.Row{Line: s.line, Cells: s.row.Cells[:0]}
	s.texts = s.texts[:0]
	if s.part.kind == emptyTag {
		return nil
	}
	if err := s.readCells(); err != nil {
		return err
	}
	if s.row.IsEmpty() && s.row.Fault == nil {
		s.row.Cells = s.row.Cells[:0]
	}
	return nil
}

func (s *sheetScanner) readCells() error {
	for column := -1; ; {
		if err := s.part.scan(); err != nil {
			return err
		}
		if s.part.is(endTag, "row") {
			return nil
		}
		if string(s.part.name) != "c" {
			continue
		}
		value, complaint, err := s.readCell(&column)
		if err != nil {
			return err
		}
		if column < 0 || column >= maxColumns || len(s.texts) > maxRowBytes {
			return rows.ErrorAt(s.line, "", "the row has a cell beyond the column %s, or over %d MiB of text", columnName(maxColumns-1), maxRowBytes>>20)
		}
		if len(value.Text) > 0 || value.Quoted {
			s.place(value, column)
		}
		if complaint != "" && s.row.Fault == nil {
			s.row.Fault = s.faultOf(value, complaint, s.line, column)
		}
	}
}

func (s *sheetScanner) place(value infer.Value, column int) {
	for len(s.row.Cells) <= column {
		s.row.Cells = append(s.row.Cells, infer.Value{})
	}
	s.row.Cells[column] = value
}

// parseIndex reads a few digits. It returns -1 for anything else.
func parseIndex(digits []byte) (index int) {
	if len(digits) == 0 || len(digits) > 9 {
		return -1
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return -1
		}
		index = 10*index + int(c-'0')
	}
	return index
}

// parseColumn returns the index of the column in a reference such as AB12, or -1.
func parseColumn(reference []byte) int {
	number := 0
	for i := 0; i < len(reference) && reference[i]|0x20-'a' < 26 && number <= maxColumns; i++ {
		number = 26*number + int(reference[i]|0x20-'a') + 1
	}
	return number - 1
}

// columnName returns the letters of the column of that index.
func columnName(column int) string {
	letter := string(rune('A' + column%26))
	if column < 26 {
		return letter
	}
	return columnName(column/26-1) + letter
}

func cellName(line, column int) string { return columnName(column) + strconv.Itoa(line) }
