// Package ti runs the part of TM1's process language, TurboIntegrator, that clients generate.
package ti

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/testing/tm1sim/internal/olap"
)

type (
	value = olap.Value
	// An expression also stands for a statement, whose value is of no interest.
	expression func(*run) value
)

// An abort unwinds a process, which then keeps none of its writes.
type abort string

func abortf(format string, args ...any) { panic(abort(fmt.Sprintf(format, args...))) }

func text(s string) value    { return value{Text: s, IsText: true} }
func number(n float64) value { return value{Number: n} }

func truth(holds bool) value {
	if holds {
		return number(1)
	}
	return number(0)
}

var wordPattern = regexp.MustCompile(`^(?:[A-Za-z_][\w.$]*|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|@?(?:<>|<=|>=|[<>=])|(?s:.))`)

const maxDepth = 500

// A compiler turns the sections of one process into closures.
type compiler struct {
	rest, token string
	depth       int
	// slots numbers the variables, by their names in upper case.
	slots map[string]int
}

func (c *compiler) slot(name string) int {
	name = strings.ToUpper(name)
	if _, known := c.slots[name]; !known {
		c.slots[name] = len(c.slots)
	}
	return c.slots[name]
}

func (c *compiler) section(source string) expression {
	c.rest = source
	c.next()
	return c.block("")
}

// next returns the current token, and moves on. The token at the end is empty.
func (c *compiler) next() string {
	current := c.token
	for c.rest = strings.TrimSpace(c.rest); strings.HasPrefix(c.rest, "#"); {
		c.rest = strings.TrimSpace(c.rest[strings.IndexAny(c.rest+"\n", "\r\n"):])
	}
	length := 0
	if strings.HasPrefix(c.rest, "'") {
		for length < len(c.rest) && c.rest[length] == '\'' { // a doubled quote goes on
			closer := strings.IndexAny(c.rest[length+1:], "'\r\n")
			length += closer + 2
			if closer < 0 || c.rest[length-1] != '\'' {
				abortf("Syntax error on or before: %.40s: a string is not closed on its line", c.rest)
			}
		}
	} else {
		length = len(wordPattern.FindString(c.rest))
	}
	c.token = c.rest[:length]
	c.rest = c.rest[length:]
	return current
}

func (c *compiler) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, c.token) })
}

func (c *compiler) accept(word string) bool {
	found := c.is(word)
	if found {
		c.next()
	}
	return found
}

func (c *compiler) expect(words ...string) {
	for _, word := range words {
		if !c.accept(word) {
			abortf("Syntax error on or before: %s %.40s: %s was expected", c.token, c.rest, word)
		}
	}
}

func (c *compiler) descend() (ascend func()) {
	c.depth++
	if c.depth > maxDepth {
		abortf("Syntax error: nested too deep")
	}
	return func() { c.depth-- }
}

func (c *compiler) block(ends ...string) expression {
	defer c.descend()()
	var statements []expression
	for !c.is(ends...) {
		if !c.accept(";") {
			statements = append(statements, c.statement())
		}
	}
	return func(r *run) value {
		for _, statement := range statements {
			statement(r)
			if r.flow != onward {
				break
			}
		}
		return value{}
	}
}

func (c *compiler) statement() expression {
	switch {
	case c.accept("IF"):
		return c.conditional()
	case c.accept("WHILE"):
		condition := c.expression()
		c.expect(";")
		body := c.block("END")
		c.expect("END", ";")
		return func(r *run) value {
			for r.flow == onward && condition(r).Number != 0 {
				r.checkCancelled()
				body(r)
			}
			return value{}
		}
	}
	name := c.next()
	if !c.accept("=") {
		defer c.expect(";")
		return c.named(name)
	}
	source := c.expression()
	c.expect(";")
	slot := c.slot(name)
	return func(r *run) value {
		r.variables[slot] = source(r)
		return value{}
	}
}

// conditional reads what follows IF or ELSEIF, which may also be the function IF(c, a, b).
func (c *compiler) conditional() expression {
	c.expect("(")
	args := c.arguments()
	c.expect(";")
	if len(args) != 1 {
		return choice(args)
	}
	then, otherwise := c.block("ELSEIF", "ELSE", "ENDIF"), func(*run) value { return value{} }
	if c.accept("ELSEIF") {
		return choice([]expression{args[0], then, c.conditional()})
	}
	if c.accept("ELSE") {
		otherwise = c.block("ENDIF")
	}
	c.expect("ENDIF", ";")
	return choice([]expression{args[0], then, otherwise})
}

