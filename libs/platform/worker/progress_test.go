package worker

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/events"
)

func TestProgressIsReportedLessAndLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var announced []*events.Progress
		attempt := &Attempt{
			Log:      NewLog(func(text string) { log.WriteString(text) }),
			Announce: func(progress *events.Progress) { announced = append(announced, progress) },
		}
		for second := range int64(3600) {
			attempt.Progress(500*second, 1e6*second, 4e9)
			time.Sleep(time.Second)
		}
		attempt.Log.Flush()
		if want := "So far: 1000 rows, 2.0 MB of 4000.0 MB (0%), 500 rows a second.\n"; !strings.HasPrefix(strings.Replace(log.String(), "1,000", "1000", 1), want) {
			t.Errorf("the log starts %.80q, want %q", log.String(), want)
		}
		if count := len(announced); count != strings.Count(log.String(), "\n") || count < 60 || count > 150 || announced[count-1].BytesPerSecond != 1e6 {
			t.Errorf("an hour gave %d events, the last %+v", count, announced[count-1])
		}
	})
}
