package jsonfile

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// members steps through an object that the decoder has found to be valid, and so checks nothing.
// Reading each of its tokens from the decoder takes several times as long.
type members struct{ rest []byte }

// next returns a key and its value, both as they are written. key is nil after the last.
func (m *members) next() (key, value []byte) {
	start := bytes.IndexByte(m.rest, '"')
	if start < 0 {
		return nil, nil
	}
	rest := m.rest[start:]
	key = rest[:endOfString(rest)]
	at := len(key)
	for rest[at] <= ' ' || rest[at] == ':' {
		at++
	}
	rest = rest[at:]
	value = rest[:endOfValue(rest)]
	m.rest = rest[len(value):]
	return key, value
}

func endOfString(text []byte) int {
	for at := 1; ; at++ {
		at += bytes.IndexByte(text[at:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

// endOfValue takes text that goes on past the value, as that of an object does.
func endOfValue(text []byte) (at int) {
	switch text[0] {
	case '"':
		return endOfString(text)
	case '{', '[':
		return endOfNested(text)
	}
	for text[at] > ' ' && text[at] != ',' && text[at] != '}' {
		at++
	}
	return at
}

func endOfNested(text []byte) int {
	for at, depth := 0, 0; ; at++ {
		switch text[at] {
		case '"':
			at += endOfString(text[at:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return at + 1
		}
	}
}

// unquote returns what a valid string stands for. It uses buffer if that is not simply what is between its quotes.
func unquote(buffer *[]byte, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	*buffer, _ = jsontext.AppendUnquote((*buffer)[:0], quoted)
	return *buffer
}

// findArray returns the keys that lead, through objects only, to the longest array of objects within an object. They
// are nil if there is none. An empty array counts as one.
func findArray(object []byte) (path []string, size int) {
	for m := (members{object}); ; {
		key, value := m.next()
		if key == nil {
			return path, size
		}
		var inner []string
		length := len(value)
		if value[0] == '{' {
			inner, length = findArray(value)
		}
		holdsObjects := value[0] == '[' && bytes.TrimSpace(value[1:])[0] == '{'
		isEmpty := value[0] == '[' && bytes.TrimSpace(value[1:])[0] == ']'
		if (inner != nil || holdsObjects || isEmpty) && length > size {
			path, size = append([]string{string(unquote(new([]byte), key))}, inner...), length
		}
	}
}
