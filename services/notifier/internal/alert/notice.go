package alert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

const (
	// maxTitle is the most that Slack takes in a header.
	maxTitle = 150
	maxTasks = 10
	// maxExcerpt is the most characters of one error or log.
	maxExcerpt = 4000
	logLabel   = "Last log lines"
)

// A report is all that is known of an alert.
type report struct {
	record.Alert
	events.AlertDetails
	// zone is the workflow's.
	zone *time.Location
}

// A notice is the text of an alert, before it is laid out for a target.
type notice struct {
	Title string
	Bad   bool
	// Context says which run it is about, and when.
	Context  []string
	Sections []section
	// Link may be empty.
	Link, LinkLabel string
}

// A section has a heading, and may have a cause and log lines, which are users' data.
type section struct{ Heading, Cause, Log string }

func (r *report) toNotice() notice {
	if r.Missed != nil {
		return r.missedNotice()
	}
	if r.Unlisted != "" {
		return r.unlistedNotice()
	}
	if r.Stale != nil {
		return r.staleNotice()
	}
	if r.Calendar != "" {
		return r.calendarNotice()
	}
	if r.Approval != nil {
		return r.approvalNotice()
	}
	n := notice{Title: r.title(), Bad: r.On != record.OnSuccess, Link: r.Link, LinkLabel: "Open the run", Context: []string{
		"Run: " + r.Run.String(), "Logical date: " + r.formatTime(r.LogicalDate), "Time: " + r.formatTime(r.Time),
	}}
	if r.File != "" { // a stranger may have chosen the name, so it is shown as data
		n.Sections = append(n.Sections, section{Heading: "Its file", Cause: plain(r.File)})
	}
	if r.Error != "" {
		n.Sections = append(n.Sections, section{Heading: "The run failed", Cause: plain(r.Error)})
	}
	if r.Why != "" {
		n.Sections = append(n.Sections, section{Heading: "Why it has not finished", Cause: plain(r.Why)})
	}
	shown := r.Tasks[:min(len(r.Tasks), maxTasks)]
	for i, fault := range shown {
		heading := fmt.Sprintf("Task %s failed on attempt %d", fault.Label(), fault.Attempt)
		if item := r.itemOf(i); item != "" {
			heading += ", for " + item
		}
		if !fault.RetryAt.IsZero() {
			heading += ", and will be tried again at " + r.formatTime(fault.RetryAt)
		}
		n.Sections = append(n.Sections, section{heading, plain(fault.Error), r.logOf(i)})
	}
	if more := r.failures() - len(shown); more > 0 {
		n.Sections = append(n.Sections, section{Heading: fmt.Sprintf("%d more failed", more)})
	}
	if r.Link == "" {
		n.Sections = append(n.Sections, section{Heading: "For more, run", Cause: "sluice why " + r.Run.String() + "\nsluice logs " + r.Run.String()})
	}
	return n.truncated(maxExcerpt)
}

func (r *report) missedNotice() notice {
	cause := "No scheduler was at work when they came due."
	if r.Missed.Reason == record.MissedAtLimit {
		cause = "The workflow had max_active_runs unfinished runs. More may be missed until one ends."
	}
	return notice{
		Title: r.title(), Bad: true, Link: r.Link, LinkLabel: "Open the workflow",
		Context:  []string{"First: " + r.formatTime(r.Missed.First), "Last: " + r.formatTime(r.Missed.Last), "Time: " + r.formatTime(r.Time)},
		Sections: []section{{Heading: "Why", Cause: cause}, {Heading: "To make up for them, run", Cause: "sluice backfill " + r.Workflow + " --missed"}},
	}
}

func (r *report) unlistedNotice() notice {
	n := notice{
		Title: r.title(), Bad: true, Link: r.Link, LinkLabel: "Open the workflow", Context: []string{"Time: " + r.formatTime(r.Time)},
		Sections: []section{{Heading: "No run starts for", Cause: plain(r.Unlisted)}, {Heading: "Why", Cause: plain(r.Error)}},
	}
	return n.truncated(maxExcerpt)
}

func (r *report) calendarNotice() notice {
	n := notice{
		Title: r.title(), Bad: true, Link: r.Link, LinkLabel: "Open the workflow", Context: []string{"Time: " + r.formatTime(r.Time)},
		Sections: []section{{Heading: "Why", Cause: plain(r.Error)}},
	}
	return n.truncated(maxExcerpt)
}

func (r *report) staleNotice() notice {
	stale := r.Stale
	data := "No run that succeeded has written it."
	if !stale.AsOf.IsZero() {
		data = "It goes up to " + r.formatTime(stale.AsOf) + "."
	}
	n := notice{
		Title: r.title(), Bad: !stale.Recovered, Link: r.Link, LinkLabel: "Open the table",
		Context: []string{"Stale since: " + r.formatTime(stale.Deadline), "Time: " + r.formatTime(r.Time)},
		Sections: []section{
			{Heading: r.Workflow + " wants it written", Cause: plain(stale.Table.String() + ", " + stale.Expected)},
			{Heading: "Its data", Cause: data},
		},
	}
	if r.Link == "" {
		n.Sections = append(n.Sections, section{Heading: "For more, run", Cause: plain("sluice tables " + stale.Table.Name)})
	}
	return n.truncated(maxExcerpt)
}

