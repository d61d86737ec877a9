package workflow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A Param is a value that each run is given. Without a default it is required.
type Param struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema" doc:"A JSON Schema, with the default if there is one."`
}

func (l *loader) params(n *node) {
	if !l.expect(n, yamlfile.Mapping, "params") {
		return
	}
	l.declared = make(map[string]bool, len(n.Keys))
	for i, key := range n.Keys {
		declared := n.Items[i]
		l.declared[key.Text] = true
		schema, isSchema := declared.Value(false).(*template.Dict)
		if !isSchema {
			schema = template.NewDict()
			schema.Set("default", declared.Value(false))
		}
		l.refuseUnknownKeywords(declared)
		param := Param{Name: key.Text, Schema: l.json(declared, schema)}
		l.workflow.Params = append(l.workflow.Params, param)
		if !isSchema || l.shouldStop() {
			continue
		}

		compiled, err := param.compile()
		if err != nil {
			l.problems.Add(declared.Place, "param %s: %v", param.Name, err)
			continue
		}
		if value, ok := schema.Get("default"); ok && value != nil {
			if err := validate(compiled, value); err != nil {
				l.problems.Add(declared.Place, "the default of param %s: %v", param.Name, err)
			}
		}
	}
}

func (p Param) compile() (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(p.Schema))
	if err != nil {
		return nil, err
	}
	const url = "sluice:///param"
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref reads no file
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(url)
	if _, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, errors.New("$ref can only point into the param's own schema, as #/$defs/name does")
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, firstCause(invalid.Err)
	}
	return schema, err
}

func (w *Workflow) compileParams() (map[string]*jsonschema.Schema, error) {
	schemas := make(map[string]*jsonschema.Schema, len(w.Params))
	for _, param := range w.Params {
		var err error
		schemas[param.Name], err = param.compile()
		if err != nil {
			return nil, fmt.Errorf("param %s: %w", param.Name, err)
		}
	}
	return schemas, nil
}

func validate(schema *jsonschema.Schema, value template.Value) error {
	document, err := template.ToJSON(value)
	if err != nil {
		return err
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return err
	}
	return firstCause(schema.Validate(instance))
}

// firstCause picks one line from the library's tree of errors.
func firstCause(err error) error {
	var invalid *jsonschema.ValidationError
	if !errors.As(err, &invalid) {
		return err
	}
	for len(invalid.Causes) > 0 {
		invalid = invalid.Causes[0]
	}
	return errors.New(strings.TrimPrefix(invalid.Error(), "at '': "))
}

func (p Param) keyword(name string) (template.Value, bool) {
	schema, _ := template.FromJSON(p.Schema)
	if dict, ok := schema.(*template.Dict); ok {
		return dict.Get(name)
	}
	return nil, false
}

func paramNames(params []Param) []string {
	names := make([]string, len(params))
	for i, param := range params {
		names[i] = param.Name
	}
	return names
}

// ResolveParams checks the parameters given for a run, and adds the defaults.
// As in Airflow, one that is not declared is passed on, unless it looks like a typo
// for one that is: that would run with the default, and say nothing.
func (w *Workflow) ResolveParams(given *template.Dict) (*template.Dict, error) {
	schemas, err := w.schemas()
	if err != nil {
		return nil, err
	}
	omitted := slices.DeleteFunc(paramNames(w.Params), func(name string) bool {
		_, ok := given.Get(name)
		return ok
	})
	for _, name := range given.Keys() {
		if schemas[name] != nil {
			continue
		}
		if hint := tasks.Suggest(name, omitted); hint != "" {
			return nil, fmt.Errorf("%s has no param %q%s", w.ID, name, hint)
		}
	}
	all := template.NewDict()
	for _, param := range w.Params {
		fallback, hasDefault := param.keyword("default")
		value, ok := given.Get(param.Name)
		if !ok && !hasDefault {
			return nil, fmt.Errorf("param %s has no default, so a run must give it", param.Name)
		}
		if !ok {
			value = fallback
		} else if err := validate(schemas[param.Name], value); err != nil {
			return nil, fmt.Errorf("param %s: %w", param.Name, err)
		}
		all.Set(param.Name, value)
	}
	for _, name := range given.Keys() {
		value, _ := given.Get(name)
		all.Set(name, value)
	}
	return all, nil
}

// DefaultParams has the params that have a default.
func (w *Workflow) DefaultParams() *template.Dict {
	all := template.NewDict()
	for _, param := range w.Params {
		if fallback, hasDefault := param.keyword("default"); hasDefault {
			all.Set(param.Name, fallback)
		}
	}
	return all
}

// ParamFromText reads a value typed on a command line. It stays text unless the
// param's schema, or else its default, shows that it is something else.
func ParamFromText(params []Param, name, text string) template.Value {
	i := slices.IndexFunc(params, func(p Param) bool { return p.Name == name })
	if i < 0 || params[i].takesText(text) {
		return text
	}
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	if value, err := template.FromJSON([]byte(text)); err == nil {
		return value
	}
	return text
}

func (p Param) takesText(text string) bool {
	if schema, err := p.compile(); err != nil || validate(schema, text) != nil {
		return false
	}
	if _, typed := p.keyword("type"); typed {
		return true
	}
	fallback, _ := p.keyword("default")
	_, isText := fallback.(string)
	return isText || fallback == nil
}
