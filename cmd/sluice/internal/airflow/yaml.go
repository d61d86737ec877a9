package airflow

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// flowWidth is how long the items of a list or a mapping may be, in all, for it to be written on one line.
const flowWidth = 70

// toYAML writes a JSON document as a person would: with short lists on one line, scripts as blocks, and
// an empty line before each section and task.
func toYAML(document, comment string) ([]byte, error) {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	root, err := readNode(decoder)
	if err != nil {
		return nil, err
	}
	text := []byte("# " + comment + "\n")
	for pair := range slices.Chunk(root.Content, 2) {
		section, err := dumpSection(pair[0], pair[1])
		if err != nil {
			return nil, err
		}
		text = append(text, section...)
	}
	return text, nil
}

var taskName = regexp.MustCompile(`(?m)^  \S`)

func dumpSection(key, value *yaml.Node) ([]byte, error) {
	if value.Kind == yaml.MappingNode {
		value.Style = 0
	}
	if key.Value == "tasks" {
		for _, task := range value.Content {
			if task.Kind == yaml.MappingNode {
				task.Style = 0
			}
		}
	}
	section := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}}
	text, err := yaml.Dump(section, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
	if key.Value == "tasks" {
		text = bytes.Replace(taskName.ReplaceAll(text, []byte("\n$0")), []byte("\n\n"), []byte("\n"), 1)
	}
	if value.Kind == yaml.MappingNode {
		text = append([]byte("\n"), text...)
	}
	return text, err
}

// fitsABlock is false for text that ends in an empty line, since a block would take in the one after its task.
func fitsABlock(text string) bool {
	content := strings.TrimSuffix(text, "\n")
	return strings.Contains(content, "\n") && !strings.HasPrefix(strings.TrimLeft(content, "\n"), "\t") &&
		!strings.HasSuffix(content, "\n") && !strings.ContainsAny(text, "\u0085\u2028\u2029")
}

// readNode keeps the order of keys, which a map would lose.
func readNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		return readCollection(decoder, token)
	case string:
		n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: token}
		switch {
		case fitsABlock(token):
			n.Style = yaml.LiteralStyle
		case strings.ContainsAny(token, "\n\u0085\u2028\u2029"), strings.HasPrefix(token, "{") && !strings.ContainsAny(token, `"\`):
			n.Style = yaml.DoubleQuotedStyle
		}
		return n, nil
	default:
		text, err := json.Marshal(token)
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(text)}, err
	}
}

func readCollection(decoder *json.Decoder, opening json.Delim) (*yaml.Node, error) {
	n, width := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}, 0
	if opening == '{' {
		n.Kind = yaml.MappingNode
	}
	for decoder.More() {
		item, err := readNode(decoder)
		if err != nil {
			return nil, err
		}
		width += len(item.Value) + 2
		if width > flowWidth || len(item.Content) > 0 || item.Style == yaml.LiteralStyle {
			n.Style = 0
		}
		n.Content = append(n.Content, item)
	}
	_, err := decoder.Token()
	return n, err
}
