package sqltext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

const hole = Hole

type tokenKind uint8

const (
	symbol       tokenKind = iota // one character of punctuation, or ::
	word                          // a keyword, name or number, perhaps with holes in it
	value                         // a hole by itself
	parameter                     // :name
	quotedName                    // in any of NameQuotes
	foreignCode                   // a routine's body in braces, or MySQL's /*! … */
	plainString                   // in any of StringQuotes
	escapeString                  // the same with Backslashes, or E'…'
	codedString                   // B'…', X'…', U&'…' and U&"…"
	dollarString                  // $tag$…$tag$
)

// A token is a piece of the author's text.
type token struct {
	kind tokenKind
	text string
	gap  string // the white space and comments before it, less any that hold a value
	// offset is where it starts in the whole source, and firstHole counts the holes before it.
	offset, firstHole int
}

// is reports whether the token is one of some keywords or symbols.
func (t token) is(texts ...string) bool {
	return t.kind <= word && slices.ContainsFunc(texts, func(text string) bool { return len(text) == len(t.text) && strings.EqualFold(t.text, text) })
}

func (t token) isString() bool { return t.kind >= plainString }

func (t token) hasHoles() bool { return strings.Contains(t.text, hole) }

type tokens []token

// at returns a token, or one that matches nothing if there is none at i.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

// outermost returns the first of some words that is outside all brackets, or -1.
func (ts tokens) outermost(words ...string) int {
	depth := 0
	for i, t := range ts {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case depth == 0 && t.is(words...):
			return i
		}
	}
	return -1
}

// redact returns the statement without its values. It also removes the author's own strings and comments, which
// may hold a password. It keeps the names of tables.
func redact(ts tokens, holes []template.Segment) string {
	var text strings.Builder
	for i, t := range ts {
		if i > 0 && t.gap != "" {
			text.WriteByte(' ')
		}
		switch {
		case t.isString() || t.kind == foreignCode:
			text.WriteByte('?')
		case t.kind == value && isTable(holes[t.firstHole]):
			text.WriteString(holes[t.firstHole].Text)
		default:
			text.WriteString(strings.ReplaceAll(t.text, hole, "?"))
		}
	}
	return text.String()
}

// A syntaxError is something wrong at an offset in the source.
type syntaxError struct {
	offset int
	cause  string
}

func (f *syntaxError) Error() string { return f.cause }

func syntaxErrorf(offset int, format string, args ...any) error {
	return &syntaxError{offset: offset, cause: fmt.Sprintf(format, args...)}
}
