package operator

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// ownDocument is an operator.yaml.
type ownDocument struct {
	Name       string    `yaml:"name"`
	Title      string    `yaml:"title"`
	Doc        string    `yaml:"doc"`
	Type       string    `yaml:"type"`
	Sensor     bool      `yaml:"sensor"`
	Visibility string    `yaml:"visibility"`
	PoweredBy  string    `yaml:"powered_by"`
	Info       Manual    `yaml:"info"`
	File       string    `yaml:"file"`
	Callable   string    `yaml:"callable"`
	Inputs     yaml.Node `yaml:"inputs"`
}

type ownInput struct {
	Type    tasks.InputType `yaml:"type"`
	Title   string          `yaml:"title"`
	Doc     string          `yaml:"doc"`
	Default yaml.Node       `yaml:"default"`
	Values  []string        `yaml:"values"`
	URL     string          `yaml:"url"`
}

// readOwn reads FOLDER/operator.yaml, whose file is main.py, or NAME.operator.yaml, whose file is NAME.py.
func readOwn(name, text string) (*Operator, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
			return nil, &PositionError{syntax.Mark.Line, syntax.Mark.Column, syntax.Message}
		}
		return nil, err
	}
	d := ownDocument{Name: path.Base(path.Dir(name)), File: "main.py", PoweredBy: "python"}
	if stem, _, named := strings.Cut(path.Base(name), ".operator."); named {
		d.Name = stem
		d.File = stem + ".py"
	}
	if len(root.Content) > 0 {
		if err := decode(root.Content[0], &d); err != nil {
			return nil, err
		}
	}
	o := &Operator{
		Name: d.Name, Title: d.Title, Description: d.Doc, Type: d.Type, Sensor: d.Sensor, Visibility: d.Visibility,
		PoweredBy: d.PoweredBy, Info: d.Info, File: d.File, Callable: d.Callable,
	}
	if d.Inputs.Kind != yaml.MappingNode && d.Inputs.Value != "" || d.Inputs.Kind == yaml.SequenceNode {
		return nil, at(&d.Inputs, "inputs must be a mapping of names to types, such as {limit: integer}")
	}
	for pair := range slices.Chunk(d.Inputs.Content, 2) {
		in, err := readOwnInput(pair[0].Value, pair[1])
		if err != nil {
			return nil, err
		}
		o.Inputs = append(o.Inputs, in)
	}
	return o, nil
}

var typeOfTag = map[string]tasks.InputType{
	"!!int": tasks.IntegerInput, "!!float": tasks.FloatInput, "!!bool": tasks.BooleanInput, "!!seq": tasks.AnyInput, "!!map": tasks.AnyInput,
}

func readOwnInput(name string, n *yaml.Node) (tasks.Input, error) {
	var given ownInput
	if n.Kind == yaml.ScalarNode {
		given.Type = tasks.InputType(n.Value)
	} else if err := decode(n, &given); err != nil {
		return tasks.Input{}, err
	}
	in := tasks.Input{Name: name, Title: given.Title, Description: given.Doc, Type: given.Type, Values: given.Values, URL: given.URL}
	switch open := in.Type == "" || in.IsText(); {
	case open && in.URL != "":
		in.Type = tasks.ExternalInput
	case open && in.Values != nil:
		in.Type = tasks.EnumInput
	case in.URL != "" || in.Values != nil:
		return in, at(n, "values and url go with text, not with %s", in.Type)
	}
	in.Type = cmp.Or(in.Type, typeOfTag[given.Default.ShortTag()], tasks.StringInput)
	if given.Default.IsZero() {
		return in, nil
	}
	var fallback any = given.Default.Value // as it was written, so that 007 stays 007
	if given.Default.ShortTag() == "!!null" || given.Default.Kind != yaml.ScalarNode || in.Type == tasks.AnyInput {
		if err := given.Default.Decode(&fallback); err != nil {
			return in, at(&given.Default, "default: %v", err)
		}
	}
	value, err := AsValue(fallback)
	if err == nil {
		in.Default, err = template.ToJSON(value)
	}
	if err != nil {
		return in, at(&given.Default, "default: %v", err)
	}
	return in, nil
}

// decode fills a struct from a mapping, and refuses keys that it does not have.
func decode(n *yaml.Node, target any) error {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Kind != yaml.MappingNode {
		return at(n, "expected a mapping of names to values")
	}
	fields := reflect.ValueOf(target).Elem()
	var known []string
	for field := range fields.Type().Fields() {
		known = append(known, field.Tag.Get("yaml"))
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0].Value, pair[1]
		i := slices.Index(known, key)
		if i < 0 {
			return at(pair[0], "unknown key %q%s", key, tasks.SuggestOrList(key, known))
		}
		field := fields.Field(i)
		if node, ok := reflect.TypeAssert[*yaml.Node](field.Addr()); ok {
			*node = *value
		} else if value.Decode(field.Addr().Interface()) != nil {
			want := map[reflect.Kind]string{reflect.String: "text", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: "a mapping"}
			return at(value, "%s must be %s", key, want[field.Kind()])
		}
	}
	return nil
}

func at(n *yaml.Node, format string, args ...any) error {
	return &PositionError{n.Line, n.Column, fmt.Sprintf(format, args...)}
}
