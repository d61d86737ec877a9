// Package jsonspec declares the tasks `json.load` and `json.export`.
package jsonspec

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Format is the spec of JSON.
var Format = &tasks.FileFormat{
	Name: "json", Title: "JSON", Extensions: []string{".json", ".jsonl", ".ndjson"}, Since: 2,
	Load: reflect.TypeFor[Load](), LoadDoc: "Loads arrays of JSON objects, or JSON Lines, into a table.",
	Export: reflect.TypeFor[Export](), ExportDoc: "Writes a table, a frame, or the result of a query, as JSON.",
}

// Load is the spec of `json.load`.
type Load struct {
	tasks.FileLoad
	Records    string `json:"records" basic:"true" doc:"The keys that lead to the array of rows, such as data.items. A dot alone takes the outermost objects."`
	Decimal    string `json:"decimal" doc:"The decimal mark, a point or a comma, of strings that go into a column of numbers."`
	DateFormat string `json:"date_format" doc:"How dates are spelled, such as %d/%m/%Y."`
	Encoding   string `json:"encoding" doc:"The file's encoding, when it is not UTF-8 and has no byte-order mark."`
}

// Part implements [tasks.PartPicker].
func (l *Load) Part() string { return l.Records }

// Export is the spec of `json.export`.
type Export struct {
	tasks.FileExport
	Lines *bool `json:"lines" doc:"Whether to write JSON Lines, and not an array. By default it does if the name ends in .jsonl or .ndjson."`
}
