package tasks

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// CSVFetch is the spec of `csv.fetch`.
type CSVFetch struct {
	URLs       []Code `json:"urls" required:"true" doc:"The addresses to fetch, or with connection their paths."`
	Connection string `json:"connection" doc:"An http connection, which gives the host and credentials."`
	MaxBytes   int    `json:"max_bytes" doc:"The size limit of one file. By default 10 GB."`
	DefaultConnection
}

var csvFetchType = &Type{
	Name: "csv.fetch", Queue: CSVQueue, Class: Read, Spec: reflect.TypeFor[CSVFetch](),
	Doc:       "Downloads CSV files into the run's artifacts, and sorts them by whether they have rows.",
	OutputDoc: "the lists of files `ok`, `empty` and `not_found`",
}

// CSVLoad is the spec of `csv.load`.
type CSVLoad struct {
	Source       []Pattern         `json:"source" required:"true" doc:"What to load: a path, glob, URL, blob URL or fetched file, or a list of them."`
	Connection   string            `json:"connection" required:"true" doc:"The connection's id."`
	Table        string            `json:"table" doc:"The table to load. Without it the result is temporary."`
	IfExists     string            `json:"if_exists" enum:"fail,replace,append" default:"fail" doc:"What to do when the table exists."`
	ReplaceWhere Code              `json:"replace_where" doc:"A SQL condition: the rows that meet it are replaced, and the rest are kept."`
	Columns      map[string]string `json:"columns" doc:"Types for columns, by name. The others are inferred."`
	Nulls        []string          `json:"nulls" doc:"Values that mean NULL, besides an empty field."`
	Delimiter    string            `json:"delimiter" doc:"The separator between fields. By default it is found from the file."`
	Decimal      string            `json:"decimal" doc:"The decimal mark, a point or a comma."`
	DateFormat   string            `json:"date_format" doc:"How dates are spelled, such as %d/%m/%Y."`
	Encoding     string            `json:"encoding" doc:"The file's encoding, when it is not UTF-8 and has no byte-order mark."`
	HeaderLine   int               `json:"header_line" doc:"The line, from 1, that holds the column names. By default it is found from the file."`
	NoHeader     bool              `json:"no_header" doc:"Whether the first row is data. The columns are then column_1, column_2 and so on."`
	UnitRows     *int              `json:"unit_rows" doc:"How many rows right below the header are not data."`
	FooterRows   *int              `json:"footer_rows" doc:"How many rows at the end are not data."`
	Rename       map[string]string `json:"rename" doc:"New names for columns, by their names in the file."`
	Replacing
}

var csvLoadType = &Type{
	Name: "csv.load", Queue: CSVQueue, Class: RepeatableWrite, Database: true, Output: TableOutput, Spec: reflect.TypeFor[CSVLoad](),
	Doc:       "Loads CSV files into a table, with types that hold for every row.",
	OutputDoc: "a table",
}

// CSVExport is the spec of `csv.export`.
type CSVExport struct {
	Source     Dataset        `json:"source" doc:"The table or frame to export, in place of sql."`
	SQL        Code           `json:"sql" file:"file" doc:"The query to export, in place of source."`
	Params     *template.Dict `json:"params" doc:"Values for the :name parameters in the SQL."`
	Connection string         `json:"connection" doc:"The id of the connection that runs sql. A source is read on its own."`
	Path       Path           `json:"path" required:"true" doc:"The file to write or replace: a path or a blob URL."`
	Delimiter  string         `json:"delimiter" doc:"The separator between fields. By default a comma, or a semicolon with decimal commas."`
	Decimal    string         `json:"decimal" doc:"The decimal mark, a point or a comma."`
	Formulas
}

// Formulas holds the field of the tasks that write CSV files which a spreadsheet may open.
type Formulas struct {
	EscapeFormulas *bool `json:"escape_formulas" since:"2" doc:"Whether text that a spreadsheet would run, such as =1+1 or +44 20, gets an apostrophe before it. By default it does."`
}

// Escapes reports whether formulas are escaped.
func (f Formulas) Escapes() bool { return f.EscapeFormulas == nil || *f.EscapeFormulas }

var csvExportType = &Type{
	Name: "csv.export", Queue: CSVQueue, Class: RepeatableWrite, Database: true, Spec: reflect.TypeFor[CSVExport](),
	Doc:       "Writes a table, a frame, or the result of a query, to a CSV file.",
	OutputDoc: "a file",
}
