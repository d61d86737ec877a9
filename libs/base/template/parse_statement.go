package template

import (
	"regexp"
	"slices"
	"strings"
)

var (
	tagNames = []string{
		"if", "elif", "else", "endif", "for", "endfor", "set", "endset", "with", "endwith", "macro", "endmacro",
		"call", "endcall", "filter", "endfilter", "raw", "endraw", "do", "print",
	}
	unsupportedTags = []string{"include", "import", "from", "extends", "block", "autoescape", "break", "continue", "trans"}
	endOfRaw        = regexp.MustCompile(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
)

func catchSyntax(err *error) {
	if thrown := recover(); thrown != nil {
		*err = recovered(thrown)
	}
}

// template parses the whole source. The body that it returns is never nil.
func (p *parser) template() (body []statement, err error) {
	defer catchSyntax(&err)
	if len(p.source) > maxSize {
		panic(p.errorAt(0, "the template is over the limit of %d MB", maxSize/megabyte))
	}
	body, _ = p.statements(token{})
	return body, nil
}

// signature parses a source that is a macro's name and parameters, and then a tag's end.
func (p *parser) signature() (definition *macroDefinition, err error) {
	defer catchSyntax(&err)
	p.advance()
	definition = &macroDefinition{name: p.name(), parameters: p.parameters()}
	p.endTag("%}")
	if p.next < len(p.source) {
		panic(p.unexpected("the end"))
	}
	return definition, nil
}

func (p *parser) endTag(end string) {
	if !p.isAt(end) {
		panic(p.unexpected(quote(end)))
	}
}

// statements parses up to one of the tags named in ends, consumes that name, and returns it. The last of ends is
// the one that closes the block. Without ends it parses to the end of the source.
func (p *parser) statements(opener token, ends ...string) (body []statement, end string) {
	outer := p.depth
	p.nest()
	body = make([]statement, 0, 1)
	for {
		var kind byte
		body, kind = p.textUpToTag(body)
		switch kind {
		case 0:
			if len(ends) > 0 {
				panic(p.errorAt(opener.at, "{%% %s %%} is never closed with {%% %s %%}", opener.text, ends[len(ends)-1]))
			}
			return body, ""
		case '#':
			p.comment()
		case '{':
			p.advance()
			body = append(body, &printStatement{p.tag, p.tuple((*parser).expression)})
			p.endTag("}}")
		default:
			p.advance()
			tag := p.token
			if slices.Contains(ends, p.name()) {
				p.depth = outer
				return body, tag.text
			}
			body = append(body, p.statement(tag, ends))
			p.endTag("%}")
		}
	}
}

// textUpToTag adds the text before the next tag, and returns that tag's second character, or 0.
func (p *parser) textUpToTag(body []statement) (_ []statement, kind byte) {
	start, text := p.next, p.source[p.next:]
	p.next = len(p.source)
	if i := nextTag(text); i >= 0 {
		p.tag = start + i
		p.next = start + i + 2
		kind = text[i+1]
		text = text[:i]
		if rest := p.source[p.next:]; strings.HasPrefix(rest, "-") {
			p.next++
			text = strings.TrimRightFunc(text, isSpace)
		} else if strings.HasPrefix(rest, "+") {
			p.next++
		}
	}
	if text != "" {
		body = append(body, &textStatement{start, text})
	}
	return body, kind
}

func (p *parser) comment() {
	comment, _, closed := strings.Cut(p.source[p.next:], "#}")
	if !closed {
		panic(p.errorAt(p.tag, "this comment is never closed; put a {# that starts no comment between {%% raw %%} and {%% endraw %%}"))
	}
	p.next += len(comment) + 2
	if strings.HasSuffix(comment, "-") {
		p.skipSpace()
	}
}

// body ends the current tag, and reads up to one of ends.
func (p *parser) body(opener token, ends ...string) ([]statement, string) {
	p.take(":")
	p.endTag("%}")
	return p.statements(opener, ends...)
}

func (p *parser) statement(tag token, expected []string) statement {
	switch tag.text {
	case "if":
		return p.ifStatement(tag)
	case "for":
		return p.forStatement(tag)
	case "set":
		return p.setStatement(tag)
	case "with":
		return p.withStatement(tag)
	case "macro":
		definition := &macroDefinition{name: p.name(), parameters: p.parameters()}
		return p.macroBody(tag, definition)
	case "call":
		return p.callStatement(tag)
	case "filter":
		text := &block{}
		value := p.filters(p.filter(text))
		text.body, _ = p.body(tag, "endfilter")
		return &printStatement{tag.at, value}
	case "do":
		return &doStatement{p.tuple((*parser).expression)}
	case "print":
		return &printStatement{tag.at, p.expression()}
	case "raw":
		return p.raw(tag)
	}
	switch {
	case slices.Contains(unsupportedTags, tag.text):
		panic(p.errorAt(tag.at, "{%% %s %%} is not supported", tag.text))
	case !slices.Contains(tagNames, tag.text):
		panic(p.errorAt(tag.at, "unknown tag %s%s", quote(tag.text), hint(tag.text, tagNames)))
	case len(expected) > 0:
		panic(p.errorAt(tag.at, "expected {%% %s %%}, not {%% %s %%}", expected[len(expected)-1], tag.text))
	default:
		panic(p.errorAt(tag.at, "{%% %s %%} belongs to no open tag", tag.text))
	}
}

func (p *parser) raw(tag token) statement {
	p.endTag("%}")
	start, rest := p.next, p.source[p.next:]
	found := endOfRaw.FindStringSubmatchIndex(rest)
	if found == nil {
		panic(p.errorAt(tag.at, "{%% raw %%} is never closed with {%% endraw %%}"))
	}
	text := rest[:found[0]]
	if rest[found[2]:found[3]] == "-" {
		text = strings.TrimRightFunc(text, isSpace)
	}
	p.next += found[1]
	if rest[found[4]:found[5]] == "-" {
		p.skipSpace()
	}
	return &textStatement{start, text}
}

func (p *parser) ifStatement(tag token) statement {
	s := &ifStatement{test: p.tuple((*parser).or)}
	var end string
	s.then, end = p.body(tag, "elif", "else", "endif")
	switch end {
	case "elif":
		p.nest()
		s.otherwise = []statement{p.ifStatement(tag)}
		p.depth--
	case "else":
		s.otherwise, _ = p.body(tag, "endif")
	}
	return s
}

func (p *parser) forStatement(tag token) statement {
	s := &forStatement{at: tag.at, target: p.targets()}
	p.expect("in")
	s.over = p.tuple((*parser).or)
	if p.take("if") {
		s.only = p.expression()
	}
	s.recursive = p.take("recursive")
	var end string
	s.body, end = p.body(tag, "else", "endfor")
	if end == "else" {
		s.otherwise, _ = p.body(tag, "endfor")
	}
	return s
}

func (p *parser) setStatement(tag token) statement {
	s := &setStatement{target: p.targets()}
	if s.target.parts == nil && p.take(".") {
		s.target.attribute = p.name()
	}
	if p.take("=") {
		s.value = p.tuple((*parser).expression)
		return s
	}
	text := &block{}
	s.value = p.filters(text)
	text.body, _ = p.body(tag, "endset")
	return s
}

func (p *parser) withStatement(tag token) statement {
	s := &withStatement{}
	for p.token.kind != endToken {
		if len(s.assignments) > 0 {
			p.expect(",")
		}
		names := p.targets()
		p.expect("=")
		s.assignments = append(s.assignments, setStatement{names, p.expression()})
	}
	s.body, _ = p.body(tag, "endwith")
	return s
}

func (p *parser) callStatement(tag token) statement {
	caller := &macroDefinition{name: "caller", parameters: p.parameters()}
	callee, ok := p.expression().(*call)
	if !ok {
		panic(p.errorAt(tag.at, "{%% call %%} needs the call of a macro"))
	}
	return &callStatement{callee, p.macroBody(tag, caller)}
}

func (p *parser) macroBody(tag token, definition *macroDefinition) *macroDefinition {
	outer := p.mentioned
	p.mentioned = specialNames{}
	definition.body, _ = p.body(tag, "end"+tag.text)
	definition.takes = p.mentioned
	p.mentioned = outer
	// A {% call %} block inside a macro may itself use that macro's caller.
	p.mentioned.caller = outer.caller || tag.text == "call" && definition.takes.caller
	definition.takes.caller = definition.takes.caller && tag.text != "call"
	return definition
}

// parameters reads a list in brackets, if there is one.
func (p *parser) parameters() []argument {
	if !p.take("(") {
		return nil
	}
	var parameters []argument
	p.commaSeparated(")", func() {
		at := p.token.at
		parameter := argument{name: p.assignableName()}
		if p.take("=") {
			parameter.value = p.expression()
		} else if len(parameters) > 0 && parameters[len(parameters)-1].value != nil {
			panic(p.errorAt(at, "a parameter without a default cannot follow one with a default"))
		}
		p.nest()
		if slices.ContainsFunc(parameters, func(other argument) bool { return other.name == parameter.name }) {
			panic(p.errorAt(at, "there is already a parameter %s", quote(parameter.name)))
		}
		parameters = append(parameters, parameter)
	})
	p.depth -= len(parameters)
	return parameters
}

func (p *parser) assignableName() string {
	if word := p.token; word.kind == nameToken && isA[*constant](p.word(word)) {
		panic(p.errorAt(word.at, "cannot assign to %s", word.text))
	}
	return p.name()
}

func (p *parser) targets() target {
	first := p.target()
	if !p.isAt(",") {
		return first
	}
	all := target{at: first.at, parts: []target{first}}
	for p.take(",") && !p.isAt("in") && !p.isAt("=") && !p.isAt(")") {
		all.parts = append(all.parts, p.target())
	}
	return all
}

func (p *parser) target() target {
	at := p.token.at
	if !p.take("(") {
		return target{at: at, name: p.assignableName()}
	}
	p.nest()
	inner := p.targets()
	p.depth--
	p.expect(")")
	return inner
}
