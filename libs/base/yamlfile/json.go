package yamlfile

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A jsonReader gives valid JSON the tree that YAML has. The YAML parser would do for most JSON, but
// it refuses an emoji written as two \u escapes, and takes some characters in a string for line breaks.
type jsonReader struct {
	text    string
	decoder *json.Decoder
	// at is the place of offset, the start of the latest token.
	at     Place
	offset int
}

func jsonTree(valid string) *yaml.Node {
	r := &jsonReader{text: valid, decoder: json.NewDecoder(strings.NewReader(valid)), at: Place{Line: 1, Column: 1}}
	r.decoder.UseNumber()
	return r.value()
}

func (r *jsonReader) value() *yaml.Node {
	start := len(r.text) - len(strings.TrimLeft(r.text[r.decoder.InputOffset():], " \t\n,:"))
	r.at = r.at.after(r.text[r.offset:start])
	r.offset = start
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.at.Line, Column: r.at.Column}

	switch token, _ := r.decoder.Token(); token := token.(type) {
	case json.Delim:
		n.Kind = yaml.SequenceNode
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for r.decoder.More() {
			n.Content = append(n.Content, r.value())
		}
		_, _ = r.decoder.Token() // the closing bracket
	case string:
		n.Value = token
		n.Style = yaml.DoubleQuotedStyle
	default:
		n.Value = r.text[start:r.decoder.InputOffset()]
	}
	return n
}
