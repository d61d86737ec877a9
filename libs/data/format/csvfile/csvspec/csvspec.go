// Package csvspec declares the tasks `csv.load` and `csv.export`.
package csvspec

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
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
	Delimiter  string `json:"delimiter" doc:"The separator between fields. By default it is found from the file."`
	Decimal    string `json:"decimal" doc:"The decimal mark, a point or a comma."`
	DateFormat string `json:"date_format" doc:"How dates are spelled, such as %d/%m/%Y."`
	Encoding   string `json:"encoding" doc:"The file's encoding, when it is not UTF-8 and has no byte-order mark."`
	HeaderLine int    `json:"header_line" doc:"The line, from 1, that holds the column names. By default it is found from the file."`
	NoHeader   bool   `json:"no_header" doc:"Whether the first row is data. The columns are then column_1, column_2 and so on."`
	UnitRows   *int   `json:"unit_rows" doc:"How many rows right below the header are not data."`
	FooterRows *int   `json:"footer_rows" doc:"How many rows at the end are not data."`
}

// Export is the spec of `csv.export`.
type Export struct {
	tasks.FileExport
	Delimiter string `json:"delimiter" doc:"The separator between fields. By default a comma, or a semicolon with decimal commas."`
	Decimal   string `json:"decimal" doc:"The decimal mark, a point or a comma."`
	tasks.Formulas
}
