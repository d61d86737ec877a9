package scenario

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A rendering is an attempt's fields, as its handler would get them.
type rendering struct {
	task    string
	kind    *tasks.Type
	context *template.Context
	// spec points to the type's spec struct.
	spec any
	// fields has those that the author wrote, with values in code shown as plain text.
	fields     *template.Dict
	recipients []string
}

func (s *simulation) render(ctx context.Context, view *engine.View, id record.AttemptID) (*rendering, error) {
	own := s.evaluator.Scope(view, s.now)
	c, err := s.evaluator.Resolver.Context(ctx, id, &own)
	if err != nil {
		return nil, err
	}
	value, err := template.FromJSON(view.Task.Fields)
	if err != nil {
		return nil, err
	}
	written, kind := value.(*template.Dict), view.Task.Kind
	r := &rendering{task: id.Task, kind: kind, context: c, spec: reflect.New(kind.Spec).Interface(), fields: template.NewDict()}
	if err := kind.Render(r.spec, written, c, ""); err != nil {
		return nil, err
	}
	for _, field := range kind.Fields() {
		if source, ok := written.Get(field.Name); ok && !field.Derived {
			shown, err := r.show(field, source)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", field.Name, err)
			}
			r.fields.Set(field.Name, shown)
		}
	}
	return r, nil
}

// show also renders what a spec leaves to its handler.
func (r *rendering) show(field tasks.Field, source template.Value) (template.Value, error) {
	var items []template.Value
	switch value := field.In(r.spec).Interface().(type) {
	case tasks.Condition, tasks.Paging:
		return source, nil
	case tasks.Deferred, tasks.WebSource: // as in a first run
		first := *r.context
		first.Names = map[string]template.Value{field.Sees: nil}
		maps.Copy(first.Names, r.context.Names)
		return template.RenderTree(source, &first)
	case tasks.Code:
		return r.showCode(field, value)
	case []tasks.Code:
		for _, code := range value {
			text, err := r.showCode(field, code)
			if err != nil {
				return nil, err
			}
			items = append(items, text)
		}
		return template.NewList(items...), nil
	case []tasks.PathOrCall:
		for _, entry := range value {
			shown, err := r.showPathOrCall(field, entry)
			if err != nil {
				return nil, err
			}
			items = append(items, shown)
		}
		return template.NewList(items...), nil
	case tasks.Recipients:
		addresses, err := value.Addresses(r.context)
		for _, address := range addresses {
			items = append(items, address.Address)
			r.recipients = append(r.recipients, address.Address)
		}
		return template.NewList(items...), err
	default:
		return template.RenderTree(source, r.context)
	}
}

func (r *rendering) showPathOrCall(field tasks.Field, entry tasks.PathOrCall) (template.Value, error) {
	if code, isText := entry.Written.(string); isText {
		return r.showCode(field, tasks.Code(code))
	}
	if _, err := tasks.RenderPaths(entry.Written, r.context, ""); err != nil {
		return nil, err
	}
	return template.RenderTree(entry.Written, r.context)
}

// showCode refuses a value that no quoting can make safe where it stands, as the handler would.
func (r *rendering) showCode(field tasks.Field, code tasks.Code) (string, error) {
	parsed, err := template.Parse(string(code))
	if err != nil {
		return "", err
	}
	switch field.Name {
	case "command":
		_, err = parsed.Shell(r.context)
	case "html":
		return parsed.HTML(r.context)
	case "url", "urls":
		segments, _ := parsed.URLSegments(r.context) // rendering it as text reports the error
		err = template.CheckHost(segments)
	}
	if err != nil {
		return "", err
	}
	return parsed.Text(r.context)
}

// text is empty for a field that was left out, or is no text.
func (r *rendering) text(name string) string {
	value, _ := r.fields.Get(name)
	text, _ := value.(string)
	return text
}

// output fills in around the given output what the type's real one always has.
func (r *rendering) output(given template.Value) template.Value {
	switch echo, isEcho := r.spec.(*tasks.Echo); {
	case isEcho && given == nil:
		return echo.Value
	case r.kind.Output == tasks.TableOutput:
		return completed(r.emptyTable(), given)
	case r.kind.HandlesFiles():
		return completed(handledFiles(r.spec), given)
	case r.kind.Output == tasks.RowsOutput:
		return completed(resultOf(given), given)
	case r.kind == tasks.Of[tasks.HTTP]() || r.kind == tasks.Of[tasks.HTTPSensor]():
		return completed(template.DictOf("status", int64(200), "body", nil), given)
	default:
		return given
	}
}

// emptyTable is the output of a task that has written no row.
func (r *rendering) emptyTable() *template.Dict {
	table := template.DictOf("connection", r.text("connection"), "table", cmp.Or(r.text("table"), r.task), "row_count", int64(0))
	_, rejects := r.fields.Get("rejects")
	_, skipsFiles := r.fields.Get("once_per")
	var counts []string
	switch {
	case r.kind == tasks.Of[tasks.Sync]():
		counts = tasks.SyncCounts
	case rejects || skipsFiles:
		counts = tasks.TableCounts
	}
	for _, key := range counts {
		table.Set(key, int64(0))
	}
	if r.kind == tasks.Of[tasks.HTTPLoad]() {
		table.Set("watermark", nil)
	}
	return table
}

// resultOf is a query's result with the rows that given has, if any.
func resultOf(given template.Value) *template.Dict {
	var rows, columns []template.Value
	if result, ok := given.(*template.Dict); ok {
		value, _ := result.Get("rows")
		if list, ok := value.(*template.List); ok {
			rows = list.Items()
		}
	}
	if len(rows) > 0 {
		if first, ok := rows[0].(*template.Dict); ok {
			for _, name := range first.Keys() {
				columns = append(columns, name)
			}
		}
	}
	return template.DictOf("columns", template.NewList(columns...), "rows", template.NewList(rows...), "row_count", int64(len(rows)))
}

// completed lays given over the defaults, if it is a mapping.
func completed(defaults *template.Dict, given template.Value) template.Value {
	over, ok := given.(*template.Dict)
	if !ok && given != nil {
		return given
	}
	overlay(defaults, over)
	return defaults
}
