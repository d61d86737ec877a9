package template

import (
	"bytes"
	"maps"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// A filter is the implementation of a Jinja filter. Its input is not resolved, since some filters accept an
// undefined or keep a fragment's pieces.
type filter func(r *renderer, input Value, a arguments) Value

var filters map[string]filter

// Some filters look up others, so declaring the table's value would be an initialization cycle.
func init() {
	filters = map[string]filter{
		"default":    defaultFilter,
		"d":          defaultFilter,
		"raw":        segmentFilter(Literal),
		"identifier": segmentFilter(Identifier),
		"tojson":     toJSONFilter,
		"int":        intFilter,
		"float":      floatFilter,
		"round":      roundFilter,
		"abs":        simple(absFilter),
		"string": func(r *renderer, input Value, a arguments) Value {
			r.bind(a, 0)
			if isA[*fragment](input) || isA[markup](input) {
				return input
			}
			return r.str(input)
		},
		"attr": func(r *renderer, input Value, a arguments) Value {
			return r.attribute(r.resolve(input), r.text(r.bind(a, 1, "name")[0], "an attribute's name"), nil)
		},
	}
	for _, format := range stampFormats {
		filters[format] = simple(func(r *renderer, v Value) Value {
			if v == nil {
				return nil
			}
			return r.asDateTime(v, "the input of "+format).stamp(format)
		})
	}
	maps.Copy(filters, textFilters())
	maps.Copy(filters, listFilters())
}

// simple makes a filter that takes a resolved value and no arguments.
func simple(apply func(r *renderer, v Value) Value) filter {
	return func(r *renderer, input Value, a arguments) Value {
		r.bind(a, 0)
		return apply(r, r.resolve(input))
	}
}

func isDefined(v Value) bool { return !isA[*undefined](v) && !isA[omitted](v) }

func defaultFilter(r *renderer, input Value, a arguments) Value {
	p := a.match("", 0, "default_value", "boolean")
	if !isDefined(input) || Truthy(r.resolve(p[1])) && !Truthy(r.resolve(input)) {
		return p[0]
	}
	return input
}

// segmentFilter makes a filter that marks its input, as text, with that kind of segment.
func segmentFilter(kind SegmentKind) filter {
	return simple(func(r *renderer, v Value) Value {
		text := r.str(v)
		marked := piece{kind: kind, end: len(text), at: r.offset(r.at)}
		if kind == Identifier {
			if !isA[Table](v) && (!isA[string](v) || text == "") {
				panic(failure("an identifier must be a table, or text that is not empty, not %s", quote(r.repr(v))))
			}
			marked.value = v
		}
		switch {
		case !r.structured:
			return text
		case text == "":
			return &fragment{}
		}
		return r.finish(output{[]byte(text), []piece{marked}})
	})
}

// editPieces applies edit to text. Each piece of a fragment is edited alone, and stays the kind it was.
func (r *renderer) editPieces(input Value, edit func(part string, start int) string) Value {
	held, ok := input.(*fragment)
	if !ok {
		return r.chargeText(edit(r.str(input), 0))
	}
	var out output
	held.each(func(p piece, start int) {
		part := held.text[start:p.end]
		edited := []byte(edit(string(part), start))
		if !bytes.Equal(edited, part) && p.kind != Literal {
			p.value = string(edited)
		}
		out.text = append(out.text, edited...)
		if len(edited) > 0 || p.kind != Literal {
			out.mark(p.kind, p.at, p.value)
		}
		r.chargeItem(out.text)
	})
	return r.finish(out)
}

// indentedJSON applies the indent argument of Python's json.dumps.
func (r *renderer) indentedJSON(indent Value) jsonStyle {
	style := pythonJSON
	if indent != nil {
		style.multiline = true
		style.comma = ","
		style.indent = r.padding(indent)
	}
	return style
}

// padding takes text as it is, and a number for that many spaces.
func (r *renderer) padding(v Value) string {
	if text, ok := v.(string); ok {
		return text
	}
	return r.repeat(" ", r.integer(v, "an indent"))
}

func toJSONFilter(r *renderer, input Value, a arguments) Value {
	style := r.indentedJSON(r.bind(a, 0, "indent")[0])
	style.sortKeys = true
	style.htmlSafe = true
	return markup(r.dumps(input, style))
}

var floatText = regexp.MustCompile(`(?i)^[-+]?((\d+(_\d+)*)?\.?\d+(_\d+)*\.?(e[-+]?\d+)?|inf|infinity|nan)$`)

// parseFloat reads what Python's float does.
func (r *renderer) parseFloat(text string) (float64, bool) {
	r.tick(len(text))
	text = strings.TrimFunc(text, isSpace)
	if len(text) > maxDigits || !floatText.MatchString(text) {
		return 0, false
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return f, err == nil || math.IsInf(f, 0)
}

func parseInt(text string, base int) (Value, bool) {
	digits := strings.TrimLeft(text, "+-")
	sign := text[:len(text)-len(digits)]
	if prefix := map[int]string{2: "0b", 8: "0o", 16: "0x"}[base]; prefix != "" {
		digits = strings.TrimPrefix(strings.ToLower(digits), prefix)
	}
	if len(digits) > maxDigits || strings.Contains("_"+digits+"_", "__") {
		return nil, false
	}
	n, ok := new(big.Int).SetString(sign+strings.ReplaceAll(digits, "_", ""), base)
	if !ok {
		return nil, false
	}
	return fromBig(n), true
}

func intFilter(r *renderer, input Value, a arguments) Value {
	p := a.match(int64(0), 0, "default", "base")
	v := r.resolve(input)
	if text, ok := v.(string); ok {
		base := r.integer(p[1], "base")
		if base == 0 && len(a.positional) < 2 && a.named.match("base") < 0 {
			base = 10
		}
		if base < 0 || base == 1 || base > 36 {
			panic(failure("base must be 0, or from 2 to 36"))
		}
		r.tick(len(text))
		if n, ok := parseInt(strings.TrimFunc(text, isSpace), base); ok {
			return n
		}
		if f, ok := r.parseFloat(text); ok && isFinite(f) {
			v = f
		}
	}
	if isA[int64](v) {
		return v
	}
	if n, ok := asNumber(v); ok {
		r.tick(exactSteps)
		return truncate(n)
	}
	return p[0]
}

func floatFilter(r *renderer, input Value, a arguments) Value {
	fallback := a.match(0.0, 0, "default")[0]
	v := r.resolve(input)
	if n, ok := asNumber(v); ok {
		return toFloat(n)
	}
	if text, ok := v.(string); ok {
		if f, ok := r.parseFloat(text); ok {
			return f
		}
	}
	return fallback
}

func roundFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "precision", "method")
	n := r.number(input, "the input of round")
	places := r.integerOr(p[0], "precision", 0)
	r.tick(exactSteps)
	switch how := r.textOr(p[1], "method", "common"); how {
	case "common":
		return round(n, places)
	case "floor", "ceil":
		scale := r.arithmetic("**", int64(10), int64(places))
		scaled := r.arithmetic("*", n, scale)
		whole := truncate(scaled)
		if order, _ := compareNumbers(whole, scaled); order < 0 && how == "ceil" || order > 0 && how == "floor" {
			whole = r.arithmetic("-", whole, int64(order))
		}
		return r.arithmetic("/", whole, scale)
	default:
		panic(failure("round's method must be common, floor or ceil, not %s", quote(how)))
	}
}

func absFilter(r *renderer, v Value) Value {
	if d, ok := v.(duration); ok {
		return duration{micros: max(d.micros, -d.micros)}
	}
	n := r.number(v, "the input of abs")
	if f, ok := n.(float64); ok {
		return math.Abs(f)
	}
	if r.holds("<", n, int64(0)) {
		return r.negate(n)
	}
	return n
}
