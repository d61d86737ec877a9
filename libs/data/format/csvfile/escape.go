package csvfile

import (
	"strings"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func parseEscape(text string, delimiter byte) (byte, error) {
	switch {
	case text == "" || text == `"`: // a doubled quote is always read as one
		return 0, nil
	case len(text) == 1 && text[0] < utf8.RuneSelf && text[0] != delimiter && !strings.ContainsAny(text, "\x00\r\n "):
		return text[0], nil
	default:
		return 0, rows.Errorf(`escape must be one ASCII character other than the delimiter, such as "\\", not %q`, text)
	}
}

func suggestEscape(refusal *rows.Error) {
	refusal.Cause += "; if a backslash escapes quotes and delimiters in this file, set `escape: \"\\\\\"`"
	refusal.SetFix("escape", `\`)
}

// isEscapeAt reports whether an escape stands there, before something that needs one.
// Before anything else it is text, as in C:\temp.
func (s *scanner) isEscapeAt(data []byte, at int) bool {
	if data[at] != s.escape || at+1 == len(data) {
		return false
	}
	next := data[at+1]
	return next == '"' || next == s.escape || s.stops[next]
}

// unescape reads a field that has no quotes, and returns the position of whatever ends it. \N is NULL, as MySQL writes it.
func (s *scanner) unescape(data []byte, start int) (text []byte, end int) {
	copied := len(s.unescaped)
	for end = start; end < len(data) && !s.stops[data[end]]; end++ {
		if s.isEscapeAt(data, end) {
			end++
		}
		s.unescaped = append(s.unescaped, data[end])
	}
	if string(data[start:end]) == string([]byte{s.escape, 'N'}) {
		return nil, end
	}
	return s.unescaped[copied:], end
}

// unquoteEscaped is [scanner.unquote] for a file that has an escape.
func (s *scanner) unquoteEscaped(data []byte, start int) (text []byte, end int, err error) {
	copied := len(s.unescaped)
	for at := start; at < len(data); at++ {
		isQuote := data[at] == '"'
		isDoubled := isQuote && at+1 < len(data) && data[at+1] == '"'
		if isQuote && !isDoubled {
			text = data[start:start] // empty, but not NULL
			if at > start {
				text = s.unescaped[copied:]
			}
			end, err = s.closeQuote(data, at, text)
			return text, end, err
		}
		if isDoubled || s.isEscapeAt(data, at) {
			at++
		}
		s.unescaped = append(s.unescaped, data[at])
	}
	return nil, 0, s.unclosedError()
}
