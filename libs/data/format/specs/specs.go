// Package specs lists the file formats. Importing it registers their task types, and links none of their code.
package specs

import (
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile/csvspec"
	"github.com/sluice-workflows/sluice/libs/data/format/excelfile/excelspec"
	"github.com/sluice-workflows/sluice/libs/data/format/jsonfile/jsonspec"
	"github.com/sluice-workflows/sluice/libs/data/format/parquetfile/parquetspec"
)

// The order is that of the reference page. After a change, run `make generate`.
func init() {
	tasks.RegisterFormats(
		csvspec.Format,
		excelspec.Format,
		jsonspec.Format,
		parquetspec.Format,
	)
}
