package airflowexport

import (
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
)

func yamlEntries(content string) ([]entry, error) {
	root, problems := yamlfile.ParseSecrets("", []byte(content), "export")
	if problems != nil {
		return nil, faultAt(problems[0].Line, problems[0].Message)
	}
	if root.Kind != yamlfile.Mapping && !root.IsNull() {
		return nil, faultAt(root.Line, notKeyed)
	}
	entries := make([]entry, len(root.Keys))
	for i, key := range root.Keys {
		value, err := template.ToJSON(fieldsAsText(root.Items[i]))
		if err != nil {
			return nil, err
		}
		entries[i] = entry{line: key.Line, name: key.Text, value: value}
	}
	return entries, nil
}

// fieldsAsText takes a connection's fields as they were written, so that a password such as 1e3 or True stays itself.
func fieldsAsText(connection *yamlfile.Node) template.Value {
	if connection.Kind != yamlfile.Mapping {
		return connection.Value(false)
	}
	fields := template.NewDict()
	for i, key := range connection.Keys {
		field := connection.Items[i]
		fields.Set(key.Text, field.Value(field.Kind == yamlfile.Scalar))
	}
	return fields
}
