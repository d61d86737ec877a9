// Package mdx evaluates the MDX that the simulator knows. Anything else is a syntax error.
package mdx

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Error is a query's fault, with TM1's code for it.
type Error struct{ Code, Message string }

func (e *Error) Error() string { return e.Message }

const (
	syntaxCode   = "501"
	notFoundCode = "248"
	maxDepth     = 500
)

// fail unwinds to the package's entry points, which return it.
func fail(code, format string, args ...any) { panic(&Error{code, fmt.Sprintf(format, args...)}) }

func failNear(text string) { fail(syntaxCode, "Syntax error at or near: '%.60s'", text) }

func catch(err *error) {
	if cause := recover(); cause != nil {
		fault, ok := cause.(*Error)
		if !ok {
			panic(cause)
		}
		*err = fault
	}
}

type kind int

const (
	end    kind = iota
	word        // a keyword, a function, or a name without brackets
	name        // in brackets
	text        // in quotes
	number      //
	symbol      // also an operator, with its operands as args
	call        // word(args)
	step        // args[0].text, with any further args in parentheses
	braces      // {args}
	parens      // (args)
)

// A node is a token, or a part of an expression.
type node struct {
	kind kind
	text string
	args []*node
	// bracketed tells that a step's text is a name, and not a word.
	bracketed bool
}

func (n *node) is(words ...string) bool {
	return (n.kind == word || n.kind == symbol) && slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, n.text) })
}

