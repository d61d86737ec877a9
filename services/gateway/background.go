package gateway

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/events"
	"github.com/sluice-workflows/sluice/libs/record"
)

// alertLines is how much of a task's log an alert quotes.
const alertLines = 20

// background gathers what an alert says besides its facts.
func (g *gateway) background(ctx context.Context, alert *record.Alert) (*events.Background, error) {
	background := &events.Background{}
	if g.PublicURL != "" || g.Only == nil {
		background.Link = g.publicURL() + "/runs/" + alert.Run.String()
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
		lines := slices.Collect(strings.Lines(tail))
		background.Logs = append(background.Logs, strings.Join(lines[max(len(lines)-alertLines, 0):], ""))
	}
	if alert.On == record.OnLate {
		why, err := g.explain(ctx, alert.Run, "")
		if err != nil {
			return nil, err
		}
		background.Why = why.String()
	}
	return background, nil
}
