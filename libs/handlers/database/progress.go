package database

import (
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// ReportingProgress returns the same rows, and has the attempt tell how many have passed.
func ReportingProgress(attempt *worker.Attempt, reader rows.Reader) rows.Reader {
	return rows.Meter(reader, func(count, size int64) { attempt.Progress(count, size, 0) })
}
