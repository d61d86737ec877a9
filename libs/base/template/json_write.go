package template

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type jsonStyle struct {
	comma, colon string
	// indent is used when multiline is set.
	indent                    string
	multiline                 bool
	sortKeys, ascii, htmlSafe bool
}

var (
	compactJSON = jsonStyle{comma: ",", colon: ":"}
	pythonJSON  = jsonStyle{comma: ", ", colon: ": ", ascii: true}
)

// ToJSON writes v compactly, with keys in order. Dates become ISO 8601 text, and so do
// durations. Bytes that are not UTF-8 become U+FFFD. It sets no limit on size.
func ToJSON(v Value) (document []byte, err error) {
	r := renderer{unlimited: true}
	defer r.catch(&err)
	return r.appendJSON(make([]byte, 0, 64), v, &compactJSON, 0), nil
}

// MarshalJSON lets a list be part of a document that encoding/json writes.
func (l *List) MarshalJSON() ([]byte, error) { return ToJSON(l) }

// MarshalJSON lets a mapping be part of a document that encoding/json writes.
func (d *Dict) MarshalJSON() ([]byte, error) { return ToJSON(d) }

func (r *renderer) dumps(v Value, style jsonStyle) string {
	return r.chargeText(string(r.appendJSON(nil, v, &style, 0)))
}

func (r *renderer) appendJSON(out []byte, v Value, style *jsonStyle, level int) []byte {
	r.chargeItem(out)
	switch v := r.resolve(v).(type) {
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, v)
	case int64:
		return strconv.AppendInt(out, v, 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			panic(failure("JSON has no number %s", appendFloat(nil, v)))
		}
		return appendFloat(out, v)
	case Decimal:
		if !isJSONNumber(string(v)) {
			panic(failure("JSON has no number %s", quote(string(v))))
		}
		return append(out, v...)
	case string:
		return style.appendString(out, v)
	case dateTime:
		return style.appendString(out, v.iso("T"))
	case duration:
		return style.appendString(out, v.iso())
	case Table:
		return r.appendJSONDict(out, v.dict(), style, level)
	case *Dict:
		return r.appendJSONDict(out, r.withTextKeys(v), style, level)
	case *List:
		r.descend()
		out = append(out, '[')
		for i, item := range v.items {
			out = r.appendJSON(style.beforeItem(out, i, level+1), item, style, level+1)
		}
		r.depth--
		return append(style.beforeEnd(out, len(v.items), level), ']')
	default:
		panic(failure("%s cannot be written as JSON", TypeName(v)))
	}
}

func (r *renderer) appendJSONDict(out []byte, d *Dict, style *jsonStyle, level int) []byte {
	keys := d.keys
	if style.sortKeys {
		keys = slices.Sorted(slices.Values(keys))
	}
	r.descend()
	out = append(out, '{')
	for i, key := range keys {
		item := d.values[i]
		if style.sortKeys {
			item = d.values[d.find(key)]
		}
		out = append(style.appendString(style.beforeItem(out, i, level+1), key), style.colon...)
		out = r.appendJSON(out, item, style, level+1)
	}
	r.depth--
	return append(style.beforeEnd(out, len(keys), level), '}')
}

func (s *jsonStyle) beforeItem(out []byte, index, level int) []byte {
	if index > 0 {
		out = append(out, s.comma...)
	}
	return s.beforeEnd(out, 1, level)
}

func (s *jsonStyle) beforeEnd(out []byte, items, level int) []byte {
	if !s.multiline || items == 0 {
		return out
	}
	checkSize(len(out) + len(s.indent)*level)
	return append(append(out, '\n'), strings.Repeat(s.indent, level)...)
}

func (s *jsonStyle) appendString(out []byte, text string) []byte {
	out = append(out, '"')
	start := 0
	for i := 0; i < len(text); {
		c, size := rune(text[i]), 1
		if c >= utf8.RuneSelf {
			c, size = utf8.DecodeRuneInString(text[i:])
		}
		isInvalid := c == utf8.RuneError && size == 1
		mustEscape := c < ' ' || c == '"' || c == '\\' || isInvalid
		styleEscapes := s.ascii && c > '~' || s.htmlSafe && strings.ContainsRune("<>&'", c)
		if mustEscape || styleEscapes {
			out = appendJSONEscape(append(out, text[start:i]...), c)
			start = i + size
		}
		i += size
	}
	return append(append(out, text[start:]...), '"')
}

func appendJSONEscape(out []byte, c rune) []byte {
	if i := strings.IndexRune("\"\\\n\r\t\b\f", c); i >= 0 {
		return append(out, '\\', `"\nrtbf`[i])
	}
	if high, low := utf16.EncodeRune(c); high != utf8.RuneError {
		return appendJSONEscape(appendJSONEscape(out, high), low)
	}
	return appendHex(append(out, `\u`...), c, 4)
}
