package airflowexport

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"strings"

	"go.yaml.in/yaml/v4"
)

// yamlRoom bounds how many values a file's aliases may make.
const yamlRoom = 1_000_000

// yamlDepth is far more than a connection needs, and ends an alias that holds itself.
const yamlDepth = 50

func yamlEntries(content string) (entries []entry, err error) {
	documents, err := yaml.NewLoader(strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	for reader := (yamlReader{room: yamlRoom}); ; {
		var document yaml.Node
		if err := documents.Load(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, yamlFault(err)
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.ShortTag() != "!!null" {
			return nil, faultAt(root.Line, notKeyed)
		}
		for i := 0; i < len(root.Content); i += 2 {
			value, err := reader.value(root.Content[i+1], 0)
			if err != nil {
				return nil, err
			}
			fieldsAsText(value)
			e := entry{line: root.Content[i].Line, name: root.Content[i].Value}
			e.value, err = json.Marshal(value)
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	}
}

// fieldsAsText makes text of a connection's fields, so that a password such as 1e3 or true stays itself.
func fieldsAsText(connection any) {
	fields, _ := connection.(map[string]any)
	for name, value := range fields {
		if typed, ok := value.(json.RawMessage); ok {
			fields[name] = string(typed)
		}
	}
}

// yamlFault drops the library's message, which may quote a password.
func yamlFault(err error) error {
	line := 1
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		line = max(syntax.Mark.Line, 1)
	}
	return faultAt(line, "this is not valid YAML; indent with spaces, and put quotes around a value that has punctuation")
}

type yamlReader struct{ room int }

// value keeps numbers as they were typed.
func (r *yamlReader) value(node *yaml.Node, depth int) (any, error) {
	tag := node.ShortTag()
	r.room--
	switch {
	case r.room < 0 || depth > yamlDepth:
		return nil, faultAt(node.Line, "the file has too many values, or nests them too deeply")
	case node.Kind == yaml.AliasNode:
		return r.value(node.Alias, depth)
	case !strings.HasPrefix(tag, "!!") || tag == "!!null" && node.Anchor != "":
		return nil, faultAt(node.Line, "put quotes around a value that starts with ! or &")
	case node.Kind == yaml.MappingNode:
		return r.mapping(node, depth)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			items[i], err = r.value(item, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	case tag == "!!null":
		return nil, nil
	case tag != "!!str" && json.Valid([]byte(node.Value)):
		return json.RawMessage(node.Value), nil
	default:
		return node.Value, nil
	}
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (any, error) {
	own, all := map[string]any{}, map[string]any{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		value, err := r.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if _, repeated := own[key.Value]; repeated {
			return nil, faultAt(key.Line, "this key is given twice")
		}
		if inherited, ok := value.(map[string]any); ok && key.Value == "<<" {
			maps.Copy(all, inherited)
		} else {
			own[key.Value] = value
		}
	}
	maps.Copy(all, own)
	return all, nil
}
