package worker

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// progressInterval is the time between two reports of progress, and before the first.
const progressInterval = 2 * time.Second

// A meter decides when progress is worth reporting.
type meter struct {
	mu              sync.Mutex
	start, reported time.Time
}

// Progress tells how far a long transfer has come, in the log and as an event. A figure
// that is not known is 0. It is safe for concurrent use, and cheap enough for every few
// hundred rows: the first call starts the clock, and most others do nothing.
func (a *Attempt) Progress(rows, bytes, totalBytes int64) {
	elapsed, due := a.meter.due(time.Now())
	if !due {
		return
	}
	progress := events.Progress{
		Workflow: a.Workflow, AttemptID: a.AttemptID, Rows: rows, Bytes: bytes, TotalBytes: totalBytes,
		RowsPerSecond: int64(float64(rows) / elapsed.Seconds()), BytesPerSecond: int64(float64(bytes) / elapsed.Seconds()),
	}
	a.Log.Printf("%s", describeProgress(progress))
	if a.Announce != nil {
		a.Announce(&progress)
	}
}

func (m *meter) due(now time.Time) (elapsed time.Duration, _ bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.start.IsZero() {
		m.start = now
		m.reported = now
	}
	// The longer it takes, the less often, so that hours of work do not fill the log.
	elapsed = now.Sub(m.start)
	if now.Sub(m.reported) < min(max(progressInterval, elapsed/20), time.Minute) {
		return 0, false
	}
	m.reported = now
	return elapsed, true
}

func describeProgress(p events.Progress) string {
	megabytes := func(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
	var parts []string
	rate := megabytes(p.BytesPerSecond)
	if p.Rows > 0 {
		parts = append(parts, texttable.Count(p.Rows, "row"))
		rate = texttable.Count(p.RowsPerSecond, "row")
	}
	if p.TotalBytes > 0 {
		parts = append(parts, fmt.Sprintf("%s of %s (%d%%)", megabytes(p.Bytes), megabytes(p.TotalBytes), 100*p.Bytes/p.TotalBytes))
	} else if p.Bytes > 0 {
		parts = append(parts, megabytes(p.Bytes))
	}
	return record.ProgressPrefix + strings.Join(append(parts, rate+" a second."), ", ")
}
