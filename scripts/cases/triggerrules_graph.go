package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/local/scenario"
)

// fields are the keys of one task of a workflow.
type fields map[string]any

func load(tasks map[string]fields) (*workflow.Workflow, error) {
	text, err := json.Marshal(map[string]any{"tasks": tasks})
	if err != nil {
		return nil, err
	}
	return workflow.Parse(workflow.File{Name: "case", ID: "case", Text: text})
}

// A translation is a case's graph as a Sluice user would write it.
type translation struct {
	graph    map[string]*graphTask
	children map[string][]string
	tasks    map[string]fields
	results  map[string][]scenario.Attempt
}

var results = map[string][]scenario.Attempt{
	"succeed": {{}}, "skip": {{Skip: true}}, "fail": {{Error: "failed"}},
	"fail_once": {{Error: "failed"}, {}}, "fail_fatal": {{Error: "failed", Fatal: true}},
}

func translate(graph []graphTask) (*workflow.Workflow, *scenario.Scenario, error) {
	t := translation{map[string]*graphTask{}, map[string][]string{}, map[string]fields{}, map[string][]scenario.Attempt{}}
	for _, task := range graph {
		if task.Over != "" && !slices.Contains(task.After, task.Over) {
			task.After = append(slices.Clip(task.After), task.Over)
		}
		t.graph[task.ID] = &task
		for _, parent := range task.After {
			t.children[parent] = append(t.children[parent], task.ID)
		}
	}
	for _, task := range graph {
		if err := t.addTask(t.graph[task.ID]); err != nil {
			return nil, nil, err
		}
	}
	for _, task := range graph {
		t.honourSetups(t.graph[task.ID])
	}
	for _, task := range graph {
		t.steer(t.graph[task.ID])
	}
	w, err := load(t.tasks)
	return w, &scenario.Scenario{Tasks: t.results}, err
}

func (t *translation) addTask(task *graphTask) error {
	var f fields
	switch task.Does {
	case "branch":
		f = fields{"type": "branch"}
	case "short_circuit":
		f = fields{"type": "branch", "skip_descendants": !task.RespectRules}
	case "sensor_timeout":
		f = fields{"type": "file.sensor", "path": "absent", "soft_fail": task.SoftFail}
		t.results[task.ID] = []scenario.Attempt{{Never: true}}
	case "list":
		f = fields{"type": "echo", "value": append([]any{}, task.Items...)}
	case "map":
		// Airflow leaves out the instances that returned nothing, where Sluice keeps their places.
		list := fmt.Sprintf("{{ (tasks[%q].output or []) | reject('none') | list }}", task.Over)
		f = fields{"type": "echo", "value": "{{ item }}", "for_each": list}
		for i, element := range t.elements(task.Over, len(t.graph)) {
			t.results[record.TaskID{Task: task.ID, Item: i}.Label()] = results[fmt.Sprint(element)]
		}
	default:
		f = fields{"type": "echo"}
		t.results[task.ID] = results[task.Does]
		if results[task.Does] == nil {
			return fmt.Errorf("%s: unknown does %q", task.ID, task.Does)
		}
	}
	f["needs"] = task.After
	f["retries"] = task.Retries
	f["trigger_rule"] = cmp.Or(task.Rule, workflow.AllSuccess)
	t.tasks[task.ID] = f
	switch task.Role {
	case "teardown":
		f["trigger_rule"] = workflow.AllDoneSetupSuccess
		f["allow_failure"] = true
	case "", "setup":
	default:
		return fmt.Errorf("%s: unknown role %q", task.ID, task.Role)
	}
	return nil
}

// elements is the list that a task returns. depth ends a cycle, which loading then refuses.
func (t *translation) elements(name string, depth int) []any {
	switch task := t.graph[name]; {
	case task == nil || depth == 0:
		return nil
	case task.Does == "map":
		return slices.DeleteFunc(t.elements(task.Over, depth-1), func(e any) bool { return e == "fail" || e == "skip" || e == "fail_fatal" })
	default:
		return slices.Clone(task.Items)
	}
}

// honourSetups writes out what Airflow's roles imply, since Sluice has only rules. A teardown needs
// one of its setups to have succeeded. Another task needs all those whose scope it is in to have.
func (t *translation) honourSetups(task *graphTask) {
	var setups []string
	rule := workflow.OneSuccess
	if t.tasks[task.ID]["trigger_rule"] == workflow.AllDoneSetupSuccess {
		setups = t.withRole("setup", task.After)
	} else {
		rule = workflow.AllSuccess
		below := reach(task.ID, func(name string) []string { return t.children[name] })
		for _, setup := range t.withRole("setup", reach(task.ID, t.parents)) {
			teardowns := t.withRole("teardown", t.children[setup])
			inScope := len(teardowns) == 0 || slices.ContainsFunc(teardowns, func(name string) bool { return slices.Contains(below, name) })
			if inScope && !slices.Contains(task.After, setup) {
				setups = append(setups, setup)
			}
		}
	}
	switch f := t.tasks[task.ID]; {
	case len(setups) == 0:
	case f["trigger_rule"] == workflow.AllSuccess:
		f["needs"] = slices.Concat(task.After, setups)
	default:
		t.tasks[task.ID+".setups"] = fields{"type": "noop", "needs": setups, "trigger_rule": rule}
		t.tasks[task.ID+".rule"] = fields{"type": "noop", "needs": task.After, "trigger_rule": f["trigger_rule"]}
		f["needs"] = []string{task.ID + ".setups", task.ID + ".rule"}
		f["trigger_rule"] = workflow.AllSuccess
	}
}

// steer gives a branch its choice. A short circuit chooses only the teardowns after it, which Airflow spares.
func (t *translation) steer(task *graphTask) {
	if t.tasks[task.ID]["type"] != "branch" {
		return
	}
	chosen := append([]string{}, task.Choose...)
	if task.Does == "short_circuit" && task.RespectRules {
		chosen = append(chosen, t.withRole("teardown", t.children[task.ID])...)
	} else if task.Does == "short_circuit" {
		chosen = append(chosen, t.withRole("teardown", reach(task.ID, func(name string) []string { return t.children[name] }))...)
	}
	for i, name := range chosen {
		if t.tasks[name+".rule"] != nil {
			chosen[i] += ".rule"
		}
		if f := t.tasks[chosen[i]]; task.Does == "short_circuit" && !slices.Contains(f["needs"].([]string), task.ID) {
			f["needs"] = append(slices.Clip(f["needs"].([]string)), task.ID)
		}
	}
	t.tasks[task.ID]["choose"] = chosen
}

func (t *translation) parents(name string) []string {
	if task := t.graph[name]; task != nil {
		return task.After
	}
	return nil
}

func (t *translation) withRole(role string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return t.graph[name] == nil || t.graph[name].Role != role })
}

// reach lists all that can be reached from a task by steps of next.
func reach(from string, next func(string) []string) []string {
	found := []string{from}
	for i := 0; i < len(found); i++ {
		for _, name := range next(found[i]) {
			if !slices.Contains(found, name) {
				found = append(found, name)
			}
		}
	}
	return found[1:]
}
