package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/local/scenario"
)

func init() { formats = append(formats, format{recognisesTriggerRules, runTriggerRules}) }

const (
	// skipAgainstFailure is the departure that all_success waits for the rest, where Airflow skips at once.
	skipAgainstFailure departure = "Skip against failure"
	// stateOfARun is the departure that a run with a failed task fails, even if its leaves succeed.
	stateOfARun departure = "A run's state"
)

type triggerRuleFile struct {
	Rules  []ruleCase
	Graphs []graphCase
}

type ruleCase struct {
	ID       string
	Rule     workflow.Rule
	Upstream []record.State
	Expect   string
}

type graphCase struct {
	ID     string
	Tasks  []graphTask
	Expect struct {
		// Tasks has a state, or a list of those of the items.
		Tasks map[string]any
		Run   record.State
		Tries map[string]int
	}
}

type graphTask struct {
	ID, Does, Role, Over string
	After, Choose        []string
	Rule                 workflow.Rule `json:"trigger_rule"`
	Retries              int
	Items                []any
	RespectRules         bool `json:"respect_rules"`
	SoftFail             bool `json:"soft_fail"`
}

func recognisesTriggerRules(document []byte) bool {
	var file struct {
		Rules  []struct{ Rule *string }
		Graphs []struct{ Tasks []struct{} }
	}
	if json.Unmarshal(document, &file) != nil {
		return false
	}
	hasRules := len(file.Rules) > 0 && file.Rules[0].Rule != nil
	hasGraphs := len(file.Graphs) > 0 && len(file.Graphs[0].Tasks) > 0
	return hasRules || hasGraphs
}

func runTriggerRules(document []byte, report func(string, error)) error {
	var file triggerRuleFile
	if err := json.Unmarshal(document, &file); err != nil {
		return err
	}
	for _, c := range file.Rules {
		report(c.ID, c.check())
	}
	for _, c := range file.Graphs {
		report(c.ID, c.check())
	}
	return nil
}

var decisions = map[record.State]string{record.Queued: "run", record.Pending: "wait", record.Skipped: "skip", record.UpstreamFailed: "upstream_failed"}

func (c *ruleCase) check() error {
	// The engine takes a rule that it does not know for the default, since loading refuses those.
	if _, err := load(map[string]fields{"a": {"type": "noop", "trigger_rule": c.Rule}}); err != nil {
		return err
	}
	skipsEarlyInAirflow := c.Rule == workflow.AllSuccess && c.Expect == "skip" && slices.Contains(c.Upstream, record.Skipped)
	switch got := decisions[engine.Decide(c.Rule, c.Upstream)]; {
	case got == c.Expect:
		return nil
	case skipsEarlyInAirflow && got == "wait":
		return skipAgainstFailure
	default:
		return fmt.Errorf("want %s, got %s", c.Expect, got)
	}
}

func (c *graphCase) check() error {
	w, outcomes, err := translate(c.Tasks)
	if err != nil {
		return err
	}
	outcome, err := scenario.Run(context.Background(), w, nil, outcomes)
	if err != nil {
		return err
	}
	var wrong []error
	for _, name := range slices.Sorted(maps.Keys(outcome.Faults)) {
		wrong = append(wrong, fmt.Errorf("%s: %s", name, outcome.Faults[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Expect.Tasks)) {
		want := fmt.Sprint(c.Expect.Tasks[name])
		got := statesOf(outcome, name)
		if want != got {
			wrong = append(wrong, fmt.Errorf("%s: want %s, got %s", name, want, got))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Expect.Tries)) {
		if want, got := c.Expect.Tries[name], outcome.Tasks[name].Attempts; want != got {
			wrong = append(wrong, fmt.Errorf("%s: want %d tries, got %d", name, want, got))
		}
	}
	hasFailure := slices.ContainsFunc(c.Tasks, func(t graphTask) bool { return outcome.Tasks[t.ID].State == record.Failed })
	switch {
	case wrong != nil || outcome.State == c.Expect.Run:
		return errors.Join(wrong...)
	case c.Expect.Run == record.Success && outcome.State == record.Failed && hasFailure:
		return stateOfARun
	default:
		return fmt.Errorf("the run: want %s, got %s", c.Expect.Run, cmp.Or(outcome.Stuck, string(outcome.State)))
	}
}

// statesOf formats a task's state, or the list of its items', as fmt does a case's.
func statesOf(outcome *scenario.Outcome, name string) string {
	task := outcome.Tasks[name]
	if task.Items == 0 {
		return string(task.State)
	}
	states := make([]record.State, task.Items)
	for i := range states {
		states[i] = outcome.Tasks[record.TaskID{Task: name, Item: i}.Label()].State
	}
	return fmt.Sprint(states)
}
