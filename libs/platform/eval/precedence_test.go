package eval

import (
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func TestWhichValueTheStateKeeps(t *testing.T) {
	set := time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)
	later := record.Run{LogicalDate: set.Add(time.Hour), CreatedAt: set.Add(time.Hour)}
	earlier := record.Run{LogicalDate: set.Add(-time.Hour), CreatedAt: set.Add(-time.Hour)}
	overtaken := record.Run{LogicalDate: set.Add(-time.Second), CreatedAt: set.Add(-time.Second)}
	backfill := record.Run{Kind: record.Backfill, LogicalDate: set.Add(-time.Hour), CreatedAt: later.CreatedAt}
	for _, c := range []struct {
		name                     string
		run                      record.Run
		stored, setBy, value     string
		readAnother, wantWritten bool
	}{
		{name: "a later run", run: later, stored: `5`, value: `1`, readAnother: true, wantWritten: true},
		{name: "an earlier run, back", run: earlier, stored: `5`, value: `1`},
		{name: "an earlier run, forward", run: earlier, stored: `5`, value: `6`, wantWritten: true},
		{name: "an earlier run, from another value", run: earlier, stored: `5`, value: `6`, readAnother: true},
		{name: "a backfill, to an earlier date", run: backfill, stored: `"2030-01-02"`, value: `"2030-01-01"`},
		{name: "a backfill, with a token", run: backfill, stored: `"a"`, value: `"b"`},
		{name: "a run that was overtaken", run: overtaken, stored: `["a"]`, value: `["a","b"]`, wantWritten: true},
		{name: "set while the task ran", run: later, stored: `5`, setBy: "ada", value: `6`, readAnother: true},
		{name: "set before a rerun", run: earlier, stored: `"a"`, setBy: "ada", value: `"b"`, wantWritten: true},
		{name: "set before a rerun that goes back", run: earlier, stored: `5`, setBy: "ada", value: `1`},
		{name: "set before a rerun that goes forward", run: earlier, stored: `5`, setBy: "ada", value: `6`, wantWritten: true},
		{name: "set before a backfill", run: backfill, stored: `"a"`, setBy: "ada", value: `"b"`},
		{name: "reset before a backfill", run: backfill, setBy: "ada", value: `1`, wantWritten: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			task := &workflow.Task{Name: "save", Remember: &workflow.Remember{Values: []byte(`{"x":` + c.value + `}`)}, Memory: workflow.Memory{ReadsState: true}}
			view := engine.View{Run: c.run, Task: task, Workflow: &workflow.Workflow{Settings: workflow.Settings{MaxActiveRuns: 1}}}
			stored := record.StateEntries{"x": {Value: []byte(c.stored), Revision: "stored", AsOf: set, SetBy: c.setBy}}
			w := &stateWriter{job: &engine.Job{View: view}, stored: stored, read: stored}
			if c.readAnother {
				w.read = nil
			}
			if err := w.addValues(&template.Context{}, &secret.Mask{}); err != nil {
				t.Fatal(err)
			}
			written := len(w.answer.State) == 1
			if ignored := w.answer.Remembered[0].Ignored; written != c.wantWritten || written != (ignored == "") {
				t.Fatalf("written is %t, with the reason %q", written, ignored)
			}
			isOrdered := c.setBy == "" || c.stored == `5`
			if written && isOrdered && !w.answer.State[0].Entry.AsOf.After(set) {
				t.Error("a rerun of the former value's run would replace the new one")
			}
		})
	}
}
