package sqltext

import (
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/sqldb"
)

const hole = sqldb.Hole

type tokenKind uint8

const (
	symbol     tokenKind = iota
	word                 // a keyword, name or number, perhaps with holes in it
	parameter            // :name
	quotedName           // in any of NameQuotes
	quotedText           // in any of StringQuotes
	body                 // a routine's, in braces
)

type token struct {
	kind tokenKind
	text string
	gap  string // the white space and comments before it
	// offset is where it starts in the source, and firstHole counts the holes before it.
	offset, firstHole int
}

func (t token) is(texts ...string) bool {
	return t.kind <= word && slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(t.text, text) })
}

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

// A fault is something wrong at an offset in the source.
type fault struct {
	offset int
	cause  string
}

func (s *Syntax) lex(source string) (all tokens, _ *fault) {
	for at, holes := 0, 0; ; {
		size := s.gapSize(source[at:])
		if size < 0 {
			return nil, &fault{at + strings.Index(source[at:], "/*"), "a comment is never closed"}
		}
		gap := source[at : at+size]
		if at, holes = at+size, holes+strings.Count(gap, hole); at == len(source) {
			return all, nil
		}
		// In a label such as again:LOOP, the colon follows its operand at once.
		kind, size := s.nextToken(source[at:], at > 0 && gap == "" && (isWordByte(source[at-1]) || strings.IndexByte(":'", source[at-1]) >= 0))
		if s.Braces && source[at] == '{' && opensBody(all) {
			if kind, size = body, bodySize(source[at:]); size > 0 && strings.Contains(source[at:at+size], hole) {
				return nil, &fault{at, "a value cannot go into the body of a routine; pass it as an argument"}
			}
		}
		if size < 0 {
			return nil, &fault{at, "this quote or comment is never closed"}
		}
		text := source[at : at+size]
		if kind == symbol && size > 1 && !isPlainCode(text) {
			return nil, &fault{at, "a comment that the server runs cannot hold a value, a comment or an open quote"}
		}
		// A value in a comment is dropped. Servers disagree on whether a lone CR ends a comment.
		if strings.Contains(gap, hole) || strings.Contains(strings.ReplaceAll(gap, "\r\n", ""), "\r") && strings.TrimSpace(gap) != "" {
			gap = "/**/" + strings.Repeat("\n", strings.Count(gap, "\n"))
		}
		all = append(all, token{kind: kind, text: text, gap: gap, offset: at, firstHole: holes})
		at, holes = at+size, holes+strings.Count(text, hole)
	}
}

// opensBody reports whether a brace after these tokens starts code that is not SQL.
func opensBody(before tokens) bool {
	for i := len(before) - 1; i >= 0 && !before[i].is(";"); i-- {
		if before.at(i-1).is("language") && before[i].is("objectscript", "cos", "python") {
			return true
		}
	}
	return false
}

// bodySize measures text up to the brace that closes its first, or is -1.
func bodySize(text string) int {
	for at, depth := 0, 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at += max(quotedSize(text[at:], false)-1, 0)
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}

// isPlainCode reports whether a /*! comment ends in the same place whether or not the server runs it.
func isPlainCode(comment string) bool {
	for rest := comment[2:]; rest != ""; {
		size := 1
		if strings.IndexByte("'\"`", rest[0]) >= 0 {
			size = quotedSize(rest, rest[0] != '`')
		} else if rest[0] == '#' || strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*") {
			return false
		}
		if size < 0 {
			return false
		}
		rest = rest[size:]
	}
	return !strings.Contains(comment, hole)
}

func (s *Syntax) opensCode(text string) bool {
	return s.MySQLComments && (strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!"))
}

func (s *Syntax) opensLineComment(text string) bool {
	dashes := strings.HasPrefix(text, "--")
	if !s.MySQLComments {
		return dashes
	}
	return text[0] == '#' || dashes && (len(text) == 2 || text[2] != hole[0] && text[2] <= ' ' || text[2] == 0x7f)
}

// gapSize measures the white space and comments at the start of text, or is -1 if a comment is left open.
func (s *Syntax) gapSize(text string) int {
	at, depth := 0, 0
	for at < len(text) {
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, "/*") && (depth == 0 || s.NestedComments) && !s.opensCode(rest):
			at, depth = at+2, depth+1
		case depth > 0 && strings.HasPrefix(rest, "*/"):
			at, depth = at+2, depth-1
		case depth > 0 || strings.IndexByte(" \t\n\r\f\v", rest[0]) >= 0:
			at++
		case s.opensLineComment(rest):
			line, _, _ := strings.Cut(rest, "\n")
			at += len(line)
		default:
			return at
		}
	}
	if depth > 0 {
		return -1
	}
	return at
}

// nextToken measures the token at the start of text. Its size is -1 if it is left open.
func (s *Syntax) nextToken(text string, afterOperand bool) (tokenKind, int) {
	switch first := text[0]; {
	case strings.IndexByte(s.StringQuotes, first) >= 0:
		return quotedText, quotedSize(text, s.Backslashes)
	case strings.IndexByte(s.NameQuotes, first) >= 0:
		return quotedName, quotedSize(text, false)
	case s.opensCode(text):
		if end := strings.Index(text[2:], "*/"); end >= 0 {
			return symbol, end + 4
		}
		return symbol, -1
	case first == ':' && !afterOperand && len(text) > 1 && (text[1]|0x20-'a' < 26 || text[1] == '_'):
		return parameter, wordSize(text)
	case isWordByte(first):
		return word, wordSize(text)
	}
	return symbol, 1
}

func isWordByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c == '$' || c == '@' || c >= 0x80 || c == hole[0]
}

func wordSize(text string) int {
	size := 1
	for size < len(text) && isWordByte(text[size]) {
		size++
	}
	return size
}

// quotedSize measures text up to the end of the quote that it starts with, or is -1.
func quotedSize(text string, backslashes bool) int {
	closer := closerOf(text[0])[0]
	for at := 1; at < len(text); at++ {
		switch {
		case backslashes && text[at] == '\\':
			at++
		case text[at] != closer:
		case at+1 < len(text) && text[at+1] == closer:
			at++
		default:
			return at + 1
		}
	}
	return -1
}
