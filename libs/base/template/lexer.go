package template

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	nameToken tokenKind = iota
	constantToken
	operatorToken
	// endToken closes a tag. Its text is }} or %}.
	endToken
)

type token struct {
	kind  tokenKind
	text  string
	value Value
	at    int
}

// A lexer reads the tokens inside a tag, one at a time. It stops at the tag's end.
type lexer struct {
	source string
	// next is the offset after the current token.
	next  int
	token token
	// tag is where the current tag began, and brackets counts those open in it.
	tag, brackets int
}

// nextTag returns the offset of the first {{, {% or {#, or -1.
func nextTag(text string) int {
	for from := 0; ; {
		i := strings.IndexByte(text[from:], '{')
		if i < 0 || from+i+1 == len(text) {
			return -1
		}
		from += i + 1
		if c := text[from]; c == '{' || c == '%' || c == '#' {
			return from - 1
		}
	}
}

func (l *lexer) errorAt(offset int, format string, args ...any) *Error {
	fault := &Error{Kind: Syntax, Message: fmt.Sprintf(format, args...)}
	fault.locate(l.source, offset)
	return fault
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isSpace is Python's str.isspace, which includes the four ASCII separator characters.
func isSpace(c rune) bool { return unicode.IsSpace(c) || 0x1c <= c && c <= 0x1f }

func isNamePart(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }

func (l *lexer) skipSpace() {
	l.next = len(l.source) - len(strings.TrimLeftFunc(l.source[l.next:], isSpace))
}

func (l *lexer) advance() {
	afterDot := l.token.kind == operatorToken && l.token.text == "."
	l.skipSpace()
	start, rest := l.next, l.source[l.next:]
	if rest == "" {
		panic(l.errorAt(l.tag, "this tag is never closed"))
	}
	l.token = token{at: start}
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case l.brackets == 0 && l.tagEnd(rest):
		return
	case isDigit(rest[0]):
		l.number(afterDot)
	case isNamePart(first):
		l.next += len(rest) - len(strings.TrimLeftFunc(rest, isNamePart))
	case first == '"' || first == '\'':
		l.string()
	default:
		l.operator(rest, first)
	}
	l.token.text = l.source[start:l.next]
}

func (l *lexer) tagEnd(rest string) bool {
	sign := boolInt(rest[0] == '-' || strings.HasPrefix(rest, "+%}"))
	if !strings.HasPrefix(rest[sign:], "}}") && !strings.HasPrefix(rest[sign:], "%}") {
		return false
	}
	l.token.kind = endToken
	l.token.text = rest[sign : sign+2]
	l.next += sign + 2
	if rest[0] == '-' {
		l.skipSpace()
	}
	return true
}

func (l *lexer) operator(rest string, first rune) {
	l.token.kind = operatorToken
	switch rest[:min(2, len(rest))] {
	case "**", "//", "==", "!=", "<=", ">=":
		l.next += 2
		return
	}
	switch first {
	case '(', '[', '{':
		l.brackets++
	case ')', ']', '}':
		l.brackets = max(l.brackets-1, 0)
	case '+', '-', '*', '/', '%', '~', '<', '>', '=', '.', ',', ':', '|':
	default:
		panic(l.errorAt(l.next, "unexpected character %q", first))
	}
	l.next++
}

// digitsFrom returns the offset after the digits at i, which may have _ between them.
func (l *lexer) digitsFrom(i int) int {
	start, s := i, l.source
	for ; i < len(s); i++ {
		isSeparator := s[i] == '_' && i > start && i+1 < len(s) && isDigit(s[i+1])
		if !isDigit(s[i]) && !isSeparator {
			break
		}
	}
	return i
}

// number reads a literal. After a dot it is an index, as in rows.0.1, and has no fraction.
func (l *lexer) number(afterDot bool) {
	start, s := l.next, l.source
	wholeEnd := l.digitsFrom(start)
	end := wholeEnd
	if s[start:end] == "0" && end < len(s) && strings.IndexByte("xXoObB", s[end]) >= 0 {
		wholeEnd = len(s) - len(strings.TrimLeftFunc(s[end:], isNamePart))
		end = wholeEnd
	} else if !afterDot {
		end = l.fractionFrom(end)
	}
	text := s[start:end]
	l.token.kind = constantToken
	l.next = end
	if len(text) > maxDigits {
		panic(l.errorAt(start, "%s", tooManyDigits().Message))
	}
	if end > wholeEnd {
		// The text is well formed, and what is out of range becomes infinite as in Python.
		l.token.value, _ = strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		return
	}
	hasLeadingZero := len(text) > 1 && text[0] == '0' && (isDigit(text[1]) || text[1] == '_')
	if hasLeadingZero && strings.Trim(text, "0_") != "" {
		panic(l.errorAt(start, "a whole number cannot start with 0; write %s in quotes if it is text", quote(text)))
	}
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		l.token.value = n
	} else if n, ok := new(big.Int).SetString(text, 0); ok {
		l.token.value = Decimal(n.String())
	} else {
		panic(l.errorAt(start, "%s is not a number", quote(text)))
	}
}

func (l *lexer) fractionFrom(end int) int {
	s := l.source
	if end+1 < len(s) && s[end] == '.' && isDigit(s[end+1]) {
		end = l.digitsFrom(end + 1)
	}
	if end+1 < len(s) && (s[end] == 'e' || s[end] == 'E') {
		digits := end + 1 + boolInt(s[end+1] == '+' || s[end+1] == '-')
		if after := l.digitsFrom(digits); after > digits {
			return after
		}
	}
	return end
}

func (l *lexer) string() {
	start, mark := l.next, l.source[l.next]
	for i := start + 1; i < len(l.source); i++ {
		switch l.source[i] {
		case '\\':
			i++
		case mark:
			l.token.kind = constantToken
			l.token.value = l.unescape(l.source[start+1 : i])
			l.next = i + 1
			return
		}
	}
	panic(l.errorAt(start, "this quote is never closed"))
}

// unescape reads Python's escapes. An unknown one keeps its backslash, as in '\d'.
func (l *lexer) unescape(text string) string {
	var out []byte
	for {
		before, rest, found := strings.Cut(text, `\`)
		if !found && out == nil {
			return text
		}
		out = append(out, before...)
		if !found {
			return string(out)
		}
		var digits int
		base := 16
		switch simple := strings.IndexByte(`\'"abfnrtv`, rest[0]); {
		case simple >= 0:
			out = append(out, "\\'\"\a\b\f\n\r\t\v"[simple])
			text = rest[1:]
			continue
		case rest[0] == '\n':
			text = rest[1:]
			continue
		case rest[0] == 'x' || rest[0] == 'u' || rest[0] == 'U':
			digits = 2 << strings.IndexByte("xuU", rest[0])
			rest = rest[1:]
		case '0' <= rest[0] && rest[0] <= '7':
			head := rest[:min(3, len(rest))]
			digits = len(head) - len(strings.TrimLeft(head, "01234567"))
			base = 8
		case rest[0] == 'N':
			panic(l.errorAt(l.token.at, `\N{…} is not supported; write the character itself`))
		default:
			out = append(out, '\\')
			text = rest
			continue
		}
		code, err := strconv.ParseUint(rest[:min(digits, len(rest))], base, 31)
		if err != nil || len(rest) < digits || !utf8.ValidRune(rune(code)) {
			panic(l.errorAt(l.token.at, `this text has an invalid escape; write \\ for a backslash`))
		}
		out = utf8.AppendRune(out, rune(code))
		text = rest[digits:]
	}
}
