package tasks

import (
	"encoding/json"
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// Interpreter holds the fields that every task which runs Python has.
type Interpreter struct {
	Connections  []string              `json:"connections" connection:"other" doc:"The connections that its code may use, or * for any. An airflow task may use any by default. With one of type mongodb, dave_sdk also keeps its frames there."`
	Program      Program               `json:"python" doc:"The interpreter, or the folder of an environment. By default it is that of the project's requirements, or SLUICE_PYTHON, or python3."`
	Env          map[string]string     `json:"env" doc:"Environment variables to add."`
	Needs        Derived[[]string]     `json:"needed" derived:"true"`
	Requirements Derived[Requirements] `json:"requirements" derived:"true" since:"2"`
}

// RequirementsField is the name of the field that the loader gives the [Requirements] of a task's project.
const RequirementsField = "requirements"

// Requirements locate the file that lists a project's Python packages. They are zero if there is none.
type Requirements struct {
	// Root is the project's folder, from the workflow's. File starts there.
	Root string `json:"root"`
	File string `json:"file"`
}

// Python is the spec of `python`.
type Python struct {
	File     LocalPath      `json:"file" required:"true" doc:"The Python file to import."`
	Callable string         `json:"callable" default:"main" doc:"The function to call."`
	Kwargs   *template.Dict `json:"kwargs" doc:"Its arguments, by name. A table or a frame arrives as a data frame."`
	// DAG is what lets a function be found that has no name at the top of its file, such as a lambda.
	DAG           string `json:"dag" constant:"true" doc:"The id of an Airflow DAG in the file. Its task of this name is run [as Airflow would](airflow-stand-in.md#python-code)."`
	ReadsUpstream bool   `json:"reads_upstream" constant:"true" doc:"Whether its code may read every task that it waits for, however far back."`
	Interpreter
}

var pythonType = &Type{
	Name: "python", Queue: ScriptQueue, Class: Effect, RunsPython: true, Spec: reflect.TypeFor[Python](),
	Doc:       "Calls a Python function in a process of its own, in the workflow's folder. See [Python](python.md).",
	OutputDoc: "what the function returns, with a frame for each data frame",
}

// PythonBranch is the spec of `python.branch`.
type PythonBranch struct {
	Python
	SkipDescendants bool              `json:"skip_descendants" constant:"true" doc:"Also skips all that follows the others, whatever its trigger rule."`
	Children        Derived[[]string] `json:"children" derived:"true"`
}

var pythonBranchType = &Type{
	Name: "python.branch", Queue: ScriptQueue, Class: Effect, RunsPython: true,
	Spec: reflect.TypeFor[PythonBranch](), ActsAs: reflect.TypeFor[Branch](),
	Doc:       "A `branch` whose choice a Python function returns: a name, a list of names, or `None`.",
	OutputDoc: "the list of the names chosen",
}

// PythonSensor is the spec of `python.sensor`.
type PythonSensor struct {
	Python
	Polling
}

var pythonSensorType = &Type{
	Name: "python.sensor", Queue: ScriptQueue, Sensor: true, RunsPython: true, Spec: reflect.TypeFor[PythonSensor](),
	Doc: "Waits until a Python function returns a true value.", OutputDoc: "that value",
}

// Operator is the spec of `operator`.
type Operator struct {
	Name string         `json:"name" required:"true" constant:"true" doc:"An operator in the project's operators folder."`
	With *template.Dict `json:"with" doc:"Its inputs, by name."`
	Interpreter
	OperatorPolling
	Script Derived[Script] `json:"script" derived:"true"`
}

// OperatorPolling is [Polling] with the defaults that DAVE's sensors are written for.
type OperatorPolling struct {
	PokeInterval Duration `json:"poke_interval" default:"1m" constant:"true" doc:"For a sensor, the time between checks."`
	Mode         string   `json:"mode" enum:"reschedule,poke" default:"poke" constant:"true" doc:"Between a sensor's checks, poke keeps the task's pool slots and reschedule frees them."`
	SoftFail     bool     `json:"soft_fail" constant:"true" doc:"Whether a sensor's time-out skips the task, where it would fail it."`
}

// A Script is what a task keeps of its operator's metadata.
type Script struct {
	// Root is the operators folder, from the workflow's. File is inside it.
	Root     string  `json:"root"`
	File     string  `json:"file"`
	Callable string  `json:"callable"`
	Inputs   []Input `json:"inputs"`
	// Label tells the task's frames from those of the workflow's other tasks.
	Label string `json:"label"`
}

var operatorType = &Type{
	Name: "operator", Queue: ScriptQueue, Class: Effect, RunsPython: true, Spec: reflect.TypeFor[Operator](),
	Doc:       "Runs a custom operator, or waits for one that is a sensor. See [Operators](operators.md).",
	OutputDoc: "what its function returns or, if that is nothing, the frame that it saved",
}

// OperatorSensor is the spec that the loader gives an `operator` task whose operator is a sensor.
type OperatorSensor struct{ Operator }

var operatorSensorType = &Type{
	Name: "operator.sensor", Queue: ScriptQueue, Sensor: true, RunsPython: true, Internal: true, Spec: reflect.TypeFor[OperatorSensor](),
}

// Derived is the type of a field that the loader works out. It is stored as JSON, and never rendered.
type Derived[T any] struct{ Value T }

// Set implements [Setter].
func (d *Derived[T]) Set(v template.Value) error {
	document, err := template.ToJSON(v)
	if err != nil {
		return err
	}
	return json.Unmarshal(document, &d.Value)
}
