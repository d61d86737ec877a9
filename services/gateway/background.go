package gateway

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/events"
	"github.com/sluice-workflows/sluice/libs/record"
	"github.com/sluice-workflows/sluice/libs/rowdata"
	"github.com/sluice-workflows/sluice/libs/store"
)

// alertLines is how much of a task's log an alert quotes.
const alertLines = 20

// background gathers what an alert says besides its facts.
func (g *gateway) background(ctx context.Context, alert *record.Alert) (*events.Background, error) {
	background := &events.Background{}
	if g.PublicURL != "" || g.Only == nil {
		background.Link = g.publicURL() + "/runs/" + alert.Run.String()
		if alert.On == record.OnMissed {
			background.Link = g.publicURL() + "/workflows/" + alert.Workflow
		}
	}
	if len(alert.Tasks) > 0 {
		waiting, cancel := context.WithTimeout(ctx, time.Second)
		g.awaitLogs(waiting, alert.Time)
		cancel()
	}
	for _, fault := range alert.Tasks {
		fault.Run = alert.Run // the grant is for that run alone
		tail, err := g.store.LogTail(ctx, fault.AttemptID)
		if err != nil {
			return nil, err
		}
		background.Logs = append(background.Logs, quoteLog(tail))
	}
	if alert.On == record.OnLate {
		why, err := g.explain(ctx, alert.Run, "")
		if err != nil {
			return nil, err
		}
		background.Why = rowdata.Omit(why.String())
	}
	return background, nil
}

// quoteLog returns the last lines of a log's tail, less all that may hold the values of rows.
func quoteLog(tail string) string {
	lines := slices.Collect(strings.Lines(tail))
	if len(lines) > 1 && utf8.RuneCountInString(tail) >= store.LogTailLength {
		lines = lines[1:] // it has lost its start, which would tell what it holds
	}
	lines = slices.DeleteFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, record.RowPrefix) || strings.HasPrefix(line, record.SQLPrefix)
	})
	return rowdata.Omit(strings.Join(lines[max(len(lines)-alertLines, 0):], ""))
}
