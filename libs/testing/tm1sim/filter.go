package tm1sim

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var filterToken = regexp.MustCompile(`'(?:[^']|'')*'|[(),]|[^\s(),]+`)

// filter returns nil for an empty one.
func (e *entity[T]) filter(source string) func(T) bool {
	if source == "" {
		return nil
	}
	p := &filterParser[T]{entity: e, tokens: filterToken.FindAllString(source, 10_000)}
	get := p.binary(0)
	if len(p.tokens) > 0 {
		refuse(http.StatusBadRequest, "Syntax error in $filter at: %s", p.tokens[0])
	}
	return func(of T) bool { return get(of).number != 0 }
}

type filterParser[T any] struct {
	*entity[T]
	tokens []string
}

func (p *filterParser[T]) next() (token string) {
	if len(p.tokens) == 0 {
		refuse(http.StatusBadRequest, "$filter ends early")
	}
	token = p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

var (
	filterOperators = [][]string{{"or"}, {"and"}, {"eq", "ne", "lt", "le", "gt", "ge"}}
	// orders has the results of a comparison, plus one, for which an operator holds.
	orders = map[string][3]bool{"eq": {1: true}, "ne": {0: true, 2: true}, "lt": {0: true}, "le": {0: true, 1: true}, "gt": {2: true}, "ge": {1: true, 2: true}}
)

func (p *filterParser[T]) binary(level int) func(T) datum {
	if level == len(filterOperators) {
		return p.operand()
	}
	left := p.binary(level + 1)
	for len(p.tokens) > 0 && slices.Contains(filterOperators[level], p.tokens[0]) {
		operator := p.next()
		a := left
		b := p.binary(level + 1)
		switch holds := orders[operator]; operator {
		case "or":
			left = func(of T) datum { return boolean(a(of).number != 0 || b(of).number != 0) }
		case "and":
			left = func(of T) datum { return boolean(a(of).number != 0 && b(of).number != 0) }
		default:
			left = func(of T) datum { return boolean(holds[a(of).compare(b(of))+1]) }
		}
	}
	return left
}

func (d datum) compare(other datum) int {
	switch {
	case d.kind == '"' && other.kind == '"':
		return strings.Compare(d.text, other.text)
	case d.kind == other.kind, d.kind == '"' && d.number != 0:
		return cmp.Compare(d.number, other.number)
	default:
		return cmp.Compare(d.kind, other.kind)
	}
}

var filterFunctions = map[string]func(args []string) datum{
	"tolower":    func(a []string) datum { return textual(strings.ToLower(a[0])) },
	"toupper":    func(a []string) datum { return textual(strings.ToUpper(a[0])) },
	"replace":    func(a []string) datum { return textual(strings.ReplaceAll(a[0], a[1], a[2])) },
	"contains":   func(a []string) datum { return boolean(strings.Contains(a[0], a[1])) },
	"startswith": func(a []string) datum { return boolean(strings.HasPrefix(a[0], a[1])) },
	"endswith":   func(a []string) datum { return boolean(strings.HasSuffix(a[0], a[1])) },
}

func (p *filterParser[T]) operand() func(T) datum {
	token, fixed := p.next(), datum{}
	switch n, err := strconv.ParseFloat(token, 64); {
	case token == "(":
		defer p.next()
		return p.binary(0)
	case token == "not":
		get := p.operand()
		return func(of T) datum { return boolean(get(of).number == 0) }
	case filterFunctions[token] != nil:
		var args []func(T) datum
		for p.next() != ")" {
			args = append(args, p.binary(0))
		}
		return func(of T) datum {
			texts := make([]string, len(args)+3)
			for i, arg := range args {
				texts[i] = arg(of).text
			}
			return filterFunctions[token](texts)
		}
	case len(token) > 1 && token[0] == '\'':
		fixed = textual(strings.ReplaceAll(token[1:len(token)-1], "''", "'"))
	case token == "true", token == "false":
		fixed = boolean(token == "true")
	case err == nil:
		fixed = numeric(n)
	case token != "null":
		return p.getter(token)
	}
	return func(T) datum { return fixed }
}
