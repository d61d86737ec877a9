// Package parquetspec declares the tasks `parquet.load` and `parquet.export`.
package parquetspec

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Format is the spec of Parquet.
var Format = &tasks.FileFormat{
	Name: "parquet", Title: "Parquet", Extensions: []string{".parquet", ".pq", ".parq"}, Since: 2,
	Load: reflect.TypeFor[Load](), LoadDoc: "Loads Parquet files into a table, with the types that they state.",
	Export: reflect.TypeFor[Export](), ExportDoc: "Writes a table, a frame, or the result of a query, to a Parquet file.",
}

// Load is the spec of `parquet.load`.
type Load struct{ tasks.FileLoad }

// Export is the spec of `parquet.export`.
type Export struct {
	tasks.FileExport
	Compression string `json:"compression" enum:"snappy,zstd,gzip,none" default:"snappy" doc:"How its pages are packed."`
}
