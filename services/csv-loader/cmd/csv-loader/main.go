// Command csv-loader is the executor of `csv.fetch`, `csv.load` and `csv.export` tasks.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	csvloader "github.com/sluice-workflows/sluice/services/csv-loader"
)

func main() { service.Main("csv-loader", csvloader.Run) }
