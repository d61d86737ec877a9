package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// An Expectation is what a scenario says of its outcome. The zero Expectation is success.
type Expectation struct {
	checks []check
	// checksRunState tells that a check replaces the default of success.
	checksRunState bool
	// expectedErrors has the tasks whose errors are expected, and "" if the run's is.
	expectedErrors map[string]bool
}

// A check compares one thing, and returns how that differs.
type check struct {
	place   workflow.Place
	compare func(*Outcome) []difference
}

type difference struct{ what, want, got string }

// An Unmet is one way in which an outcome is not what its scenario expects.
type Unmet struct {
	workflow.Place
	// What is a path such as tasks.load.state.
	What string `json:"what"`
	Want string `json:"want"`
	Got  string `json:"got"`
}

// Check lists what is not as the scenario expects. A template that failed is always among
// that, unless its task's error is expected.
func (s *Scenario) Check(o *Outcome) []Unmet {
	unmet := []Unmet{}
	add := func(at workflow.Place, differences ...difference) {
		for _, d := range differences {
			unmet = append(unmet, Unmet{at, d.what, d.want, d.got})
		}
	}
	if !s.Expect.checksRunState {
		add(s.Place, compareState(record.Success, o)...)
	}
	for _, c := range s.Expect.checks {
		add(c.place, c.compare(o)...)
	}
	if o.State == NotStarted && o.Error != "" && !s.Expect.expectedErrors[""] {
		add(s.Place, difference{"event", "one that the workflow takes or turns down", o.Error})
	}
	told := map[string]bool{} // one item is reported for all of its task
	for _, key := range slices.Sorted(maps.Keys(o.Faults)) {
		if task := record.ParseLabel(runID, key).Task; !s.Expect.expectedErrors[key] && !s.Expect.expectedErrors[task] && !told[task] {
			told[task] = true
			add(s.Place, difference{key, "templates that render", o.Faults[key]})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Tasks)) {
		if id := record.ParseLabel(runID, key); o.Tasks[id.Task].Items > 0 && id.Item >= o.Tasks[id.Task].Items {
			add(s.Place, difference{"tasks." + key, "an item to give its result to", fmt.Sprintf("a list of %d", o.Tasks[id.Task].Items)})
		}
	}
	return unmet
}

func compareState(want record.State, o *Outcome) []difference {
	if o.State == want {
		return nil
	}
	var failures []string
	for _, label := range slices.Sorted(maps.Keys(o.Tasks)) {
		if task := o.Tasks[label]; task.State == record.Failed && !strings.HasSuffix(label, "]") {
			failures = append(failures, label+": "+task.Error)
		}
	}
	return []difference{{"state", string(want), because(o.State, cmp.Or(o.Stuck, o.Error, strings.Join(firstFew(failures), "; ")))}}
}

func because(state record.State, cause string) string {
	if cause == "" {
		return string(state)
	}
	return fmt.Sprintf("%s (%s)", state, cause)
}

func compareEqual[T comparable](what string, want, got T) []difference {
	if want == got {
		return nil
	}
	return []difference{{what, fmt.Sprint(want), fmt.Sprint(got)}}
}

func compareContains(what, want, got string) []difference {
	if strings.Contains(collapseSpaces(got), collapseSpaces(want)) {
		return nil
	}
	return []difference{{what, fmt.Sprintf("text that contains %q", want), fmt.Sprintf("%q", got)}}
}

// A durationRange is a duration that is expected, exactly or within bounds.
type durationRange struct{ least, most time.Duration }

const noLimit = time.Duration(1<<63 - 1)

func (s durationRange) String() string {
	switch {
	case s.least == s.most:
		return s.least.String()
	case s.most == noLimit:
		return "at least " + s.least.String()
	default:
		return fmt.Sprintf("from %s to %s", s.least, s.most)
	}
}

func (s durationRange) compare(what string, got time.Duration) []difference {
	if s.least <= got && got <= s.most {
		return nil
	}
	return []difference{{what, s.String(), got.String()}}
}

// A wantedAlert says nothing of what it leaves empty.
type wantedAlert struct {
	on    record.Occasion
	to    string
	after *durationRange
}

// compareAlerts goes by the order in which they are sent.
func compareAlerts(want []wantedAlert, got []Alert) (differences []difference) {
	var wanted, sent []string
	for _, alert := range want {
		wanted = append(wanted, string(alert.on))
	}
	for _, alert := range got {
		sent = append(sent, string(alert.On))
	}
	if !slices.Equal(wanted, sent) {
		for i, alert := range got {
			sent[i] = fmt.Sprintf("%s of %s to %s after %s", alert.On, alert.Workflow, alert.To, alert.After)
		}
		return []difference{{"alerts", cmp.Or(strings.Join(wanted, "; "), "none"), cmp.Or(strings.Join(firstFew(sent), "; "), "none")}}
	}
	for i, alert := range want {
		differences = append(differences, compareContains(fmt.Sprintf("alerts[%d].to", i), alert.to, got[i].To)...)
		if alert.after != nil {
			differences = append(differences, alert.after.compare(fmt.Sprintf("alerts[%d].after", i), got[i].After)...)
		}
	}
	return differences
}
