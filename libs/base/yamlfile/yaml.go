package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

const quotingHint = "a value that starts with {{ needs quotes around it, or YAML reads it as a mapping"

var (
	unquotedTemplate = regexp.MustCompile(`[:\-\[,] *\{[{%]`)
	// The library refuses this directive. Which values are numbers or booleans is our choice anyway.
	versionDirective = regexp.MustCompile(`\A((?:#.*\n|\n)*)%YAML 1\.2\b`)
)

// maxParts bounds the parser's memory, which takes hundreds of bytes for a value that is written in two.
const maxParts = 300_000

// countParts counts what may begin a value, inside quotes too.
func countParts(text string) (parts int) {
	for _, mark := range []string{",", ":", "[", "{", "- ", "? "} {
		parts += strings.Count(text, mark)
	}
	return parts
}

// Parse reads YAML or JSON. holds says what the file is to have one of, such as "workflow".
func Parse(name string, raw []byte, holds string) (*Node, Problems) {
	return (&converter{file: name}).parse(raw, holds)
}

// ParseSecrets is Parse for a file of passwords. Its problems quote no value, and it refuses
// a value such as &abc, which YAML would take for an anchor with nothing after it.
func ParseSecrets(name string, raw []byte, holds string) (*Node, Problems) {
	return (&converter{file: name, hasSecrets: true}).parse(raw, holds)
}

func (c *converter) parse(raw []byte, holds string) (*Node, Problems) {
	name := c.file
	if len(raw) > MaxSize {
		return nil, Problems{{Place{name, 1, 1}, fmt.Sprintf("the definition is over the limit of %d MB", MaxSize/1_000_000)}}
	}
	text, problems := decodeText(name, raw)
	if problems != nil {
		return nil, problems
	}
	if countParts(text) > maxParts {
		return nil, Problems{{Place{name, 1, 1}, fmt.Sprintf("the definition is over the limit of %d keys and list items; keep data in a file", maxParts)}}
	}
	c.lines = strings.Split(text, "\n")
	c.anchored = map[*yaml.Node]*Node{}
	var tree *yaml.Node
	if json.Valid([]byte(text)) {
		tree = jsonTree(text)
	} else {
		tree = c.yamlTree(text, holds)
	}
	if c.problems != nil {
		return nil, c.problems
	}
	root := c.convert(tree, 0)
	return root, c.problems.Sorted()
}

// yamlTree returns the only document that is not empty, or else an empty mapping.
func (c *converter) yamlTree(text, holds string) *yaml.Node {
	var tree *yaml.Node
	documents, err := yaml.NewLoader(strings.NewReader(versionDirective.ReplaceAllString(text, "${1}%YAML 1.1")))
	for err == nil {
		var document yaml.Node
		err = documents.Load(&document)
		if err != nil {
			break
		}
		switch body := document.Content[0]; {
		case body.Kind == yaml.ScalarNode && body.Value == "":
		case tree != nil:
			c.problems.Add(c.place(body), "a file holds one %s; move this one to a file of its own", holds)
			return nil
		default:
			tree = body
		}
	}
	if !errors.Is(err, io.EOF) {
		at, message := c.explain(err, text)
		c.problems.Add(at, "%s", message)
	}
	if tree == nil {
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	return tree
}

// explain puts the library's error in an author's terms, and where the cause most likely is.
func (c *converter) explain(err error, text string) (Place, string) {
	start := Place{c.file, 1, 1}
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return start, err.Error()
	}
	at := Place{c.file, max(syntax.Mark.Line, 1), max(syntax.Mark.Column, 1)}
	opened := Place{c.file, max(syntax.ContextMark.Line, 1), max(syntax.ContextMark.Column, 1)}
	line := c.lines[min(at.Line, len(c.lines))-1]
	says := func(words string) bool { return strings.Contains(syntax.Message+" "+syntax.ContextMsg, words) }

	switch {
	case strings.HasPrefix(line, "```"):
		return at, "remove the Markdown fence"
	case strings.Contains(line, ":\u00a0") || strings.Contains(c.lines[min(opened.Line, len(c.lines))-1], ":\u00a0"):
		return at, "a no-break space follows a colon; type a plain space"
	case says("control characters"):
		offset := strings.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\n\u0085", r) })
		return start.after(text[:max(offset, 0)]), `YAML allows no control characters; write one as an escape such as "\e"`
	case says("max depth"):
		return at, tooDeep
	case says("unknown anchor"):
		return at, "there is no anchor (&name) above this alias; put quotes around text that starts with *"
	case says("end of stream while scanning a quoted scalar"):
		return opened, "this quote is never closed"
	case says("could not find expected ':'"):
		return opened, "expected `key: value`; check the indentation, and the space after the colon"
	case says("escape") || says("hexdecimal") || says("hexadecimal"):
		return at, `a backslash between double quotes starts an escape; write \\, or use single quotes`
	case unquotedTemplate.MatchString(line):
		return at, quotingHint
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return at, "YAML is indented with spaces, not tabs"
	case says("mapping values are not allowed"):
		return at, `a key is not allowed here; check the indentation, and put quotes around text that has ": " in it`
	case says("did not find expected ','"):
		return at, fmt.Sprintf("%s for the bracket at line %d, column %d", syntax.Message, opened.Line, opened.Column)
	case says("while parsing a block"):
		return at, syntax.Message + "; check the indentation and the quotes"
	case says("cannot start any token") || says("while scanning an alias") || says("in a YAML tag"):
		return at, "text that starts with this character needs quotes around it"
	default:
		return at, "this is not YAML: " + syntax.Message
	}
}
