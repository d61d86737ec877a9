package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/services/gateway/internal/yamledit"
)

const blankDraft = "id: new_workflow\ntasks: {}\n"

// A bench is the builder during one request. The browser holds the draft between them.
type bench struct {
	*visit
	api.Draft
	// Chosen is the task whose form is shown, or nothing for the workflow's.
	Chosen    string
	operators operator.Catalogue
}

func (v *visit) newBench(d api.Draft) (*bench, error) {
	list, err := v.client.Operators(v.ctx, true)
	if err != nil {
		return nil, err
	}
	return &bench{visit: v, Draft: d, Chosen: v.Value("chosen"), operators: list.Operators}, nil
}

func builderPage(v *visit) (*view, error) {
	opened := api.Draft{Source: blankDraft}
	if id := v.Value("workflow"); id != "" {
		w, err := v.client.WorkflowAt(v.ctx, id, v.Value("version"))
		if err != nil {
			return nil, err
		}
		opened = api.Draft{Source: strings.ReplaceAll(w.Source, "\r\n", "\n"), Base: w.Version}
	}
	b, err := v.newBench(opened)
	if err != nil {
		return nil, err
	}
	if block := v.Value("add"); block != "" {
		b.edit("add", block)
	}
	return b.page()
}

// editDraft takes in what was typed, does what the button asks, and shows the builder again.
func editDraft(v *visit) (*view, error) {
	b, err := v.newBench(api.Draft{Source: v.Value("source"), Base: v.Value("base")})
	if err != nil {
		return nil, err
	}
	verb, object, _ := strings.Cut(v.Value("do"), " ")
	b.edit(verb, object)
	if v.Problem == "" {
		done, err := b.finish(verb)
		err = v.showRefusal(err)
		if done != nil && v.Problem == "" || err != nil {
			return done, err
		}
	}
	return b.page()
}

// edit leaves the draft as it was if its text is not YAML. Checking it will say why.
func (b *bench) edit(verb, object string) {
	document, err := yamledit.Parse(b.Source)
	if err != nil {
		return
	}
	d := draft{document}
	// The form was made from the text as it was shown, which may have been edited too.
	if shown, unreadable := yamledit.Parse(b.Value("shown")); b.Has("shown") && unreadable == nil {
		err = b.takeForm(d, draft{shown})
	}
	if err == nil {
		err = b.act(d, verb, object)
	}
	if err != nil {
		b.Problem = err.Error()
	}
	// Text that is being typed may lack its last line end, and must not seem to have been changed.
	if d.String() != b.Source+"\n" {
		b.Source = d.String()
	}
}

func (b *bench) takeForm(d, shown draft) (err error) {
	if b.Chosen != "" && d.Get("tasks", b.Chosen) == nil {
		return nil
	}
	form := shown.formOf(b.Chosen, b.operators)
	for _, s := range slices.Concat(form.Main, form.More) {
		err = errors.Join(err, d.apply(s, b.ValueOr(s.Name, s.Value)))
	}
	if name := strings.TrimSpace(b.ValueOr("name", b.Chosen)); name != b.Chosen && b.Chosen != "" && err == nil {
		err = d.rename(b.Chosen, name)
		if err == nil {
			b.Chosen = name
		}
	}
	return err
}

func (b *bench) act(d draft, verb, object string) (err error) {
	// A button was drawn before the task got the name that came with this same request.
	current := func(name string) string {
		if name != "" && name == b.Value("chosen") {
			return b.Chosen
		}
		return name
	}
	first, second, _ := strings.Cut(object, " ")
	switch verb {
	case "choose":
		b.Chosen = current(first)
	case "add":
		b.Chosen, err = d.add(first, second)
	case "remove":
		err = d.remove(b.Chosen)
		if err == nil {
			b.Chosen = ""
		}
	case "connect":
		err = d.connect(current(first), current(second))
	case "disconnect":
		err = d.disconnect(current(first), current(second))
	}
	return err
}

// finish returns nil unless the verb takes the draft out of the builder.
func (b *bench) finish(verb string) (*view, error) {
	switch verb {
	case "run":
		run, err := b.client.RunDraft(b.ctx, b.Draft)
		if err != nil {
			return nil, err
		}
		return redirect("/runs/" + run.ID.String()), nil
	case "deploy":
		w, err := b.client.DeployDraft(b.ctx, b.Draft)
		if err != nil {
			return nil, err
		}
		return redirect("/workflows/" + w.ID), nil
	case "download":
		return b.downloadYAML(b.id(), b.Source), nil
	default:
		return nil, nil
	}
}

func (b *bench) id() string {
	id := ""
	if document, err := yamledit.Parse(b.Source); err == nil {
		id = draft{document}.text("id")
	}
	return cmp.Or(id, b.Value("workflow"), "workflow")
}

// A flaw is a problem, with the task that it is in.
type flaw struct {
	workflow.Problem
	Task string
}

func (b *bench) page() (*view, error) {
	if len(b.Source) > workflow.MaxSize {
		return nil, refusal(http.StatusRequestEntityTooLarge, "The definition is over the limit of %d MB.", workflow.MaxSize/1_000_000)
	}
	verdict, err := b.client.CheckDraft(b.ctx, b.Draft)
	if err != nil {
		return nil, err
	}
	shown := data{"Bench": b, "ID": b.id(), "Types": shelves(func(*tasks.Type) bool { return true }), "Operators": b.operators.Listed()}
	flaws, flawed := make([]flaw, len(verdict.Problems)), map[string]bool{}
	for i, problem := range verdict.Problems {
		flaws[i].Problem = problem
	}
	if document, err := yamledit.Parse(b.Source); err == nil {
		d := draft{document}
		for i := range flaws {
			flaws[i].Task = d.taskAt(flaws[i].Line)
			flawed[flaws[i].Task] = true
		}
		if len(flaws) > 0 {
			verdict.Blocks = d.blocks()
		}
		b.describe(d, verdict.Blocks, shown)
	}
	shown["Flaws"], shown["Flawed"] = flaws, flawed
	return show("builder", "Builder", "Builder", shown), nil
}

func (b *bench) describe(d draft, blocks []api.Block, shown data) {
	names := d.names()
	if !slices.Contains(names, b.Chosen) {
		b.Chosen = ""
	}
	b.fetchChoices(d)
	form := d.formOf(b.Chosen, b.operators)
	if b.Problem != "" && b.Chosen == b.Value("chosen") {
		for _, settings := range [][]setting{form.Main, form.More} {
			for i := range settings {
				settings[i].Value = b.ValueOr(settings[i].Name, settings[i].Value)
			}
		}
	}
	written := map[string]bool{}
	for _, name := range names {
		for _, need := range d.needs(name) {
			written[need+" "+name] = true
		}
	}
	for i := range blocks {
		if strings.HasPrefix(blocks[i].Type, "operator") {
			blocks[i].Type = cmp.Or(d.text("tasks", blocks[i].Name, "name"), blocks[i].Type)
		}
	}
	shown["Graph"], shown["Names"], shown["Written"], shown["Form"] = draw(blocks), names, written, form
	shown["Place"] = slices.Index(names, b.Chosen)
}

// fetchChoices completes the lists that the chosen task's operator takes from a URL. An input
// whose list cannot be had is typed by hand.
func (b *bench) fetchChoices(d draft) {
	o := b.operators.Named(d.text("tasks", b.Chosen, "name"))
	for i := 0; o != nil && i < len(o.Inputs); i++ {
		if in := &o.Inputs[i]; in.URL != "" {
			in.Values = b.externalValues(o.Name, in.Name)
		}
	}
}
