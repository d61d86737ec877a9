package yamlfile

import (
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v4"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

const (
	// MaxSize is that of the largest file, in bytes.
	MaxSize  = 5_000_000
	maxDepth = 100
	// MaxExpandedSize bounds what aliases, defaults and macros make of a file. It leaves room for a
	// file of MaxSize that uses them modestly.
	MaxExpandedSize = 2 * MaxSize
)

var (
	tooDeep    = fmt.Sprintf("values are nested more than %d deep", maxDepth)
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
)

// A converter turns the YAML library's tree into nodes. An alias shares its anchor's node.
type converter struct {
	file       string
	hasSecrets bool
	lines      []string
	anchored   map[*yaml.Node]*Node
	// size counts what has been converted so far, with aliases written out.
	size int
	// abandoned is set once a limit is passed, after which nothing more is converted.
	abandoned bool
	problems  Problems
}

func (c *converter) place(from *yaml.Node) Place {
	return Place{c.file, max(from.Line, 1), max(from.Column, 1)}
}

func (c *converter) convert(from *yaml.Node, depth int) *Node {
	n := &Node{Place: c.place(from), lines: c.lines}
	if from.Kind == yaml.AliasNode {
		return c.alias(n, from, depth)
	}
	sizeBefore := c.size
	if !c.admit(n.Place, 1+len(from.Value), depth) {
		return n
	}
	isText := from.Kind == yaml.ScalarNode && from.Tag == "!!str"
	if from.Style&yaml.TaggedStyle != 0 && !isText || from.Tag == "!" {
		c.problems.Add(n.Place, "%s are not read; put quotes around text that starts with !", c.quote("YAML tags such as "+from.Tag, "YAML tags"))
	}
	if c.hasSecrets && from.Anchor != "" && from.ShortTag() == "!!null" {
		c.problems.Add(n.Place, "put quotes around text that starts with &")
	}
	switch from.Kind {
	case yaml.MappingNode:
		c.mapping(n, from.Content, depth)
	case yaml.SequenceNode:
		n.Kind = List
		n.Items = make([]*Node, len(from.Content))
		for i, item := range from.Content {
			n.Items[i] = c.convert(item, depth+1)
		}
	default:
		readScalar(n, from)
	}
	n.Size = c.size - sizeBefore
	for _, item := range n.Items {
		n.height = max(n.height, item.height+1)
	}
	if from.Anchor != "" {
		c.anchored[from] = n
	}
	return n
}

// quote chooses between words that quote the file and words that do not.
func (c *converter) quote(quoting, general string) string {
	if c.hasSecrets {
		return general
	}
	return quoting
}

// alias returns the anchor's node or, if it must refuse that, null.
func (c *converter) alias(null *Node, from *yaml.Node, depth int) *Node {
	switch target := c.anchored[from.Alias]; {
	case c.abandoned:
	case target == nil:
		c.problems.Add(null.Place, "%s is inside the value that it stands for", c.quote("*"+from.Value, "this alias"))
	case c.admit(null.Place, target.Size, depth+target.height):
		return target
	}
	return null
}

// admit counts a value against the limits, before any work is done on it.
func (c *converter) admit(at Place, size, depth int) bool {
	c.size += size
	switch {
	case c.abandoned:
	case depth > maxDepth:
		c.problems.Add(at, "%s", tooDeep)
	case c.size > MaxExpandedSize:
		c.problems.Add(at, "with its aliases written out, the definition is over the limit of %d MB", MaxSize/1_000_000)
	default:
		return true
	}
	c.abandoned = true
	return false
}

func readScalar(n *Node, from *yaml.Node) {
	n.Text = from.Value
	n.Scalar = from.Value
	n.escaped = from.Style&yaml.DoubleQuotedStyle != 0
	switch {
	case from.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		n.Line++
		n.Column = 1 // the text starts below the | or >
	case from.Style == 0:
		n.Plain = true
		n.Scalar = plainScalar(n.Text)
	}
}

// plainScalar reads only what JSON would as a number, so 007 and 1_000 stay as they are written.
func plainScalar(text string) template.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	if jsonNumber.MatchString(text) {
		if number, err := template.FromJSON([]byte(text)); err == nil {
			return number
		}
	}
	return text
}

// mapping takes keys and values alternately.
func (c *converter) mapping(n *Node, entries []*yaml.Node, depth int) {
	n.Kind = Mapping
	var merged []*Node
	taken := make(map[string]bool, len(entries)/2)
	for i := 0; i < len(entries) && !c.abandoned; i += 2 {
		key := c.convert(entries[i], depth+1)
		value := c.convert(entries[i+1], depth+1)
		switch {
		case c.abandoned:
			return
		case entries[i].Tag == "!!merge":
			merged = append(merged, value.Elements()...)
			continue
		case key.Kind != Scalar:
			c.problems.Add(n.Place, quotingHint)
		case taken[key.Text]:
			c.problems.Add(key.Place, "%q is given twice", key.Text)
		}
		taken[key.Text] = true
		n.Keys = append(n.Keys, key)
		n.Items = append(n.Items, value)
	}
	for _, other := range merged {
		if other.Kind != Mapping {
			c.problems.Add(other.Place, "<< can only merge mappings")
		}
		for i, key := range other.Keys {
			if !taken[key.Text] {
				taken[key.Text] = true
				n.Keys = append(n.Keys, key)
				n.Items = append(n.Items, other.Items[i])
			}
		}
	}
}
