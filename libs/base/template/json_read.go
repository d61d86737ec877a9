package template

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// FromJSON reads one JSON document. It keeps the order of keys, and a number that
// int64 or float64 would not give back as it was written becomes a Decimal.
func FromJSON(document []byte) (Value, error) { return readJSON(string(document)) }

func readJSON(document string) (Value, error) {
	d := jsonReader{text: document}
	v, ok := d.value(0)
	d.peek()
	if ok && d.at == len(d.text) {
		return v, nil
	}
	switch {
	case d.tooDeep:
		return nil, fmt.Errorf("the JSON is nested more than %d deep", maxValueDepth)
	case d.at >= len(d.text):
		return nil, fmt.Errorf("invalid JSON: it ends too soon, after %d bytes", len(d.text))
	default:
		found, _ := utf8.DecodeRuneInString(d.text[d.at:])
		return nil, fmt.Errorf("invalid JSON: unexpected %q at byte %d", found, d.at+1)
	}
}

// A jsonReader parses JSON with few allocations. Strings are slices of one copy of the document, and items are
// gathered on stacks so that each list and mapping is allocated once. Building the same values from the tokens of
// jsontext takes a third longer.
type jsonReader struct {
	text   string
	at     int
	keys   []string
	values []Value
	// recent holds the latest mapping at each shallow depth, so that the next one can share its keys, as rows do.
	recent  [8]*Dict
	tooDeep bool
}

// peek skips space, and returns the next byte or 0.
func (d *jsonReader) peek() byte {
	for ; d.at < len(d.text); d.at++ {
		switch c := d.text[d.at]; c {
		case ' ', '\n', '\t', '\r':
		default:
			return c
		}
	}
	return 0
}

func (d *jsonReader) take(c byte) bool {
	if d.peek() != c {
		return false
	}
	d.at++
	return true
}

func (d *jsonReader) word(word string) bool {
	if !strings.HasPrefix(d.text[d.at:], word) {
		return false
	}
	d.at += len(word)
	return true
}

func (d *jsonReader) value(depth int) (Value, bool) {
	if depth >= maxValueDepth {
		d.tooDeep = true
		return nil, false
	}
	switch d.peek() {
	case '"':
		return d.string()
	case '[':
		return d.list(depth)
	case '{':
		return d.dict(depth)
	case 't':
		return true, d.word("true")
	case 'f':
		return false, d.word("false")
	case 'n':
		return nil, d.word("null")
	default:
		return d.number()
	}
}

func (d *jsonReader) push(v Value) {
	if d.values == nil {
		d.values = make([]Value, 0, 8)
	}
	d.values = append(d.values, v)
}

func (d *jsonReader) list(depth int) (Value, bool) {
	d.at++
	start := len(d.values)
	for !d.take(']') {
		if len(d.values) > start && !d.take(',') {
			return nil, false
		}
		item, ok := d.value(depth + 1)
		if !ok {
			return nil, false
		}
		d.push(item)
	}
	list := NewList(slices.Clone(d.values[start:])...)
	d.values = d.values[:start]
	return list, true
}

func (d *jsonReader) dict(depth int) (Value, bool) {
	d.at++
	if d.keys == nil {
		d.keys = make([]string, 0, 8)
	}
	firstKey, firstValue := len(d.keys), len(d.values)
	for !d.take('}') {
		if len(d.keys) > firstKey && !d.take(',') || d.peek() != '"' {
			return nil, false
		}
		key, ok := d.string()
		if !ok || !d.take(':') {
			return nil, false
		}
		item, ok := d.value(depth + 1)
		if !ok {
			return nil, false
		}
		d.keys = append(d.keys, key)
		d.push(item)
	}
	keys, values := d.keys[firstKey:], d.values[firstValue:]
	d.keys = d.keys[:firstKey]
	d.values = d.values[:firstValue]

	recent := &d.recent[depth%len(d.recent)]
	if like := *recent; like != nil && slices.Equal(like.keys, keys) {
		like.sharedKeys = true
		return &Dict{keys: like.keys, index: like.index, sharedKeys: true, values: slices.Clone(values)}, true
	}
	dict := &Dict{keys: make([]string, 0, len(keys)), values: make([]Value, 0, len(keys))}
	for i, key := range keys {
		dict.Set(key, values[i])
	}
	*recent = dict
	return dict, true
}

func (d *jsonReader) string() (string, bool) {
	start := d.at
	escaped := false
	bits := byte(0)
	for i := start + 1; i < len(d.text); i++ {
		switch c := d.text[i]; {
		case c == '"':
			d.at = i + 1
			if text := d.text[start+1 : i]; !escaped && (bits < utf8.RuneSelf || utf8.ValidString(text)) {
				return text, true
			}
			var text string
			if json.Unmarshal([]byte(d.text[start:d.at]), &text) != nil {
				d.at = start
				return "", false
			}
			return text, true
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			d.at = i
			return "", false
		default:
			bits |= c
		}
	}
	d.at = len(d.text)
	return "", false
}

func (d *jsonReader) digits() bool {
	start := d.at
	for d.at < len(d.text) && isDigit(d.text[d.at]) {
		d.at++
	}
	return d.at > start
}

func (d *jsonReader) number() (Value, bool) {
	start := d.at
	d.word("-")
	if !d.word("0") && !d.digits() {
		return nil, false
	}
	wholeEnd := d.at
	if d.word(".") && !d.digits() {
		return nil, false
	}
	if d.word("e") || d.word("E") {
		_ = d.word("+") || d.word("-")
		if !d.digits() {
			return nil, false
		}
	}
	text := d.text[start:d.at]
	if d.at == wholeEnd {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && text != "-0" {
			return n, true
		}
	} else if f, err := strconv.ParseFloat(text, 64); err == nil {
		var buffer [32]byte
		if string(appendFloat(buffer[:0], f)) == text {
			return f, true
		}
	}
	return Decimal(text), true
}

// isJSONNumber guards the places that write a caller's Decimal without quotes.
func isJSONNumber(text string) bool {
	d := jsonReader{text: text}
	_, ok := d.number()
	return ok && d.at == len(text)
}
