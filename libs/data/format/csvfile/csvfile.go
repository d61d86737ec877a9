// Package csvfile is the format CSV. It reads files as people save them, in bounded memory.
//
// The reader finds the delimiter, and splits the text into fields there or at fixed widths. Which rows are data is for
// the package grid to say, and what types they have for the package infer.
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
		Fields: s.Fields, Delimiter: s.Delimiter, Encoding: s.Encoding, Escape: s.Escape, Widths: widthsOf(s.Widths), PadShortRows: s.ShortRows == "pad",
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
