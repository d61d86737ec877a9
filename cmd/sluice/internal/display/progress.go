// Package display shows runs to people: live on a terminal, and as plain lines anywhere else.
package display

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

const (
	// liveTasks is how many unfinished tasks a terminal shows at once.
	liveTasks    = 8
	maxNameWidth = 32
	maxFileWidth = 120
)

// A Progress prints each task of a run once it has ended. On a terminal it also
// keeps the tasks that are under way on the last lines.
type Progress struct {
	out io.Writer
	// terminal is nil when out is not one.
	terminal *os.File
	colour   bool

	nameWidth int
	// logged holds the tasks whose logs are shown.
	logged map[string]bool
	// printed has the last state and attempt that was printed for each task.
	printed map[string]string
	// chunks waits for the next update, to be shown in order among the tasks' ends.
	chunks    []api.LogChunk
	liveLines int
	frame     int
}

// NewProgress begins to show a run. Unless allLogs is set, it leaves out the logs
// that only repeat a query's result or preview a step on the way to one.
func NewProgress(out io.Writer, run *api.Run, allLogs bool) *Progress {
	p := &Progress{out: out, logged: map[string]bool{}, printed: map[string]string{}}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.terminal = file
		p.colour = os.Getenv("NO_COLOR") == ""
	}
	needed := map[string]bool{}
	for _, task := range run.Tasks {
		for _, name := range task.Needs {
			needed[name] = true
		}
	}
	for name, task := range run.Tasks {
		p.nameWidth = max(p.nameWidth, min(len(name), maxNameWidth))
		kind := outputKind(task)
		isFinalResult := !needed[name] && (kind == tasks.TableOutput || task.Items != nil)
		p.logged[name] = allLogs || kind == tasks.PlainOutput || isFinalResult
	}
	title := run.Workflow
	if run.File != "" {
		title += " for " + texttable.Cell(run.File, maxFileWidth)
	}
	fmt.Fprintln(out, p.paint(bold, title), p.paint(faint, "run "+run.ID.String()))
	return p
}

func outputKind(task *api.Task) tasks.OutputKind {
	if t := tasks.Named(task.Type); t != nil {
		return t.Output
	}
	return tasks.PlainOutput
}

// Log takes the next chunk of the run's logs. A transfer's progress is shown for every task.
func (p *Progress) Log(chunk api.LogChunk) {
	if !p.logged[chunk.Task] {
		var progress strings.Builder
		for line := range strings.Lines(chunk.Text) {
			if strings.HasPrefix(line, record.ProgressPrefix) {
				progress.WriteString(line)
			}
		}
		chunk.Text = progress.String()
	}
	if chunk.Text != "" {
		p.chunks = append(p.chunks, chunk)
	}
}

// Update shows what has happened since the last one.
func (p *Progress) Update(run *api.Run) {
	var text strings.Builder
	p.erase(&text)
	live := p.writeChanges(&text, run)
	if p.terminal != nil && !run.State.Ended() {
		p.writeLive(&text, run, live)
	}
	_, _ = io.WriteString(p.out, text.String())
}

// writeChanges writes the lines that stay, and returns the tasks that are under way.
func (p *Progress) writeChanges(text io.Writer, run *api.Run) (live []string) {
	var ended []string
	for _, name := range run.TaskNames() {
		if state := run.Tasks[name].State; state.Ended() {
			ended = append(ended, name)
		} else if state != record.Pending || run.Tasks[name].WaitingFor != "" {
			live = append(live, name)
		}
	}
	slices.SortStableFunc(ended, func(a, b string) int { return endOf(run, a).Compare(endOf(run, b)) })
	logs := map[string][]api.LogChunk{}
	for _, chunk := range p.chunks {
		logs[chunk.Task] = append(logs[chunk.Task], chunk)
	}
	p.chunks = nil
	for _, name := range slices.Concat(ended, live) {
		task := run.Tasks[name]
		if task.State == record.Running && p.terminal == nil {
			p.printIfChanged(text, name, task)
		}
		for _, chunk := range logs[name] {
			p.writeChunk(text, chunk)
		}
		delete(logs, name)
		if task.State.Ended() || task.WaitingFor != "" {
			p.printIfChanged(text, name, task)
		}
	}
	for _, early := range logs { // of tasks that began after the run was read
		p.chunks = append(p.chunks, early...)
	}
	return live
}

func (p *Progress) printIfChanged(text io.Writer, name string, task *api.Task) {
	if state := fmt.Sprint(task.State, task.Attempts); p.printed[name] != state {
		p.printed[name] = state
		fmt.Fprintln(text, p.taskLine(name, task, 0))
	}
}

func (p *Progress) writeChunk(text io.Writer, chunk api.LogChunk) {
	writeLines(text, p.paint(faint, fmt.Sprintf("  %-*s |", p.nameWidth, chunkLabel(chunk)))+" ", chunk.Text)
}

func (p *Progress) writeLive(text io.Writer, run *api.Run, live []string) {
	width, height, err := term.GetSize(int(p.terminal.Fd()))
	if err != nil || width == 0 {
		width = 80
		height = 24
	}
	p.frame++
	for _, name := range live[:min(len(live), liveTasks, max(height-3, 0))] {
		fmt.Fprintln(text, p.taskLine(name, run.Tasks[name], width-1))
		p.liveLines++
	}
	fmt.Fprintln(text, p.paint(faint, texttable.Cell(status(run)+": "+countTasks(run), width-1)))
	p.liveLines++
}

// Erase takes the live lines away.
func (p *Progress) Erase() { p.erase(p.out) }

func (p *Progress) erase(text io.Writer) {
	if p.liveLines > 0 {
		fmt.Fprintf(text, "\r\x1b[%dA\x1b[J", p.liveLines)
		p.liveLines = 0
	}
}

// Finish shows the tasks that have not been shown, the queries' results and a summary.
func (p *Progress) Finish(run *api.Run) {
	var text strings.Builder
	p.erase(&text)
	p.writeChanges(&text, run)
	for _, name := range run.TaskNames() {
		p.printIfChanged(&text, name, run.Tasks[name])
	}
	for _, name := range run.TaskNames() {
		if task := run.Tasks[name]; outputKind(task) == tasks.RowsOutput {
			if lines := resultTable(task.Output); lines != nil {
				fmt.Fprintf(&text, "\n%s\n%s\n", p.paint(bold, name), strings.Join(lines, "\n"))
			}
		}
	}
	fmt.Fprintf(&text, "\n%s\n", p.summary(run))
	_, _ = io.WriteString(p.out, text.String())
}
