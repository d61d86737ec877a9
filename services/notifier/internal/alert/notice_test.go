package alert

import (
	"flag"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func TestMain(m *testing.M) {
	// Set before the command line is read, so that its flags still override them.
	for name, value := range map[string]string{"rapid.seed": "20261201", "rapid.nofailfile": "true", "rapid.checks": "30"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func TestWording(t *testing.T) {
	zone := time.FixedZone("CET", 3600)
	for want, change := range map[string]func(*report){
		"sales will retry: load[3]\n|will be tried again at 2026-01-02 06:01:00 CET": func(r *report) {
			r.On = record.OnRetry
			r.MoreTasks = 0
			r.Tasks[0].RetryAt = r.Time
		},
		"sales failed\n|The run failed\n    timed out": func(r *report) {
			r.Tasks = nil
			r.MoreTasks = 0
			r.Error = "timed out"
		},
		"sales is late\n|Why it has not finished\n    no pool": func(r *report) {
			r.On = record.OnLate
			r.Why = "no pool"
		},
		"sales succeeded\n|Logical date: 2026-01-02 06:00:00": func(r *report) {
			r.On = record.OnSuccess
			r.Tasks = nil
			r.MoreTasks = 0
		},
	} {
		r := &report{Alert: failure(), zone: zone}
		change(r)
		title, rest, _ := strings.Cut(want, "|")
		if text := r.toNotice().text(); !strings.HasPrefix(text, title) || !strings.Contains(text, rest) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestAnyAlertFitsItsTarget(t *testing.T) {
	excerpt := rapid.Custom(func(t *rapid.T) string {
		piece := rapid.SampledFrom([]string{"x", "<", "🎉", "a\n", "{{", "\xff", "\n"}).Draw(t, "piece")
		return strings.Repeat(piece, rapid.SampledFrom([]int{0, 1, 100, 5000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		r := &report{Alert: failure(), zone: time.UTC}
		r.Workflow = strings.Repeat("w", rapid.SampledFrom([]int{5, 250}).Draw(t, "name"))
		r.Link = link
		r.Error = excerpt.Draw(t, "error")
		r.Tasks = nil
		for range rapid.SampledFrom([]int{1, 5, 60}).Draw(t, "tasks") {
			fault := failure().Tasks[0]
			fault.Task = r.Workflow
			fault.Error = "E" + excerpt.Draw(t, "error")
			fault.RetryAt = r.Time
			r.Tasks = append(r.Tasks, fault)
			r.Logs = append(r.Logs, excerpt.Draw(t, "log")+"Z")
		}
		n := r.toNotice()
		for limit, layout := range map[int]func(notice) object{slackLimit: notice.slack, teamsLimit: notice.teams} {
			body, err := n.encodeWithin(limit, layout)
			if err != nil || len(body) > limit {
				t.Fatalf("%d bytes for a limit of %d, %v", len(body), limit, err)
			}
			found := texts(t, body)
			text := "\n" + strings.Join(append(found["text"], found["TextRun"]...), "\x00") + "\x00"
			if strings.Contains(text, "\x00\x00") || !strings.Contains(text, "\x00E") || !strings.Contains(text, "Z\x00") {
				t.Fatalf("an element is empty, or the error's start or the log's end is lost: %s", body)
			}
		}
		if blocks := n.slack()["blocks"].([]object); len(blocks) > 50 || utf8.RuneCountInString(n.Title) > 150 {
			t.Fatalf("%d blocks, under %s", len(blocks), n.Title)
		}
	})
}
