package operator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// readOwn reads FOLDER/operator.yaml, whose file is main.py, or NAME.operator.yaml, whose file is NAME.py.
func readOwn(name, text string) (*Operator, error) {
	root, problems := yamlfile.Parse(name, []byte(text), "operator")
	if problems != nil {
		return nil, &PositionError{problems[0].Line, problems[0].Column, problems[0].Message}
	}
	o := &Operator{Name: path.Base(path.Dir(name)), File: "main.py", PoweredBy: "python"}
	if stem, _, named := strings.Cut(path.Base(name), ".operator."); named {
		o.Name = stem
		o.File = stem + ".py"
	}
	var inputs *yamlfile.Node
	err := readFields(root, []field{
		{"name", &o.Name}, {"title", &o.Title}, {"doc", &o.Description}, {"type", &o.Type}, {"sensor", &o.Sensor},
		{"visibility", &o.Visibility}, {"powered_by", &o.PoweredBy}, {"info", &o.Info}, {"file", &o.File},
		{"callable", &o.Callable}, {"inputs", &inputs},
	})
	if err != nil || inputs == nil || inputs.IsNull() {
		return o, err
	}
	if inputs.Kind != yamlfile.Mapping {
		return nil, errorAt(inputs, "inputs must be a mapping of names to types, such as {limit: integer}")
	}
	for i, key := range inputs.Keys {
		in, err := readOwnInput(key.Text, inputs.Items[i])
		if err != nil {
			return nil, err
		}
		o.Inputs = append(o.Inputs, in)
	}
	return o, nil
}

func readOwnInput(name string, n *yamlfile.Node) (tasks.Input, error) {
	in := tasks.Input{Name: name}
	typeName := n.Text
	var fallback *yamlfile.Node
	if n.Kind != yamlfile.Scalar {
		err := readFields(n, []field{
			{"type", &typeName}, {"title", &in.Title}, {"doc", &in.Description}, {"default", &fallback}, {"values", &in.Values}, {"url", &in.URL},
		})
		if err != nil {
			return in, err
		}
	}
	in.Type = tasks.InputType(typeName)
	switch mayBeText := in.Type == "" || in.IsText(); {
	case mayBeText && in.URL != "":
		in.Type = tasks.ExternalInput
	case mayBeText && in.Values != nil:
		in.Type = tasks.EnumInput
	case in.URL != "" || in.Values != nil:
		return in, errorAt(n, "values and url go with text, not with %s", in.Type)
	}
	if fallback == nil {
		in.Type = cmp.Or(in.Type, tasks.StringInput)
		return in, nil
	}
	in.Type = cmp.Or(in.Type, typeOfDefault(fallback))
	asWritten := fallback.Kind == yamlfile.Scalar && in.Type != tasks.AnyInput // so that 007 stays 007
	var err error
	in.Default, err = template.ToJSON(fallback.Value(asWritten))
	if err != nil {
		return in, errorAt(fallback, "default: %v", err)
	}
	return in, nil
}

var (
	wholeNumber = regexp.MustCompile(`^[-+]?\d+$`)
	anyNumber   = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

func typeOfDefault(n *yamlfile.Node) tasks.InputType {
	_, isBoolean := n.Scalar.(bool)
	switch {
	case n.Kind != yamlfile.Scalar:
		return tasks.AnyInput
	case isBoolean:
		return tasks.BooleanInput
	case n.Plain && wholeNumber.MatchString(n.Text):
		return tasks.IntegerInput
	case n.Plain && anyNumber.MatchString(n.Text):
		return tasks.FloatInput
	default:
		return tasks.StringInput
	}
}

// A field is a key that a mapping may have, and a pointer to where its value goes.
type field struct {
	key    string
	target any
}

// readFields refuses the keys of a mapping that are not among fields.
func readFields(mapping *yamlfile.Node, fields []field) error {
	if mapping.Kind != yamlfile.Mapping {
		return errorAt(mapping, "expected a mapping of names to values")
	}
	known := make([]string, len(fields))
	for i, f := range fields {
		known[i] = f.key
	}
	for i, key := range mapping.Keys {
		index := slices.Index(known, key.Text)
		if index < 0 {
			return errorAt(key, "unknown key %q%s", key.Text, tasks.SuggestOrList(key.Text, known))
		}
		if want := assign(fields[index].target, mapping.Items[i]); want != "" {
			return errorAt(mapping.Items[i], "%s must be %s", key.Text, want)
		}
	}
	return nil
}

var booleans = map[string]bool{"true": true, "yes": true, "y": true, "on": true, "false": false, "no": false, "n": false, "off": false}

// assign stores a value, or else says what kind is wanted. Null leaves a target as it is, unless that takes the node itself.
func assign(target any, n *yamlfile.Node) (want string) {
	if node, takesNode := target.(**yamlfile.Node); takesNode {
		*node = n
		return ""
	}
	if n.IsNull() {
		return ""
	}
	switch target := target.(type) {
	case *string:
		if n.Kind != yamlfile.Scalar {
			return "text"
		}
		*target = n.Text
	case *bool:
		value, isBoolean := booleans[strings.ToLower(n.Text)]
		if !isBoolean {
			return "true or false"
		}
		*target = value
	case *[]string:
		isNested := slices.ContainsFunc(n.Items, func(item *yamlfile.Node) bool { return item.Kind != yamlfile.Scalar })
		if n.Kind != yamlfile.List || isNested {
			return "a list"
		}
		*target = []string{}
		for _, item := range n.Items {
			if !item.IsNull() {
				*target = append(*target, item.Text)
			}
		}
	case *Manual:
		document, err := template.ToJSON(n.Value(true))
		if err != nil || json.Unmarshal(document, target) != nil {
			return "a mapping"
		}
	}
	return ""
}

func errorAt(n *yamlfile.Node, format string, args ...any) error {
	return &PositionError{n.Line, n.Column, fmt.Sprintf(format, args...)}
}
