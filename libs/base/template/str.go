package template

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Str writes v as Python's str would: True, None, 25.0, ['a', 'b'].
func Str(v Value) (text string, err error) {
	if text, ok := v.(string); ok {
		return text, nil
	}
	r := renderer{unlimited: true}
	defer r.catch(&err)
	return r.str(v), nil
}

func (r *renderer) str(v Value) string {
	v = r.resolve(v)
	if text, ok := v.(string); ok {
		return text
	}
	return r.chargeText(string(r.appendStr(nil, v)))
}

func (r *renderer) repr(v Value) string { return r.chargeText(string(r.appendRepr(nil, v))) }

func (r *renderer) appendStr(out []byte, v Value) []byte {
	switch v := r.resolve(v).(type) {
	case string:
		return append(out, v...)
	case Table:
		return append(out, v.Name...)
	case dateTime:
		return append(out, v.iso(" ")...)
	case duration:
		return append(out, v.String()...)
	case zone:
		return append(out, v.String()...)
	default:
		return r.appendRepr(out, v)
	}
}

func (r *renderer) appendRepr(out []byte, v Value) []byte {
	r.chargeItem(out)
	switch v := r.resolve(v).(type) {
	case nil:
		return append(out, "None"...)
	case bool:
		if v {
			return append(out, "True"...)
		}
		return append(out, "False"...)
	case int64:
		return strconv.AppendInt(out, v, 10)
	case float64:
		return appendFloat(out, v)
	case Decimal:
		return append(out, v...)
	case string:
		return appendRepr(out, v)
	case *List:
		return r.appendList(out, v)
	case *Dict:
		return r.appendDict(out, v)
	case Table:
		return r.appendDict(out, v.dict())
	case dateTime:
		return append(out, v.repr()...)
	case duration:
		return append(out, v.repr()...)
	case *object:
		if v.text != "" {
			return append(out, v.text...)
		}
		if v.call != nil {
			panic(failure("%s is a function; call it, as in %[1]s()", v.name))
		}
		panic(failure("%s cannot be printed; use one of its attributes", v.name))
	default:
		panic(failure("%s cannot be printed", TypeName(v)))
	}
}

func (r *renderer) appendList(out []byte, l *List) []byte {
	open, end := "[", "]"
	if l.shape != nil {
		if l.shape.text != "" {
			return append(out, l.shape.text...)
		}
		open = l.shape.open
		end = l.shape.end
	}
	r.descend()
	out = append(out, open...)
	for i, item := range l.items {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = r.appendRepr(out, item)
	}
	r.depth--
	if l.isTuple() && len(l.items) == 1 {
		out = append(out, ',')
	}
	return append(out, end...)
}

func (r *renderer) appendDict(out []byte, d *Dict) []byte {
	r.descend()
	out = append(out, '{')
	for i, item := range d.values {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = r.appendRepr(append(r.appendRepr(out, d.keyAt(i)), ": "...), item)
	}
	r.depth--
	return append(out, '}')
}

// appendRepr writes text as a Python literal.
func appendRepr(out []byte, text string) []byte {
	mark := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		mark = '"'
	}
	out = append(out, byte(mark))
	for _, c := range text {
		switch {
		case c == mark || c == '\\':
			out = append(out, '\\', byte(c))
		case c == '\n' || c == '\r' || c == '\t':
			out = append(out, '\\', "nrt"[strings.IndexRune("\n\r\t", c)])
		case unicode.IsPrint(c):
			out = append(out, string(c)...)
		case c <= 0xff:
			out = appendHex(append(out, `\x`...), c, 2)
		case c <= 0xffff:
			out = appendHex(append(out, `\u`...), c, 4)
		default:
			out = appendHex(append(out, `\U`...), c, 8)
		}
	}
	return append(out, byte(mark))
}

func appendHex(out []byte, c rune, digits int) []byte {
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		out = append(out, "0123456789abcdef"[c>>shift&15])
	}
	return out
}

// appendFloat writes the shortest text that reads back as f, in Python's layout.
func appendFloat(out []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(out, "nan"...)
	case math.IsInf(f, 1):
		return append(out, "inf"...)
	case math.IsInf(f, -1):
		return append(out, "-inf"...)
	case size >= 1e16 || size < 1e-4 && f != 0:
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	}
	start := len(out)
	out = strconv.AppendFloat(out, f, 'f', -1, 64)
	if bytes.IndexByte(out[start:], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}
