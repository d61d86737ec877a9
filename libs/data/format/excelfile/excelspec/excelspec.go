// Package excelspec declares the tasks `excel.load` and `excel.export`.
package excelspec

import (
	"reflect"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/grid/gridspec"
)

// Format is the spec of Excel's workbooks.
var Format = &tasks.FileFormat{
	Name: "excel", Title: "Excel", Extensions: []string{".xlsx", ".xlsm"}, Since: 2,
	Load: reflect.TypeFor[Load](), LoadDoc: "Loads a sheet of Excel workbooks into a table, with types that hold for every row.",
	Export: reflect.TypeFor[Export](), ExportDoc: "Writes tables, frames, or the results of queries, to the sheets of an Excel workbook.",
}

// Load is the spec of `excel.load`.
type Load struct {
	tasks.FileLoad
	Sheet string `json:"sheet" basic:"true" doc:"The name of the sheet. It is needed if several visible sheets have data."`
	gridspec.Fields
}

// Part implements [tasks.PartPicker].
func (l *Load) Part() string { return strings.ToLower(strings.TrimSpace(l.Sheet)) }

// Export is the spec of `excel.export`.
type Export struct {
	tasks.FileExport
	Sheet  string      `json:"sheet" doc:"The name of the one sheet that source or sql fills. By default it is Sheet1."`
	Sheets tasks.Parts `json:"sheets" doc:"Several sheets, in place of source or sql: each one's name, and its table, frame or query."`
}

// Parts implements [tasks.PartsSpec].
func (e *Export) Parts() (string, tasks.Parts) { return "sheets", e.Sheets }
