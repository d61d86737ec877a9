package database

import (
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// ReportingProgress returns the same rows, and has the attempt tell how many have passed.
func ReportingProgress(attempt *worker.Attempt, reader rows.Reader) rows.Reader {
	const rowsPerReport = 256
	var count, size int64
	return rows.Watch(reader, func(values [][]byte) error {
		if count%rowsPerReport == 0 {
			attempt.Progress(count, size, 0)
		}
		count++
		for _, value := range values {
			size += int64(len(value))
		}
		return nil
	})
}