func (r *report) approvalNotice() notice {
	request := r.Approval
	n := notice{
		Title: r.title(), Link: r.Link, LinkLabel: "Review the request",
		Context: []string{"Run: " + r.Run.String(), "Logical date: " + r.formatTime(r.LogicalDate)},
	}
	if !request.Deadline.IsZero() {
		n.Context = append(n.Context, "Answer by: "+r.formatTime(request.Deadline))
	}
	heading, label := "It asks", request.Task
	if request.Items > 0 {
		heading = fmt.Sprintf("The first of its %s asks", texttable.Count(request.Items, "item"))
		label = "'" + request.Task + "[N]'"
	}
	if request.Message != "" {
		n.Sections = append(n.Sections, section{Heading: heading, Cause: plain(request.Message)})
	}
	n.Sections = append(n.Sections, section{Heading: "Who may answer", Cause: plain(tasks.DescribeApprovers(r.Workflow, request.Approvers))})
	if r.Link == "" {
		arguments := r.Run.String() + " " + label
		n.Sections = append(n.Sections, section{Heading: "To answer, run one of", Cause: "sluice approve " + arguments + "\nsluice reject " + arguments})
	}
	return n.truncated(maxExcerpt)
}

func (r *report) title() string {
	if r.Approval != nil {
		return head(r.Workflow+" needs approval: "+r.Approval.Task, maxTitle)
	}
	if r.Stale != nil && r.Stale.Recovered {
		return head(plain(r.Stale.Table.Name)+" is fresh again", maxTitle)
	}
	if r.Stale != nil {
		return head(plain(r.Stale.Table.Name)+" is stale", maxTitle)
	}
	if r.Unlisted != "" {
		return head(r.Workflow+" cannot list its files", maxTitle)
	}
	if r.Calendar != "" {
		return head(r.Workflow+" has run out of business days", maxTitle)
	}
	if r.Missed != nil {
		return head(r.Workflow+" missed "+texttable.Count(r.Missed.Ticks, "tick"), maxTitle)
	}
	title := r.Workflow + map[record.Occasion]string{
		record.OnFailure: " failed", record.OnSuccess: " succeeded", record.OnLate: " is late", record.OnRetry: " will retry",
	}[r.On]
	if len(r.Tasks) > 0 && (r.On == record.OnFailure || r.On == record.OnRetry) {
		title += ": " + r.Tasks[0].Label()
		if r.failures() > 1 {
			title += fmt.Sprintf(" and %d more", r.failures()-1)
		}
	}
	return head(title, maxTitle)
}

func (r *report) failures() int { return len(r.Tasks) + r.MoreTasks }

func (r *report) logOf(task int) string {
	if task >= len(r.Logs) {
		return ""
	}
	return plain(r.Logs[task])
}

func (r *report) itemOf(task int) string {
	if task >= len(r.Items) {
		return ""
	}
	return plain(r.Items[task])
}

func (r *report) formatTime(t time.Time) string {
	return t.In(r.zone).Format("2006-01-02 15:04:05 MST")
}

// plain removes terminal control codes and bidirectional overrides from text.
func plain(text string) string {
	text = record.WithoutTerminalCodes(strings.ToValidUTF8(text, "\uFFFD"))
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.Trim(strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r != '\n' && r != '\t' && unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		default:
			return r
		}
	}, text), "\n")
}

// truncated keeps at most that many characters from the start of each cause, and from the end of each log.
func (n notice) truncated(characters int) notice {
	n.Sections = slices.Clone(n.Sections)
	for i, s := range n.Sections {
		n.Sections[i].Cause = head(s.Cause, characters)
		n.Sections[i].Log = tail(s.Log, characters)
	}
	return n
}

// encodeWithin lays the notice out as JSON of at most limit bytes, with as much of each excerpt as that allows.
func (n notice) encodeWithin(limit int, layout func(notice) object) ([]byte, error) {
	for characters := maxExcerpt; ; characters = characters * 3 / 4 {
		body, err := json.Marshal(layout(n.truncated(characters)))
		if err != nil || len(body) <= limit || characters == 1 {
			return body, err
		}
	}
}

func head(text string, characters int) string {
	if utf8.RuneCountInString(text) <= characters {
		return text
	}
	return string([]rune(text)[:characters-1]) + "…"
}

// tail starts at a line's start if it can.
func tail(text string, characters int) string {
	runes := []rune(text)
	if len(runes) <= characters {
		return text
	}
	end := string(runes[len(runes)-characters+1:])
	return "…" + cmp.Or(strings.TrimLeftFunc(end, func(r rune) bool { return r != '\n' }), end)
}
