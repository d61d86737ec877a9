package gateway

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// windowBytes is about how much of a log one window has.
const windowBytes = 96 << 10

// getLogWindow reads any part of a log at the same cost, however long that is. Only a search goes through it all.
func (g *gateway) getLogWindow(ctx context.Context, in *struct {
	TaskPath
	Attempt int    `query:"attempt" minimum:"1" maximum:"2000000000" required:"true"`
	From    int    `query:"from" minimum:"-1" maximum:"2000000000" default:"-1" doc:"The seq of the first part. By default the window is the log's end."`
	Before  int    `query:"before" minimum:"0" maximum:"2000000000" doc:"Ends the window before the part with this seq."`
	Search  string `query:"search" maxLength:"1000" doc:"Keeps the lines that have this, in any letter case, from the log's start."`
},
) (*reply[api.LogWindow], error) {
	run, err := g.findRun(ctx, in.RunPath)
	if err != nil {
		return nil, err
	}
	if _, err := g.findTask(ctx, run, in.Task); err != nil {
		return nil, err
	}
	redactor, err := g.redactorFor(ctx, run)
	if err != nil {
		return nil, err
	}
	if redactor.hidesTask(in.Task) {
		return nil, refuseHidden(in.Task)
	}
	if in.Before > 0 && (in.From >= 0 || in.Search != "") {
		return nil, invalid(errors.New("before goes with neither from nor search"))
	}
	span := store.LogSpan{
		AttemptID: record.AttemptID{TaskID: record.TaskID{Run: run.ID, Task: in.Task, Item: in.Item}, Attempt: in.Attempt},
		Seq:       max(in.From, 0), Search: in.Search, Bytes: windowBytes,
	}
	span.Backwards = in.From < 0 && in.Search == ""
	if span.Backwards {
		span.Seq = math.MaxInt32
		if in.Before > 0 {
			span.Seq = in.Before - 1
		}
	}
	if in.Search != "" {
		span.Bytes *= 40 // of which few lines will be kept
	}
	chunks, more, err := g.store.LogWindow(ctx, span)
	if span.Backwards {
		slices.Reverse(chunks)
	}
	window := api.LogWindow{Parts: make([]api.LogPart, 0, len(chunks))}
	room := windowBytes
	for _, chunk := range chunks {
		if in.Search != "" {
			more = more || room <= 0
			if room <= 0 {
				break
			}
			chunk.Text = linesWith(chunk.Text, in.Search)
			room -= len(chunk.Text)
		}
		window.Parts = append(window.Parts, api.LogPart{Seq: chunk.Seq, Time: api.NewTime(chunk.Time), Text: chunk.Text})
	}
	if len(window.Parts) > 0 {
		first, last := window.Parts[0].Seq, window.Parts[len(window.Parts)-1].Seq
		if span.Backwards && more || in.From > 0 && in.Search == "" {
			window.Earlier = &first
		}
		if !span.Backwards && more || in.Before > 0 {
			window.Later = new(last + 1)
		}
	}
	return &reply[api.LogWindow]{window}, err
}

func linesWith(text, wanted string) string {
	var kept strings.Builder
	wanted = strings.ToLower(wanted)
	for line := range strings.Lines(text) {
		if strings.Contains(strings.ToLower(line), wanted) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
