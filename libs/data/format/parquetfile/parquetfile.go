// Package parquetfile reads and writes Parquet files. A nested value is one JSON column.
//
// parquet-go writes files, and decodes the footer and the values of each page. This package walks the pages itself,
// since that library's reader refuses some valid files, and takes whatever memory a damaged one asks for.
package parquetfile

import (
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/parquetfile/parquetspec"
)

// Format is the code of Parquet.
var Format = &format.Format{
	FileFormat:   parquetspec.Format,
	RandomAccess: true,
	NewReader: func(tasks.LoadSpec) (format.Reader, error) {
		return format.Typed(func(file archive.File) (format.Rows, error) { return Open(file.Plain) }), nil
	},
	NewWriter: func(spec tasks.ExportSpec, _ string) (format.Writer, error) {
		return writer{codec: codecs[spec.(*parquetspec.Export).Compression]}, nil
	},
}
