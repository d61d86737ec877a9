// Package excelfile is the format of Excel's workbooks, .xlsx. It reads and writes them in bounded memory.
//
// A workbook is a zip of XML parts. The reader turns the cells of one sheet into values, by their stored types and
// their number formats. Which rows are data is for the package grid to say, as it is for CSV.
package excelfile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/excelfile/excelspec"
	"github.com/sluice-workflows/sluice/libs/data/format/grid"
)

// Format is the Excel file format: its reader and its writer.
var Format = &format.Format{FileFormat: excelspec.Format, NewReader: readerOfTask, NewWriter: writerOfTask, RandomAccess: true}

func readerOfTask(spec tasks.LoadSpec) (format.Reader, error) {
	s := spec.(*excelspec.Load)
	settings, err := grid.NewSettings(s.Fields)
	return reader{settings: settings, sheetName: s.Sheet}, err
}

func writerOfTask(spec tasks.ExportSpec, extension string) (format.Writer, error) {
	s := spec.(*excelspec.Export)
	w := &writer{sheetName: cmp.Or(s.Sheet, "Sheet1")}
	switch {
	case extension != ".xlsx":
		return nil, errors.New("path: end the name in .xlsx, or Excel will not open the file")
	case s.Sheet != "" && s.Sheets != nil:
		return nil, errors.New("`sheet` cannot go with `sheets`, which has its own names")
	}
	names := []string{w.sheetName}
	if s.Sheets != nil {
		names = nil
	}
	for _, part := range s.Sheets {
		names = append(names, part.Name)
	}
	for i, name := range names {
		if problem := sheetNameProblem(name, names[:i]); problem != "" {
			return nil, fmt.Errorf("the sheet name %q %s", name, problem)
		}
	}
	return w, nil
}
