// Package csvspec declares the tasks `csv.load` and `csv.export`.
package csvspec

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/grid/gridspec"
)

// Format is the spec of CSV.
var Format = &tasks.FileFormat{
	Name: "csv", Title: "CSV", Extensions: []string{".csv", ".tsv"},
	Load: reflect.TypeFor[Load](), LoadDoc: "Loads CSV files into a table, with types that hold for every row.",
	Export: reflect.TypeFor[Export](), ExportDoc: "Writes a table, a frame, or the result of a query, to a CSV file.",
}

// Load is the spec of `csv.load`.
type Load struct {
	tasks.FileLoad
	Delimiter string         `json:"delimiter" doc:"The separator between fields. By default it is found from the file."`
	Widths    *template.Dict `json:"widths" since:"2" doc:"For fixed-width text: each column's name and its number of characters, from left to right."`
	Escape    string         `json:"escape" since:"2" doc:"The character, usually a backslash, that makes a quote or a delimiter part of a field."`
	Encoding  string         `json:"encoding" doc:"The file's encoding, when it is not UTF-8 and has no byte-order mark."`
	ShortRows string         `json:"short_rows" since:"2" enum:"fail,pad" doc:"What to do with a row that has too few fields: fail, the default, or pad it with NULLs."`
	gridspec.Fields
}

// Export is the spec of `csv.export`.
type Export struct {
	tasks.FileExport
	Delimiter string `json:"delimiter" doc:"The separator between fields. By default a comma, or a semicolon with decimal commas."`
	Decimal   string `json:"decimal" doc:"The decimal mark, a point or a comma."`
	tasks.Formulas
}
