package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

func init() { formats = append(formats, format{recognisesTemplates, runTemplates}) }

// nativeValues is the departure that text is never read again as a Python literal.
const nativeValues departure = "Native values"

type templateCase struct {
	ID, Context      string
	Template, Expect json.RawMessage
	Native           bool
	Error            string
}

type runContext struct {
	DagID             string    `json:"dag_id"`
	TaskID            string    `json:"task_id"`
	RunID             string    `json:"run_id"`
	TryNumber         int       `json:"try_number"`
	RunAfter          time.Time `json:"run_after"`
	LogicalDate       time.Time `json:"logical_date"`
	DataIntervalStart time.Time `json:"data_interval_start"`
	DataIntervalEnd   time.Time `json:"data_interval_end"`
	Variables         map[string]string
	Params, Conf      mapping
	Connections, Xcom map[string]mapping
}

// A mapping is a JSON object that keeps its order and its numbers.
type mapping struct{ *template.Dict }

func (m *mapping) UnmarshalJSON(document []byte) error {
	v, err := template.FromJSON(document)
	m.Dict, _ = v.(*template.Dict)
	return err
}

func recognisesTemplates(document []byte) bool {
	var file struct{ Cases []struct{ Template any } }
	return json.Unmarshal(document, &file) == nil && len(file.Cases) > 0 && file.Cases[0].Template != nil
}

func runTemplates(document []byte, report func(string, error)) error {
	var file struct {
		Contexts map[string]json.RawMessage
		Cases    []templateCase
	}
	if err := json.Unmarshal(document, &file); err != nil {
		return err
	}
	for _, c := range file.Cases {
		context, err := readContext(file.Contexts, c.Context)
		if err == nil {
			err = c.check(context.forTemplates())
		}
		report(c.ID, err)
	}
	return nil
}

func readContext(contexts map[string]json.RawMessage, name string) (context runContext, err error) {
	if contexts[name] == nil {
		return context, fmt.Errorf("the file has no context %q", name)
	}
	if common := contexts["common"]; common != nil {
		err = json.Unmarshal(common, &context)
	}
	return context, errors.Join(err, json.Unmarshal(contexts[name], &context))
}

func (c runContext) forTemplates() *template.Context {
	params := template.NewDict()
	tasks := template.NewDict()
	for _, layer := range []mapping{c.Params, c.Conf} {
		for _, key := range layer.Keys() {
			v, _ := layer.Get(key)
			params.Set(key, v)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.Xcom)) {
		task := template.NewDict()
		output, _ := c.Xcom[id].Get("return_value")
		task.Set("output", output)
		task.Set("xcom", c.Xcom[id].Dict)
		tasks.Set(id, task)
	}
	return &template.Context{
		Workflow: c.DagID, Task: c.TaskID, RunID: c.RunID, Attempt: c.TryNumber, RunAfter: c.RunAfter,
		LogicalDate: c.LogicalDate, IntervalStart: c.DataIntervalStart, IntervalEnd: c.DataIntervalEnd,
		Params: params, Conf: c.Conf.Dict, Tasks: tasks,
		Variable: func(name string) (string, bool, error) {
			v, found := c.Variables[name]
			return v, found, nil
		},
		Connection: func(id string) (*template.Dict, error) {
			connection := c.Connections[id].Dict
			if connection == nil {
				return nil, fmt.Errorf("there is no connection %q", id)
			}
			extra, _ := connection.Get("extra")
			connection.Set("extra_dejson", extra)
			return connection, nil
		},
	}
}

func (c templateCase) check(context *template.Context) error {
	written, err := template.FromJSON(c.Template)
	if err != nil {
		return err
	}
	render := renderAsText
	if c.Native {
		render = template.RenderTree
	}
	got, err := render(written, context)
	var fault *template.Error
	switch {
	case errors.As(err, &fault) && fault.Kind.String() == c.Error:
		return nil
	case fault != nil:
		return fmt.Errorf("%s: want %s%s, got the %s error: %w", c.Template, c.Expect, c.Error, fault.Kind, err)
	case err != nil:
		return err
	}
	shown, _ := template.ToJSON(got) // only for the message
	if c.Error != "" {
		return fmt.Errorf("%s: want a %s error, got %s", c.Template, c.Error, shown)
	}
	want, err := template.FromJSON(c.Expect)
	switch {
	case err != nil:
		return err
	case same(got, want, false):
		return nil
	case c.Native && same(got, want, true):
		return nativeValues
	default:
		return fmt.Errorf("%s: want %s, got %s", c.Template, c.Expect, shown)
	}
}

// renderAsText is Airflow's rendering without native values, where every string stays one.
func renderAsText(v template.Value, context *template.Context) (_ template.Value, err error) {
	switch v := v.(type) {
	case string:
		parsed, err := template.Parse(v)
		if err != nil {
			return nil, err
		}
		return parsed.Text(context)
	case *template.List:
		items := slices.Clone(v.Items())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = renderAsText(items[i], context)
		}
		return template.NewList(items...), err
	case *template.Dict:
		dict := template.NewDict()
		for _, key := range v.Keys() {
			item, _ := v.Get(key)
			item, err = renderAsText(item, context)
			if err != nil {
				return nil, err
			}
			dict.Set(key, item)
		}
		return dict, nil
	default:
		return v, nil
	}
}

// same compares a result with a case's expectation. With reread, text also matches the
// value that it stands for, so a case is only skipped when its text is right.
func same(got, want template.Value, reread bool) bool {
	if text, isText := got.(string); isText && reread && got != want {
		literal, err := template.RenderTree("{{ "+text+" }}", nil)
		return err == nil && same(literal, want, false)
	}
	switch want := want.(type) {
	case *template.List:
		list, ok := got.(*template.List)
		return ok && slices.EqualFunc(list.Items(), want.Items(), func(a, b template.Value) bool { return same(a, b, reread) })
	case *template.Dict:
		if iso, ok := want.Get("$datetime"); ok {
			_, _, isTime := template.AsTime(got)
			document, _ := template.ToJSON(got)
			return isTime && string(document) == fmt.Sprintf("%q", iso)
		}
		dict, ok := got.(*template.Dict)
		return ok && dict.Len() == want.Len() && !slices.ContainsFunc(want.Keys(), func(key string) bool {
			a, found := dict.Get(key)
			b, _ := want.Get(key)
			return !found || !same(a, b, reread)
		})
	default:
		return got == want
	}
}
