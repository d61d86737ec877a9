package scenario

import (
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// The states that may be expected. Those that are not final are for a run that is meant to be stuck.
var (
	runStates  = strings.Fields("success failed cancelled running not_started")
	taskStates = strings.Fields("success failed skipped upstream_failed cancelled pending waiting running")
)

func (r *reader) expectation(n *node) Expectation {
	e := Expectation{expectedErrors: map[string]bool{}}
	add := func(at *node, compare func(*Outcome) []difference) {
		e.checks = append(e.checks, check{at.Place, compare})
	}
	state := func(n *node) {
		want := record.State(r.oneOf(n, "state", runStates...))
		e.checksRunState = true
		add(n, func(o *Outcome) []difference { return compareState(want, o) })
	}
	if n.Kind == yamlfile.Scalar && !n.IsNull() {
		state(n)
		return e
	}
	r.mapping(n, "expect",
		key{"state", state},
		key{"error", func(n *node) {
			want := r.text(n)
			e.expectedErrors[""] = true
			add(n, func(o *Outcome) []difference { return compareContains("error", want, o.Error) })
		}},
		key{"took", func(n *node) {
			want := r.span(n)
			add(n, func(o *Outcome) []difference { return want.compare("took", o.Took) })
		}},
		key{"tasks", func(n *node) {
			for _, task := range r.entries(n, "tasks") {
				r.expectOfTask(&e, task)
			}
		}},
		key{"remembered", func(n *node) {
			want := r.state(n, "remembered")
			add(n, func(o *Outcome) []difference { return compareRemembered(want, o.Remembered) })
		}},
		key{"alerts", func(n *node) {
			var want []wantedAlert
			for _, item := range elements(n) {
				want = append(want, r.alert(item))
			}
			add(n, func(o *Outcome) []difference { return compareAlerts(want, o.Alerts) })
		}})
	return e
}

// expectOfTask takes text as the task's state.
func (r *reader) expectOfTask(e *Expectation, of entry) {
	label, path := of.key.Text, "tasks."+of.key.Text
	definition := r.task(of.key, r.Workflow, label)
	if definition == nil {
		return
	}
	add := func(at *node, compare func(Task) []difference) {
		e.checks = append(e.checks, check{at.Place, func(o *Outcome) []difference {
			if task, ok := o.Tasks[label]; ok {
				return compare(task)
			}
			return []difference{{path, "to be in the run", "it is not"}}
		}})
	}
	state := func(n *node) {
		want := record.State(r.oneOf(n, "state", taskStates...))
		add(n, func(t Task) []difference {
			if t.State == want {
				return nil
			}
			return []difference{{path + ".state", string(want), because(t.State, t.Error)}}
		})
	}
	if of.value.Kind == yamlfile.Scalar {
		state(of.value)
		return
	}
	r.mapping(of.value, "what is expected of a task",
		key{"state", state},
		key{"attempts", func(n *node) {
			want := r.count(n)
			add(n, func(t Task) []difference { return compareEqual(path+".attempts", want, t.Attempts) })
		}},
		key{"items", func(n *node) {
			want := r.count(n)
			add(n, func(t Task) []difference { return compareEqual(path+".items", want, t.Items) })
		}},
		key{"output", func(n *node) {
			want := n.Value(false)
			add(n, func(t Task) []difference { return match(path+".output", want, t.Output) })
		}},
		key{"error", func(n *node) {
			want := r.text(n)
			e.expectedErrors[label] = true
			add(n, func(t Task) []difference { return compareContains(path+".error", want, t.Error) })
		}},
		key{"took", func(n *node) {
			want := r.span(n)
			add(n, func(t Task) []difference { return want.compare(path+".took", t.Took) })
		}},
		key{"fields", func(n *node) {
			if definition.ForEach != nil && label == definition.Name {
				r.refuse(n, "each item has fields of its own; expect them of one, such as %s[0]", label)
			}
			var names []string
			for _, field := range definition.Kind.Fields() {
				names = append(names, field.Name)
			}
			for _, field := range r.entries(n, "fields") {
				want := template.DictOf(r.oneOf(field.key, "field", names...), field.value.Value(false))
				add(field.key, func(t Task) []difference { return match(path+".fields", want, t.Fields) })
			}
		}})
}

// span takes a lone duration as an exact one.
func (r *reader) span(n *node) durationRange {
	if n.Kind != yamlfile.Mapping {
		exactly := r.duration(n)
		return durationRange{exactly, exactly}
	}
	s := durationRange{most: noLimit}
	r.mapping(n, "a duration",
		key{"at_least", func(n *node) { s.least = r.duration(n) }},
		key{"at_most", func(n *node) { s.most = r.duration(n) }})
	return s
}

// alert takes text as the occasion.
func (r *reader) alert(n *node) (alert wantedAlert) {
	on := func(n *node) { alert.on = record.Occasion(r.oneOf(n, "occasion", workflow.Occasions...)) }
	if n.Kind == yamlfile.Scalar {
		on(n)
		return alert
	}
	r.mapping(n, "an alert",
		key{"on", on},
		key{"to", func(n *node) { alert.to = r.text(n) }},
		key{"after", func(n *node) { alert.after = new(r.span(n)) }})
	if alert.on == "" {
		r.refuse(n, "an alert needs `on`: %s", strings.Join(workflow.Occasions, ", "))
	}
	return alert
}