var (
	skipped = regexp.MustCompile(`^(?s:(?:--|//)[^\n]*|/\*.*?\*/)`)
	bare    = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)|([\pL_][\pL\d_]*)|<>|<=|>=)`)
)

type parser struct {
	rest  string
	token *node
	depth int
}

func newParser(source string) *parser {
	p := &parser{rest: source}
	p.next()
	return p
}

// next returns the current token, and moves on.
func (p *parser) next() *node {
	current := p.token
	p.token = p.scan()
	return current
}

func (p *parser) scan() *node {
	for p.rest = strings.TrimSpace(p.rest); p.rest != "" && (p.rest[0] == '-' || p.rest[0] == '/') && skipped.MatchString(p.rest); {
		p.rest = strings.TrimSpace(p.rest[len(skipped.FindString(p.rest)):])
	}
	switch {
	case p.rest == "":
		return &node{kind: end, text: "the end of the text"}
	case p.rest[0] == '[':
		return p.quoted(name, "]")
	case p.rest[0] == '\'' || p.rest[0] == '"':
		return p.quoted(text, p.rest[:1])
	}
	token := &node{kind: symbol, text: p.rest[:1]}
	if !strings.ContainsAny(token.text, ".,(){}*") {
		if match := bare.FindStringSubmatch(p.rest); match != nil {
			token.text = match[0]
			if match[1] != "" {
				token.kind = number
			} else if match[2] != "" {
				token.kind = word
			}
		}
	}
	p.rest = p.rest[len(token.text):]
	return token
}

func (p *parser) quoted(kind kind, closer string) *node {
	for at := 1; ; at += 2 {
		found := strings.Index(p.rest[at:], closer)
		if found < 0 {
			failNear(p.rest)
		}
		at += found
		if !strings.HasPrefix(p.rest[at+1:], closer) {
			token := &node{kind: kind, text: strings.ReplaceAll(p.rest[1:at], closer+closer, closer)}
			p.rest = p.rest[at+1:]
			return token
		}
	}
}

func (p *parser) accept(words ...string) bool {
	found := p.token.is(words...)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		failNear(p.token.text)
	}
}

func (p *parser) expectEnd() {
	p.accept(";")
	if p.token.kind != end {
		failNear(p.token.text)
	}
}

// operators is by precedence, the loosest first. NOT comes at notLevel.
var operators = [][]string{{"OR"}, {"AND"}, {"=", "<>", "<", "<=", ">", ">="}, {"+", "-"}, {"*", "/"}, {":"}}

const notLevel = 2

func (p *parser) expression() *node { return p.binary(0) }

func (p *parser) binary(level int) *node {
	p.depth++
	if p.depth > maxDepth {
		failNear(p.token.text)
	}
	defer func() { p.depth-- }()
	if level == notLevel && p.token.is("NOT") || level == len(operators) && p.token.is("-") {
		return &node{kind: symbol, text: strings.ToUpper(p.next().text), args: []*node{p.binary(level)}}
	} else if level == len(operators) {
		return p.steps(p.primary())
	}
	left := p.binary(level + 1)
	for p.token.is(operators[level]...) {
		left = &node{kind: symbol, text: strings.ToUpper(p.next().text), args: []*node{left, p.binary(level + 1)}}
	}
	return left
}

func (p *parser) primary() *node {
	switch token := p.next(); {
	case token.is("{"):
		return &node{kind: braces, args: p.list("}")}
	case token.is("("):
		return &node{kind: parens, args: p.list(")")}
	case token.kind == word && p.accept("("):
		return &node{kind: call, text: strings.ToUpper(token.text), args: p.list(")")}
	case token.kind == symbol || token.kind == end:
		failNear(token.text)
		return nil
	default:
		return token
	}
}

func (p *parser) list(closer string) (items []*node) {
	for !p.accept(closer) {
		if len(items) > 0 {
			p.expect(",")
		}
		items = append(items, p.expression())
	}
	return items
}

func (p *parser) steps(left *node) *node {
	for p.accept(".") {
		p.accept("&")
		left = &node{kind: step, args: []*node{left}}
		if !p.token.is("(") { // else it is a cube's cell
			token := p.next()
			if token.kind != name && token.kind != word {
				failNear(token.text)
			}
			left.text = token.text
			left.bracketed = token.kind == name
		}
		if !left.bracketed && p.accept("(") {
			left.args = append(left.args, p.list(")")...)
		}
	}
	return left
}

// A statement is a parsed query.
type statement struct {
	axes  []*axis
	cube  string
	where *node
}

type axis struct {
	set                  *node
	nonEmpty, ignoresBad bool
}

func (p *parser) statement() (s statement) {
	p.expect("SELECT")
	byNumber := map[int]*axis{}
	for len(byNumber) == 0 || p.accept(",") {
		a := &axis{nonEmpty: p.accept("NON")}
		if a.nonEmpty {
			p.expect("EMPTY")
		}
		a.ignoresBad = p.accept("TM1IGNORE_BADTUPLES")
		a.set = p.expression()
		if p.accept("DIMENSION") || p.token.is("PROPERTIES") {
			p.expect("PROPERTIES")
			for p.expression(); p.accept(","); {
				p.expression()
			}
		}
		p.expect("ON")
		n := p.axisNumber()
		if byNumber[n] != nil {
			failNear("ON " + strconv.Itoa(n))
		}
		byNumber[n] = a
	}
	for n := range len(byNumber) {
		s.axes = append(s.axes, byNumber[n])
		if byNumber[n] == nil {
			fail(syntaxCode, "Syntax error: the query has no axis %d", n)
		}
	}
	p.expect("FROM")
	if p.token.kind != name && p.token.kind != word {
		failNear(p.token.text)
	}
	s.cube = p.next().text
	if p.accept("WHERE") {
		s.where = p.expression()
	}
	p.expectEnd()
	return s
}

func (p *parser) axisNumber() int {
	if n := slices.IndexFunc([]string{"COLUMNS", "ROWS", "PAGES"}, func(w string) bool { return p.accept(w) }); n >= 0 {
		return n
	}
	wrapped := p.accept("AXIS")
	if wrapped {
		p.expect("(")
	}
	n, err := strconv.Atoi(p.token.text)
	if err != nil {
		failNear(p.token.text)
	}
	p.next()
	if wrapped {
		p.expect(")")
	}
	return n
}
