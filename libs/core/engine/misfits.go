package engine

import (
	"bytes"
	"encoding/json"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// addMisfits also clears the tasks and items whose rows cannot be kept under the run's new definition.
func (v *reviser) addMisfits(cleared taskSet, items map[*workflow.Task][]record.TaskID) {
	for _, definition := range v.Workflow.Tasks {
		var former *workflow.Task
		if v.Former != nil {
			former = v.Former.Task(definition.Name)
		}
		switch row := v.whole[definition.Name]; {
		case row == nil:
			if former == nil || !v.Run.State.Ended() {
				cleared[definition] = true
			}
		case !hasShapeOf(row, definition):
			cleared[definition] = true
		case len(row.Stages) > 0 && (!row.State.Ended() || items[definition] != nil) && !hasFieldsOf(former, definition):
			cleared[definition] = true // its stages were planned from other fields
		case row.State.Ended() || sameWhenStored(former, definition):
		case former == nil || !sameWhenStored(former.ForEach, definition.ForEach):
			cleared[definition] = true
		case row.ItemCount > 0:
			if misfits := v.misfitItems(former, definition, items[definition]); misfits != nil {
				items[definition] = misfits
			}
		case !outlasts(row, former, definition):
			cleared[definition] = true
		}
	}
}

// misfitItems returns, in order, the chosen items and those that do not outlast the change.
func (v *reviser) misfitItems(former, definition *workflow.Task, chosen []record.TaskID) []record.TaskID {
	for _, item := range v.items[definition.Name] {
		if !outlasts(item, former, definition) {
			chosen = append(chosen, item.TaskID)
		}
	}
	return inItemOrder(chosen)
}

func hasFieldsOf(former, definition *workflow.Task) bool {
	return former != nil && former.Type == definition.Type && bytes.Equal(former.Fields, definition.Fields)
}

// hasShapeOf reports whether a row and a definition agree on whether the task has items.
func hasShapeOf(row *record.Task, definition *workflow.Task) bool {
	if len(row.Stages) > 0 {
		return definition.Kind.Staged
	}
	if definition.ForEach == nil {
		return row.Items.IsZero()
	}
	return !row.Items.IsZero() || row.Attempt == 0
}

// outlasts reports whether a row is kept although its definition has changed. An attempt that
// a worker or a child run is carrying out may finish, since another would repeat its writes.
func outlasts(row *record.Task, former, definition *workflow.Task) bool {
	underWay := row.State == record.Running && row.Worker != "" || row.Wait.For == record.ForChild
	return row.State.Ended() || underWay && former.Type == definition.Type
}

func sameWhenStored[T any](a, b *T) bool {
	first, _ := json.Marshal(a) // both have been stored before
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
