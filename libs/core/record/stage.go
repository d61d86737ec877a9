package record

// A Stage is consecutive items of a task, which begin once all the items before them have succeeded.
type Stage struct {
	Name string `json:"name"`
	Size int    `json:"size"`
	// Unfinished goes into the task's error.
	Unfinished   string `json:"unfinished,omitempty" doc:"What it means if the task ends in this stage."`
	ListsOutputs bool   `json:"lists_outputs,omitempty" doc:"Whether the task's output is a list of all its items', as with for_each."`
}

// Stages is how a handler has divided the rest of its task. The last item's output is the task's, unless the last stage lists them.
type Stages []Stage

// Size counts the items.
func (s Stages) Size() (items int) {
	for _, stage := range s {
		items += stage.Size
	}
	return items
}

// Of returns the index of an item's stage, and the first item after that stage.
func (s Stages) Of(item int) (index, end int) {
	for i, stage := range s {
		end += stage.Size
		if item < end {
			return i, end
		}
	}
	return len(s), end
}
