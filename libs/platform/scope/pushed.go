package scope

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
)

// pushed returns the values that a Python task left beside its output, by key. For a
// for_each task each is a list, with none for an item that left no such value.
func (r *Resolver) pushed(ctx context.Context, id record.TaskID, task record.Upstream, output template.Lazy) (template.Value, error) {
	all := template.NewDict()
	if task.State != record.Success || task.LacksOutput {
		return all, nil
	}
	if !task.Mapped {
		return r.pushedBy(ctx, id)
	}
	outputs, err := output()
	list, ok := outputs.(*template.List)
	if !ok {
		return all, err
	}
	lists := map[string][]template.Value{}
	for i := range list.Items() {
		id.Item = i
		own, err := r.pushedBy(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, key := range own.Keys() {
			if lists[key] == nil {
				lists[key] = make([]template.Value, len(list.Items()))
				all.Set(key, template.NewList(lists[key]...))
			}
			lists[key][i], _ = own.Get(key)
		}
	}
	return all, nil
}

func (r *Resolver) pushedBy(ctx context.Context, id record.TaskID) (*template.Dict, error) {
	document, err := r.artifacts.Pushed(ctx, id)
	if err == nil {
		document, err = r.withFiles(ctx, document)
	}
	if err != nil {
		return nil, err
	}
	value, err := template.FromJSON(document)
	dict, _ := value.(*template.Dict)
	return dict, err
}
