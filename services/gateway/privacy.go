package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
)

// hiddenText stands for a log or an event that the caller may not see.
const hiddenText = "This is sensitive, so only those who may operate the workflow can see it."

// A redactor takes out of one run what a caller may not see. For one who may operate its workflow, that is nothing.
type redactor struct {
	// definitions has the run's own and the one that is deployed, so that marking a task also covers its past runs.
	definitions []*workflow.Workflow
	// all hides every task, and the params.
	all bool
	// restricted is set for a caller from whom anything can be hidden.
	restricted bool
}

// redactorFor is for the caller of a request or, without one, for an alert.
func (g *gateway) redactorFor(ctx context.Context, run *record.Run) (*redactor, error) {
	if caller := access.From(ctx); caller != nil && caller.May(access.Operate, run.Workflow) {
		return &redactor{}, nil
	}
	own, err := g.store.DefinitionIfReadable(ctx, run.Version)
	if own == nil {
		return &redactor{restricted: true, all: true}, err // what it hides cannot be known
	}
	deployed, err := g.deployedDefinition(ctx, run.Workflow)
	if err != nil {
		return nil, err
	}
	r := &redactor{restricted: true, definitions: []*workflow.Workflow{own}}
	if deployed != nil {
		r.definitions = append(r.definitions, deployed)
	}
	r.all = run.Cause.Privacy.Sensitive || slices.ContainsFunc(r.definitions, func(w *workflow.Workflow) bool { return w.Sensitive })
	return r, nil
}

// deployedDefinition is nil for a workflow that is not deployed, or is too new to read.
func (g *gateway) deployedDefinition(ctx context.Context, id string) (*workflow.Workflow, error) {
	deployed, err := g.store.Workflow(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return g.store.DefinitionIfReadable(ctx, deployed.Version)
}

// hidesTask reports whether a definition keeps the task's outputs, errors and logs from the caller.
func (r *redactor) hidesTask(name string) bool {
	return r.all || slices.ContainsFunc(r.definitions, func(w *workflow.Workflow) bool {
		task := w.Task(name)
		return task != nil && task.Sensitive
	})
}

// hides also counts a task whose child run turned out to be sensitive.
func (r *redactor) hides(row *record.Task) bool {
	return r.hidesTask(row.Task) || r.restricted && row.Privacy.Sensitive
}

// refuseHidden is the error of a route that has nothing but a hidden task's data.
func refuseHidden(task string) error {
	return huma.Error403Forbidden("task " + task + " is sensitive, so its outputs and logs need the permission operate")
}

// row returns a task's row as the caller may see it.
func (r *redactor) row(row *record.Task) *record.Task {
	if !r.hides(row) {
		return row
	}
	shown := *row
	shown.Privacy.Sensitive = true
	shown.Output = record.Value{}
	shown.Items = record.Value{}
	shown.Error = record.HiddenError(row.Error)
	shown.Caption = ""
	if row.Wait.For == record.ForPoke {
		shown.Wait.Name = "(hidden)"
	}
	shown.Earlier = slices.Clone(row.Earlier)
	for i := range shown.Earlier {
		shown.Earlier[i].Error = record.HiddenError(shown.Earlier[i].Error)
	}
	return &shown
}

// logs leaves of each hidden log only a line that says so.
func (r *redactor) logs(chunks []record.LogChunk) (shown []record.LogChunk) {
	for _, chunk := range chunks {
		switch {
		case !r.hidesTask(chunk.Task):
			shown = append(shown, chunk)
		case chunk.Seq == 0:
			chunk.Text = hiddenText + "\n"
			shown = append(shown, chunk)
		}
	}
	return shown
}

// redactDeadLetter returns one as the caller may see it. Its event would have become a run's params.
func (g *gateway) redactDeadLetter(ctx context.Context, dead store.DeadLetter) (store.DeadLetter, error) {
	if dead.Workflow == "" || access.From(ctx).May(access.Operate, dead.Workflow) {
		return dead, nil
	}
	w, err := g.deployedDefinition(ctx, dead.Workflow)
	if w != nil && w.Sensitive {
		dead.Reason = hiddenText
		dead.Message = nil
	}
	return dead, err
}

// coverOutput puts asterisks in place of the secrets in an output, for any caller.
func coverOutput(document json.RawMessage, row *record.Task, taskType string) json.RawMessage {
	secrets := row.Privacy.Concealed
	// A reply may have more tokens than its row lists, and one from an earlier release lists none.
	if kind := tasks.Named(taskType); kind == tasks.Of[tasks.HTTP]() || kind == tasks.Of[tasks.HTTPSensor]() {
		secrets = slices.Concat(secrets, secret.TokensIn(document))
	}
	return secret.Cover(document, secrets)
}

// webhookAddress matches one, with its scheme and its host as groups.
var webhookAddress = regexp.MustCompile(`^(\w+://)(?:[^/?#]*@)?([^/?#]+).*`)

// withoutWebhooks leaves only the host of each webhook in a workflow's source. Whoever has the rest can post to it.
func withoutWebhooks(source string, w *workflow.Workflow) string {
	var addresses []string
	for _, alert := range w.Alerts {
		var fields struct{ Webhook string }
		if json.Unmarshal(alert.Task.Fields, &fields) == nil && webhookAddress.MatchString(fields.Webhook) {
			addresses = append(addresses, strings.TrimSpace(fields.Webhook))
		}
	}
	// The longest goes first, since one may start with another.
	slices.SortFunc(addresses, func(a, b string) int { return len(b) - len(a) })
	var replacements []string
	for _, address := range addresses {
		shown := webhookAddress.ReplaceAllString(address, "$1$2/***")
		replacements = append(replacements, address, shown, strings.ReplaceAll(address, "/", `\/`), shown)
	}
	return strings.NewReplacer(replacements...).Replace(source)
}
