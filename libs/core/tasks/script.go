package tasks

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// Echo is the spec of `echo`.
type Echo struct {
	Value template.Value `json:"value" doc:"Any value."`
}

var echoType = &Type{
	Name: "echo", Queue: ScriptQueue, Class: Read, Spec: reflect.TypeFor[Echo](),
	Doc:       "Returns a value. An executor runs it, so it also tests that tasks reach one.",
	OutputDoc: "the value",
}

// Shell is the spec of `shell`.
type Shell struct {
	Command      Code                  `json:"command" required:"true" doc:"A bash script. A template's value stays one word in it."`
	Env          map[string]string     `json:"env" doc:"Environment variables to add."`
	Connections  []string              `json:"connections" connection:"other" since:"2" doc:"Connections that it gets as [environment variables](workflows.md#connections-in-a-command), with their secrets masked."`
	Strict       *bool                 `json:"strict" since:"2" doc:"Whether any line, pipe or command substitution that fails ends the task, which is the default. With false, only the last status counts, as in Airflow."`
	Requirements Derived[Requirements] `json:"requirements" derived:"true" since:"2"`
}

var shellType = &Type{
	Name: "shell", Queue: ScriptQueue, Class: Effect, Spec: reflect.TypeFor[Shell](),
	Doc:       "Runs a command with bash, in the workflow's folder. Exit status 99 skips the task.",
	OutputDoc: "the last line printed to standard output",
	Check:     checkShell,
}

func checkShell(d *Draft) {
	listed := d.Fields["connections"]
	if listed == nil {
		return
	}
	for _, id := range listed.Elements() {
		if id.Text == "*" {
			d.Problems.Add(id.Place, "a command gets each of its connections before it starts, so list them by id")
		}
	}
}
