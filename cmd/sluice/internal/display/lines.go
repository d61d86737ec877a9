package display

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/tm1spec"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// A style is the parameter of a terminal's "select graphic rendition" sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (p *Progress) paint(s style, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// stateStyles has each state's mark and colour, in the order in which states are counted.
var stateStyles = []struct {
	state record.State
	mark  string
	style style
}{
	{record.Success, "✓", green}, {record.Failed, "✗", red}, {record.UpstreamFailed, "✗", faint}, {record.Skipped, "-", faint},
	{record.Cancelled, "■", yellow}, {record.Running, "•", cyan}, {record.Waiting, "↻", yellow}, {record.Queued, "·", faint},
	{record.Pending, "·", faint},
}

func styleOf(state record.State) (string, style) {
	for _, l := range stateStyles {
		if l.state == state {
			return l.mark, l.style
		}
	}
	return "·", faint
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// taskLine describes a task. A width other than 0 makes it a live line, which must not wrap.
func (p *Progress) taskLine(name string, task *api.Task, width int) string {
	mark, style := styleOf(task.State)
	if width > 0 && task.State == record.Running {
		mark = string(spinner[p.frame%len(spinner)])
	}
	took := Took(task.StartedAt, task.EndedAt)
	if task.State == record.Waiting || task.State == record.Running && p.terminal == nil {
		took = ""
	}
	line := strings.TrimRight(fmt.Sprintf("%-*s  %-9s %7s  %s", p.nameWidth, name, task.State, took, note(task)), " ")
	if width > 0 {
		line = texttable.Cell(line, width-2)
	}
	if p.terminal == nil {
		mark = " "
	}
	return p.paint(style, mark) + " " + line
}

var awaited = map[record.WaitReason]string{
	record.ForPoke: "not yet", record.ForTime: "for a time", record.ForEvent: "for an event", record.ForChild: "for its child run",
	record.ForPool: "for a pool", record.ForPast: "for the run before", record.ForApproval: "for approval",
}

// note is what is worth knowing about a task besides its state.
func note(task *api.Task) string {
	var parts []string
	if task.Attempts > 1 || task.State == record.Waiting && task.Error != nil {
		parts = append(parts, fmt.Sprintf("attempt %d", task.Attempts))
	}
	if what := awaited[task.WaitingFor]; what != "" {
		parts = append(parts, what)
	}
	if task.RetryAt != nil {
		parts = append(parts, "retry at "+task.RetryAt.Std().Local().Format(time.TimeOnly))
	}
	switch {
	case showsError(task):
		parts = append(parts, strings.ReplaceAll(StripControls(*task.Error), "\n", "\n    "))
	case task.State == record.Success && describeTransfer(task) != "":
		parts = append(parts, describeTransfer(task))
	case task.ItemStates != nil:
		parts = append(parts, countStates(task.ItemStates, "item"))
	case task.State == record.Success:
		parts = append(parts, describeOutput(task))
	}
	if task.Memory != nil {
		for _, name := range slices.Sorted(maps.Keys(task.Memory.Ignored)) {
			parts = append(parts, fmt.Sprintf("did not remember %s, because %s", name, task.Memory.Ignored[name]))
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func showsError(task *api.Task) bool {
	switch {
	case task.Error == nil:
		return false
	case task.State == record.Cancelled:
		return record.SaysOutcomeUnknown(*task.Error)
	default:
		return task.State == record.Failed || task.State == record.Waiting || task.State == record.Skipped
	}
}

// describeTransfer is empty but for a TM1 task that has written, and whose output came with the run.
func describeTransfer(task *api.Task) string {
	var counted struct {
		Slices  int64
		Written int64 `json:"cells_written"`
	}
	kind := tasks.Named(task.Type)
	if kind == nil || kind.Queue != tm1spec.Queue || task.ItemStates == nil {
		return ""
	}
	if err := json.Unmarshal(task.Output, &counted); err != nil || counted.Slices == 0 {
		return ""
	}
	return texttable.Count(counted.Written, "cell") + " written, in " + texttable.Count(counted.Slices, "slice")
}

func describeOutput(task *api.Task) string {
	var counted struct {
		RowCount *int64 `json:"row_count"`
	}
	if outputKind(task) != tasks.PlainOutput {
		if err := json.Unmarshal(task.Output, &counted); err == nil && counted.RowCount != nil {
			return texttable.Count(*counted.RowCount, "row")
		}
	}
	showsOutput := task.Type == tasks.Of[tasks.Echo]().Name || task.Type == tasks.Of[tasks.Branch]().Name
	if !showsOutput || string(task.Output) == "null" {
		return ""
	}
	return texttable.Cell(string(task.Output), 80)
}

func countTasks(run *api.Run) string {
	counts := map[record.State]int{}
	for _, task := range run.Tasks {
		counts[task.State]++
	}
	return countStates(counts, "task")
}

func countStates(counts map[record.State]int, noun string) string {
	var parts []string
	total := 0
	for _, l := range stateStyles {
		if n := counts[l.state]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, l.state))
			total += n
		}
	}
	if total == counts[record.Success] {
		return texttable.Count(total, noun)
	}
	return texttable.Count(total, noun) + " (" + strings.Join(parts, ", ") + ")"
}

func status(run *api.Run) string {
	switch {
	case run.Cancelling:
		return "Cancelling"
	case run.State == record.Success:
		return "Succeeded"
	default:
		return strings.ToUpper(string(run.State[:1])) + string(run.State[1:])
	}
}

func (p *Progress) summary(run *api.Run) string {
	_, style := styleOf(run.State)
	line := p.paint(style, status(run))
	if took := Took(run.StartedAt, run.EndedAt); took != "" {
		line += " after " + took
	}
	line += ": " + countTasks(run)
	if run.Error != "" {
		line += "\n" + StripControls(run.Error)
	}
	return line
}

// Took formats the time from start to end, or to now. It is empty for what has not started.
func Took(start, end *api.Time) string {
	if start == nil {
		return ""
	}
	took := time.Since(start.Std())
	if end != nil {
		took = end.Std().Sub(start.Std())
	}
	switch {
	case took < time.Second:
		return fmt.Sprintf("%dms", max(took.Milliseconds(), 0))
	case took < time.Minute:
		return fmt.Sprintf("%.1fs", took.Seconds())
	default:
		return took.Round(time.Second).String()
	}
}

func endOf(run *api.Run, task string) time.Time {
	if end := run.Tasks[task].EndedAt; end != nil {
		return end.Std()
	}
	return run.EndedAt.Std()
}

// WriteLog prints a chunk. Each line says whose it is, unless one task alone was asked for.
func WriteLog(out io.Writer, chunk api.LogChunk, amongOthers bool) {
	prefix := ""
	if amongOthers || chunk.Item != nil || chunk.Attempt > 1 {
		prefix = chunkLabel(chunk) + " | "
	}
	writeLines(out, prefix, chunk.Text)
}

func writeLines(out io.Writer, prefix, log string) {
	text := make([]byte, 0, len(log)+len(prefix)*(strings.Count(log, "\n")+1))
	for line := range strings.Lines(StripControls(log)) {
		text = append(append(text, prefix...), line...)
	}
	_, _ = out.Write(text)
}

func chunkLabel(chunk api.LogChunk) string {
	id := record.TaskID{Task: chunk.Task, Item: record.Whole}
	if chunk.Item != nil {
		id.Item = *chunk.Item
	}
	if chunk.Attempt > 1 {
		return fmt.Sprintf("%s #%d", id.Label(), chunk.Attempt)
	}
	return id.Label()
}

// StripControls drops from a task's text whatever a terminal would obey.
func StripControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, record.WithoutTerminalCodes(text))
}