func choice(args []expression) expression {
	if len(args) != 3 {
		abortf("Syntax error: the function IF takes three arguments")
	}
	return func(r *run) value {
		if args[0](r).Number != 0 {
			return args[1](r)
		}
		return args[2](r)
	}
}

func (c *compiler) arguments() (args []expression) {
	for !c.accept(")") {
		if len(args) > 0 {
			c.expect(",")
		}
		args = append(args, c.expression())
	}
	return args
}

// operators is by precedence, the loosest first.
var operators = [][]string{{"%"}, {"&"}, {"=", "<>", "<", "<=", ">", ">=", "@=", "@<>", "@<", "@<=", "@>", "@>="}, {"+", "-", "|"}, {"*", "/", `\`}}

func (c *compiler) expression() expression { return c.binary(0) }

func (c *compiler) binary(level int) expression {
	if level == len(operators) {
		return c.primary()
	}
	left := c.binary(level + 1)
	for c.is(operators[level]...) {
		left = operation(c.next(), left, c.binary(level+1))
	}
	return left
}

func operation(operator string, a, b expression) expression {
	switch operator {
	case "%":
		return func(r *run) value { return truth(a(r).Number != 0 || b(r).Number != 0) }
	case "&":
		return func(r *run) value { return truth(a(r).Number != 0 && b(r).Number != 0) }
	case "|":
		return func(r *run) value { return text(a(r).Text + b(r).Text) }
	case "+":
		return func(r *run) value { return number(a(r).Number + b(r).Number) }
	case "-":
		return func(r *run) value { return number(a(r).Number - b(r).Number) }
	case "*":
		return func(r *run) value { return number(a(r).Number * b(r).Number) }
	case "/", `\`:
		return func(r *run) value {
			if divisor := b(r).Number; divisor != 0 {
				return number(a(r).Number / divisor)
			} else if operator == "/" {
				abortf("Division by zero")
			}
			return number(0)
		}
	}
	less := strings.Contains(operator, "<")
	equal := strings.Contains(operator, "=")
	more := strings.Contains(operator, ">")
	if operator[0] == '@' {
		return func(r *run) value {
			x := a(r).Text
			y := b(r).Text
			if x != y {
				x = tm1.Fold(x)
				y = tm1.Fold(y)
			}
			return truth(compare(x, y, less, equal, more))
		}
	}
	return func(r *run) value {
		x := a(r).Number
		y := b(r).Number
		return truth(compare(x, y, less, equal, more))
	}
}

// compare returns whichever of less, equal and more names how x stands to y.
func compare[T string | float64](x, y T, less, equal, more bool) bool {
	switch {
	case x < y:
		return less
	case x > y:
		return more
	}
	return equal && x == y // NaN is not equal to itself
}

func constant(v value) expression { return func(*run) value { return v } }

func (c *compiler) primary() expression {
	defer c.descend()()
	token := c.next()
	switch {
	case token == "(":
		defer c.expect(")")
		return c.expression()
	case token == "-":
		return operation("-", constant(number(0)), c.primary())
	case token == "~":
		return operation("=", constant(number(0)), c.primary())
	case strings.HasPrefix(token, "'"):
		return constant(text(strings.ReplaceAll(token[1:len(token)-1], "''", "'")))
	case token != "" && strings.ContainsAny(token[:1], "0123456789."):
		n, err := strconv.ParseFloat(token, 64)
		if err != nil {
			abortf("Syntax error on or before: %s", token)
		}
		return constant(number(n))
	default:
		return c.named(token)
	}
}

// named compiles a variable or a call.
func (c *compiler) named(name string) expression {
	name = strings.ToUpper(name)
	if slot, known := c.slots[name]; known && !c.is("(") {
		return func(r *run) value { return r.variables[slot] }
	}
	var args []expression
	if c.accept("(") {
		args = c.arguments()
	}
	if name == "IF" {
		return choice(args)
	}
	f, known := functions[name]
	if !known || len(args) < f.least {
		abortf("Syntax error on or before: %s %.40s: it is no variable, or no function of %d arguments", name, c.rest, len(args))
	}
	return func(r *run) value {
		base := len(r.stack)
		for _, arg := range args {
			evaluated := arg(r)
			r.stack = append(r.stack, evaluated)
		}
		result := f.apply(r, r.stack[base:])
		r.stack = r.stack[:base]
		return result
	}
}
