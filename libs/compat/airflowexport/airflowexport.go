// Package airflowexport reads the files that `airflow connections export` and `airflow variables export`
// write. They hold passwords, so an error names a line and an entry, and never quotes a value.
package airflowexport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/variable"
)

// MaxSize is the limit of a file.
const MaxSize = 16_000_000

// maxFaults is how many of a file's faults are reported at once.
const maxFaults = 20

// The formats of a file of connections.
const (
	JSON = "json"
	YAML = "yaml"
	Env  = "env"
)

// An entry is one name in a file, with its value as JSON.
type entry struct {
	line  int
	name  string
	value json.RawMessage
}

func faultAt(line int, message string) error { return fmt.Errorf("line %d: %s", line, message) }

var connectionID = regexp.MustCompile(`^[\w.-]{1,250}$`)

// Connections reads a whole file, or returns its faults. An entry is Airflow's fields, or a URI.
func Connections(format string, file []byte) ([]connection.Connection, error) {
	split := map[string]func(string) ([]entry, error){JSON: jsonEntries, YAML: yamlEntries, Env: envEntries}[format]
	if split == nil {
		return nil, fmt.Errorf("the format must be %s, %s or %s", JSON, YAML, Env)
	}
	return read(file, split, func(e entry) (connection.Connection, error) {
		if !connectionID.MatchString(e.name) || strings.Trim(e.name, ".") == "" {
			return connection.Connection{}, errors.New("a connection's id is up to 250 letters, digits, _ . and -")
		}
		if e.value[0] != '{' && e.value[0] != '"' {
			return connection.Connection{}, fmt.Errorf("connection %q: expected its fields, or a URI", e.name)
		}
		return connection.Parse(e.name, text(e.value))
	})
}

// Variables reads a whole JSON file, or returns its faults. A value that is not a string becomes its JSON.
func Variables(file []byte) ([]variable.Variable, error) {
	return read(file, jsonEntries, func(e entry) (variable.Variable, error) {
		v := variable.Variable{Name: e.name, Value: text(e.value)}
		if value, description, isWrapped := unwrap(e.value); isWrapped {
			v.Value = text(value)
			v.Description = description
		}
		return v, v.Check()
	})
}

// unwrap takes apart the object in which Airflow writes a value that has a description.
// Any further key shows that the object is the value itself.
func unwrap(written json.RawMessage) (value json.RawMessage, description string, isWrapped bool) {
	var wrapper map[string]json.RawMessage
	if err := json.Unmarshal(written, &wrapper); err != nil || len(wrapper) != 2 {
		return nil, "", false
	}
	err := json.Unmarshal(wrapper["description"], &description)
	return wrapper["value"], description, err == nil && wrapper["value"] != nil
}

// text gives a JSON string's content, and any other value without its layout.
func text(value json.RawMessage) string {
	var content string
	if value[0] == '"' && json.Unmarshal(value, &content) == nil {
		return content
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // an entry's value is valid
	return compact.String()
}

func read[T any](file []byte, split func(string) ([]entry, error), convert func(entry) (T, error)) ([]T, error) {
	content, err := decode(file)
	if err != nil {
		return nil, err
	}
	entries, err := split(content)
	if err != nil {
		return nil, err
	}
	var all []T
	var faults []error
	lines := map[string]int{}
	for _, e := range entries {
		item, err := convert(e)
		if first := lines[e.name]; err == nil && first != 0 {
			err = fmt.Errorf("%q is also on line %d", e.name, first)
		}
		if err != nil && len(faults) < maxFaults {
			faults = append(faults, faultAt(e.line, err.Error()))
		}
		all = append(all, item)
		lines[e.name] = e.line
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	return all, nil
}

// decode reads UTF-8, or UTF-16 after a byte-order mark, and ends every line with \n.
func decode(file []byte) (string, error) {
	whole, problems := yamlfile.Text("", file)
	if problems != nil {
		return "", faultAt(problems[0].Line, problems[0].Message)
	}
	content := whole.Text
	if strings.TrimSpace(content) == "" {
		return "", errors.New("the file is empty")
	}
	return content, nil
}
