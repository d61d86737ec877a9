// Package rowdata marks the values of users' rows where a message quotes them.
//
// A marked value stands between « and », on one line. The mark is part of the text, so it
// survives wrapping, storing and quoting. Whatever leaves Sluice, such as an alert, a span or a
// lifecycle event, goes through [Omit] first.
package rowdata

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// excerptLength is how many characters of a value [Excerpt] shows.
const excerptLength = 60

// Excerpt marks one value, cut short if it is long. What cannot be printed is escaped, as in \t.
func Excerpt(value []byte) string {
	end := 0
	for range excerptLength {
		_, size := utf8.DecodeRune(value[end:])
		end += size
	}
	quoted := strconv.Quote(string(value[:end]))
	text := strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
	if end < len(value) {
		text += "…"
	}
	return Mark(text)
}

// enclosable replaces what would end a mark early.
var enclosable = strings.NewReplacer("«", "‹", "»", "›", "\n", " ", "\r", " ")

// Mark marks text that may quote values, such as a part of a server's message.
func Mark(text string) string { return "«" + enclosable.Replace(text) + "»" }

// MarkQuoted marks a message from its first quote to its last, so that a quote within a value
// does not matter. If nothing closes the first, the mark runs to the end.
func MarkQuoted(message, quote string) string {
	before, rest, found := strings.Cut(message, quote)
	if !found {
		return message
	}
	end := strings.LastIndex(rest, quote)
	if end < 0 {
		return before + Mark(rest)
	}
	return before + Mark(rest[:end]) + rest[end+len(quote):]
}

// marked also matches a value whose end was lost when its text was cut short.
var marked = regexp.MustCompile(`«[^»\n]*»?`)

// Omit puts «…» in place of each marked value.
func Omit(text string) string {
	if !strings.Contains(text, "«") {
		return text
	}
	return marked.ReplaceAllLiteralString(text, "«…»")
}
