package template

import (
	"maps"
	"slices"
)

// maxNesting bounds how deep tags and expressions nest, and how long a chain of operators is.
const maxNesting = 500

type parser struct {
	lexer
	depth     int
	mentioned specialNames
}

func (p *parser) nest() {
	p.depth++
	if p.depth > maxNesting {
		panic(p.errorAt(p.token.at, "the template nests or chains more than %d levels", maxNesting))
	}
}

// isAt reports whether the current token is the given operator or word.
func (p *parser) isAt(text string) bool { return p.token.text == text }

func (p *parser) take(text string) bool {
	if !p.isAt(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) unexpected(wanted string) *Error {
	return p.errorAt(p.token.at, "expected %s, not %s", wanted, quote(p.token.text))
}

func (p *parser) expect(text string) {
	if !p.take(text) {
		panic(p.unexpected(quote(text)))
	}
}

func (p *parser) name() string {
	name := p.token.text
	if p.token.kind != nameToken {
		panic(p.unexpected("a name"))
	}
	p.advance()
	return name
}

func (p *parser) peek() string {
	ahead := p.lexer
	ahead.advance()
	return ahead.token.text
}

// commaSeparated calls item for each item up to the closing bracket, which it takes.
func (p *parser) commaSeparated(end string, item func()) {
	for !p.take(end) {
		item()
		if !p.isAt(end) && !p.take(",") {
			panic(p.unexpected(`"," or ` + quote(end)))
		}
	}
}

// tuple reads one item, or several with commas between them.
func (p *parser) tuple(item func(*parser) expression) expression {
	first := item(p)
	if !p.isAt(",") {
		return first
	}
	items := []expression{first}
	for p.take(",") && p.token.kind != endToken && !p.isAt(")") {
		items = append(items, item(p))
	}
	return &listLiteral{items, tupleShape}
}

func (p *parser) expression() expression {
	outer := p.depth
	p.nest()
	e := p.or()
	for p.take("if") {
		p.nest()
		choice := &conditional{then: e, test: p.or()}
		if p.take("else") {
			choice.otherwise = p.expression()
		}
		e = choice
	}
	p.depth = outer
	return e
}

// The levels of precedence, loosest first. Jinja's differ from Python's: ** groups
// from the left, and a sign or a filter binds tighter than any of these.
const (
	noLevel = iota
	orLevel
	andLevel
	compareLevel
	sumLevel
	concatLevel
	productLevel
	powerLevel
)

func precedence(op string) int {
	switch op {
	case "or":
		return orLevel
	case "and":
		return andLevel
	case "==", "!=", "<", "<=", ">", ">=", "in", "not":
		return compareLevel
	case "+", "-":
		return sumLevel
	case "~":
		return concatLevel
	case "*", "/", "//", "%":
		return productLevel
	case "**":
		return powerLevel
	default:
		return noLevel
	}
}

func (p *parser) or() expression { return p.operation(orLevel) }

// operation reads operators of the given level and tighter.
func (p *parser) operation(least int) expression {
	outer := p.depth
	var left expression
	if at := p.token.at; least <= compareLevel && p.take("not") {
		p.nest()
		left = &unary{at, "not", p.operation(compareLevel)}
	} else {
		left = p.filters(p.signed())
	}
	for level := precedence(p.token.text); level >= least; level = precedence(p.token.text) {
		p.nest()
		if level == compareLevel {
			left = p.comparison(left)
			continue
		}
		op := p.token
		p.advance()
		left = &binary{op.at, op.text, left, p.operation(level + 1)}
	}
	p.depth = outer
	return left
}

func (p *parser) comparison(first expression) expression {
	chain := &comparison{at: p.token.at, operands: []expression{first}}
	for precedence(p.token.text) == compareLevel {
		op := p.token.text
		p.advance()
		if op == "not" {
			p.expect("in")
			op = "not in"
		}
		chain.ops = append(chain.ops, op)
		chain.operands = append(chain.operands, p.operation(sumLevel))
	}
	return chain
}

func (p *parser) signed() expression {
	if sign := p.token; p.take("-") || p.take("+") {
		p.nest()
		return &unary{sign.at, sign.text, p.signed()}
	}
	return p.postfix(p.primary())
}

func (p *parser) primary() expression {
	first := p.token
	switch {
	case first.kind == nameToken:
		p.advance()
		return p.word(first)
	case first.kind == constantToken:
		p.advance()
		for isA[string](first.value) && isA[string](p.token.value) {
			p.nest()
			first.value = first.value.(string) + p.token.value.(string)
			p.advance()
		}
		return &constant{first.value}
	case p.take("("):
		if p.take(")") {
			return &listLiteral{shape: tupleShape}
		}
		inner := p.tuple((*parser).expression)
		p.expect(")")
		return inner
	case p.take("["):
		list := &listLiteral{}
		p.commaSeparated("]", func() { list.items = append(list.items, p.expression()) })
		return list
	case p.take("{"):
		dict := &dictLiteral{at: first.at}
		p.commaSeparated("}", func() {
			dict.keys = append(dict.keys, p.expression())
			p.expect(":")
			dict.values = append(dict.values, p.expression())
		})
		return dict
	case p.isAt("."):
		panic(p.errorAt(first.at, `expected a value, not "."; put another tool's {{ … }} between {%% raw %%} and {%% endraw %%}`))
	default:
		panic(p.unexpected("a value"))
	}
}

func (p *parser) word(word token) expression {
	switch word.text {
	case "true", "True":
		return &constant{true}
	case "false", "False":
		return &constant{false}
	case "none", "None":
		return &constant{nil}
	case "varargs":
		p.mentioned.varargs = true
	case "kwargs":
		p.mentioned.kwargs = true
	case "caller":
		p.mentioned.caller = true
	}
	return &variable{word.at, word.text}
}

func (p *parser) postfix(e expression) expression {
	for {
		switch at := p.token.at; {
		case p.take("."):
			if index, ok := p.token.value.(int64); ok {
				e = &access{at: p.token.at, target: e, key: &constant{index}}
				p.advance()
			} else {
				at = p.token.at
				e = &access{at: at, target: e, name: p.name()}
			}
		case p.take("["):
			e = p.subscript(at, e)
		case p.isAt("("):
			switch callee := e.(type) {
			case *variable:
				at = callee.at
			case *access:
				at = callee.at
			}
			e = &call{at, e, p.arguments()}
		default:
			return e
		}
		p.nest()
	}
}

func (p *parser) subscript(at int, target expression) expression {
	var bounds [3]expression
	colons := 0
	for ; ; colons++ {
		if !p.isAt(":") && (colons == 0 || !p.isAt("]")) {
			bounds[colons] = p.tuple((*parser).expression)
		}
		if colons == 2 || !p.take(":") {
			break
		}
	}
	p.expect("]")
	if colons == 0 {
		return &access{at: at, target: target, key: bounds[0]}
	}
	return &sliceExpression{at, target, bounds[0], bounds[1], bounds[2]}
}

// arguments reads a list in brackets, if there is one.
func (p *parser) arguments() []argument {
	if !p.take("(") {
		return nil
	}
	var args []argument
	named := false
	p.commaSeparated(")", func() {
		name := p.token.text
		switch {
		case p.take("*") || p.take("**"):
		case p.token.kind == nameToken && p.peek() == "=":
			p.advance()
			p.advance()
			named = true
		case named:
			panic(p.errorAt(p.token.at, "an argument without a name cannot follow one with a name"))
		default:
			name = ""
		}
		args = append(args, argument{name, p.expression()})
	})
	return args
}

func (p *parser) filters(e expression) expression {
	for {
		switch {
		case p.take("|"):
			e = p.filter(e)
		case p.take("is"):
			e = p.test(e)
		default:
			return e
		}
		p.nest()
	}
}

func (p *parser) filter(input expression) expression {
	at := p.token.at
	name := p.name()
	apply, ok := filters[name]
	if !ok {
		panic(p.errorAt(at, "%s", unknown("filter", name, filters)))
	}
	return &filterExpression{at, name, apply, input, p.arguments()}
}

func unknown[T any](what, name string, known map[string]T) string {
	return "unknown " + what + " " + quote(name) + hint(name, slices.Sorted(maps.Keys(known)))
}

func (p *parser) test(input expression) expression {
	negated := p.take("not")
	e := &testExpression{at: p.token.at, input: input}
	e.name = p.name()
	e.test = tests[e.name]
	if e.test == nil {
		panic(p.errorAt(e.at, "%s", unknown("test", e.name, tests)))
	}
	switch {
	case p.isAt("("):
		e.args = p.arguments()
	case p.isAt("else"), p.isAt("if"), p.isAt("is"), precedence(p.token.text) != noLevel:
	case p.token.kind == nameToken, p.token.kind == constantToken, p.isAt("["), p.isAt("{"):
		e.args = []argument{{value: p.postfix(p.primary())}}
	}
	if negated {
		return &unary{e.at, "not", e}
	}
	return e
}
