// Package csvfile is the format CSV. It reads files as people save them, in bounded memory.
//
// The reader works out a file's layout (delimiter, title rows, header) and gives each column a [rows.Type]
// that holds for the whole file. It never changes a value silently: what is not certainly a number or a
// date stays text, and a form that can be read in two ways is a [rows.Error] that names the option to set.
package csvfile

import (
	"cmp"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile/csvspec"
)

// Format is the CSV file format: its reader and its writer.
var Format = &format.Format{FileFormat: csvspec.Format, NewReader: readerOfTask, NewWriter: writerOfTask, CheckWebAnswer: checkWebAnswer}

func readerOfTask(spec tasks.LoadSpec) (format.Reader, error) {
	s := spec.(*csvspec.Load)
	return NewReader(ReadOptions{
		Delimiter: s.Delimiter, Decimal: s.Decimal, DateFormat: s.DateFormat, Encoding: s.Encoding,
		HeaderLine: s.HeaderLine, NoHeader: s.NoHeader, UnitRows: s.UnitRows, FooterRows: s.FooterRows,
	})
}

func writerOfTask(spec tasks.ExportSpec, extension string) (format.Writer, error) {
	s := spec.(*csvspec.Export)
	options := WriteOptions{Delimiter: s.Delimiter, Decimal: s.Decimal, KeepFormulas: !s.Escapes()}
	if extension == ".tsv" {
		options.Delimiter = cmp.Or(s.Delimiter, "tab")
	}
	return NewWriter(options)
}
