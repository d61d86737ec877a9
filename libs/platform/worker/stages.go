package worker

import (
	"encoding/json"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Stages, returned as the output of a Staged type's handler, is the rest of its task. Each step
// becomes an item, for which the handler is called again with [Attempt.Step] set. A stage begins
// once those before it have succeeded, and the last step's output is the task's.
type Stages []Stage

// A Stage is steps that may run side by side.
type Stage struct {
	Name string
	// Unfinished tells the user what it means if the task ends in this stage.
	Unfinished string
	// ListsOutputs, in the last stage, makes the task's output a list of all steps' outputs.
	ListsOutputs bool
	Steps        []Step
}

// A Step is one item of a stage.
type Step struct {
	// Label tells it from the stage's other steps, for people.
	Label string
	// Data comes back as JSON.
	Data any
}

// Encode returns the stages as they are recorded, and their items.
func (s Stages) Encode() (stages record.Stages, list record.List, _ error) {
	for _, stage := range s {
		if len(stage.Steps) > 0 {
			stages = append(stages, record.Stage{Name: stage.Name, Size: len(stage.Steps), Unfinished: stage.Unfinished, ListsOutputs: stage.ListsOutputs})
		}
		for _, step := range stage.Steps {
			data, err := json.Marshal(step.Data)
			if err != nil {
				return nil, list, err
			}
			list.Items = append(list.Items, data)
			list.Labels = append(list.Labels, step.Label)
		}
	}
	if len(list.Items) == 0 || len(list.Items) > record.MaxItems {
		return nil, list, fmt.Errorf("the task has %d steps, and may have from 1 to %d", len(list.Items), record.MaxItems)
	}
	return stages, list, nil
}
