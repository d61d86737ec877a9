package tasks

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// Noop is the spec of `noop`.
type Noop struct {
	Message string `json:"message" doc:"A note for readers of the workflow."`
}

var noopType = &Type{
	Name: "noop", Spec: reflect.TypeFor[Noop](),
	Doc: "Does nothing, and succeeds at once. Use it to join branches, or to end one.", OutputDoc: "`null`",
}

// Fail is the spec of `fail`.
type Fail struct {
	Message string `json:"message" default:"failed on purpose" doc:"The task's error."`
}

var failType = &Type{Name: "fail", Spec: reflect.TypeFor[Fail](), Doc: "Fails.", OutputDoc: "`null`"}

// Branch is the spec of `branch`.
type Branch struct {
	Choose          []string `json:"choose" doc:"The tasks to go on with, of those that need this one. None skips them all."`
	SkipDescendants bool     `json:"skip_descendants" constant:"true" doc:"Also skips all that follows the others, whatever its trigger rule."`
}

var branchType = &Type{
	Name: "branch", Spec: reflect.TypeFor[Branch](), Check: func(d *Draft) { d.RequireAny("choose") },
	Doc: "Chooses among the tasks that need it, and skips the others.", OutputDoc: "the list of the names chosen",
}

// Chosen checks a branch's choice against the tasks that need it. It trims names, which a template
// of several lines leaves space around.
func Chosen(branch string, names, children []string) ([]string, error) {
	chosen, taken := []string{}, make(map[string]bool, len(children))
	for _, child := range children {
		taken[child] = false
	}
	for _, name := range names {
		name = strings.TrimSpace(name)
		switch repeated, isChild := taken[name]; {
		case name == "" || repeated:
		case !isChild:
			return nil, fmt.Errorf("%q is not a task that needs %s%s", name, branch, SuggestOrList(name, children))
		default:
			chosen = append(chosen, name)
			taken[name] = true
		}
	}
	return chosen, nil
}

// Wait is the spec of `wait`.
type Wait struct {
	For   *Duration `json:"for" doc:"How long to wait."`
	Until string    `json:"until" doc:"A date and time to wait for, or a time of day such as 06:30 on the day of ds."`
	Event string    `json:"event" constant:"true" doc:"The type of a CloudEvent to wait for."`
	Where Condition `json:"where" sees:"event" doc:"A condition on event."`
	Since string    `json:"since" doc:"Events that arrived before this time do not count. By default it is when the run was asked for."`

	Workflow string `json:"workflow" since:"2" constant:"true" doc:"A workflow whose [run for this logical date](tables.md#waiting-for-another-workflow) must succeed."`
	Task     string `json:"task" since:"2" constant:"true" doc:"The task of that run to wait for, in place of the whole."`
	Offset   Offset `json:"offset" since:"2" constant:"true" doc:"Moves that date: -1d waits for the run of the day before."`
}

var waitType = &Type{
	Name: "wait", Spec: reflect.TypeFor[Wait](), Check: checkWait,
	Doc: "Waits for a time, an event or another workflow, on no executor.", OutputDoc: "the event, or the other run's `id`, `workflow` and `state`",
}

func checkWait(d *Draft) {
	given := d.RequireAny("for", "until", "event", "workflow")
	if len(given) > 1 {
		d.Problems.Add(d.Fields[given[1]].Place, "give %s or %s, not both; timeout limits any wait", given[0], given[1])
	}
	for key, needed := range map[string]string{"where": "event", "since": "event", "task": "workflow", "offset": "workflow"} {
		if n := d.Body.Get(key); n != nil && d.Fields[needed] == nil {
			d.Problems.Add(n.Place, "%s only goes with %s", key, needed)
		}
	}
}

// Child is the spec of `workflow`.
type Child struct {
	Workflow    string         `json:"workflow" required:"true" doc:"The id of the workflow to run."`
	Params      *template.Dict `json:"params" doc:"Its params."`
	LogicalDate string         `json:"logical_date" doc:"Its logical date. By default it is this run's."`
	Wait        *bool          `json:"wait" doc:"Whether the task lasts until that run ends, and fails unless it succeeds. By default it does."`
}

var childType = &Type{
	Name: "workflow", Spec: reflect.TypeFor[Child](),
	Doc:       "Starts a run of another workflow.",
	OutputDoc: "that run's `id`, `workflow` and `state` and, if it was waited for, the `state` and `output` of its `tasks`",
}
