package template

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// percentFormat is Python's text % values.
func (r *renderer) percentFormat(format string, values Value) string {
	queue := []Value{values}
	if list, ok := values.(*List); ok && list.isTuple() {
		queue = list.items
	}
	next := func() Value {
		if len(queue) == 0 {
			panic(failure("there are too few values for the format %s", quote(format)))
		}
		v := queue[0]
		queue = queue[1:]
		return r.resolve(v)
	}
	var out []byte
	for rest := format; ; {
		before, after, found := strings.Cut(rest, "%")
		out = append(out, before...)
		if !found {
			break
		}
		if strings.HasPrefix(after, "%") {
			out = append(out, '%')
			rest = after[1:]
			continue
		}
		if keyed, ok := strings.CutPrefix(after, "("); ok {
			var key string
			key, after, _ = strings.Cut(keyed, ")")
			v, ok := r.mapping(values, "the values for %(name)s").Get(key)
			if !ok {
				panic(failure("there is no value for %%(%s)", key))
			}
			queue = []Value{v}
		}
		var spec formatSpec
		spec, rest = r.percentSpec(after, next)
		out = append(out, r.percentValue(spec, next())...)
		r.chargeItem(out)
	}
	list, isList := values.(*List)
	if len(queue) > 0 && !isA[*Dict](values) && (!isList || list.isTuple()) {
		panic(failure("there are too many values for the format %s", quote(format)))
	}
	return r.chargeText(string(out))
}

func (r *renderer) percentSpec(text string, next func() Value) (spec formatSpec, rest string) {
	rest = strings.TrimLeft(text, "-+ #0")
	flags := text[:len(text)-len(rest)]
	size := func() int {
		if after, ok := strings.CutPrefix(rest, "*"); ok {
			rest = after
			return r.integer(next(), "a format's width")
		}
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		rest = rest[len(digits):]
		return formatSize(digits)
	}
	spec = formatSpec{fill: " ", align: '>', width: size(), precision: -1, alternate: strings.Contains(flags, "#")}
	if after, ok := strings.CutPrefix(rest, "."); ok {
		rest = after
		spec.precision = max(size(), 0)
	}
	rest = strings.TrimLeft(rest, "hlL")
	if rest == "" {
		panic(failure("a format ends in the middle of %s; write %%%% for a percent sign", quote("%"+text)))
	}
	spec.verb = rest[0]
	if strings.Contains(flags, "-") || spec.width < 0 {
		spec.align = '<'
		spec.width = max(spec.width, -spec.width)
	} else if strings.Contains(flags, "0") && strings.IndexByte("srac", spec.verb) < 0 {
		spec.fill = "0"
		spec.align = '='
	}
	if strings.Contains(flags, "+") {
		spec.sign = "+"
	} else if strings.Contains(flags, " ") {
		spec.sign = " "
	}
	return spec, rest[1:]
}

func (r *renderer) percentValue(spec formatSpec, v Value) string {
	what := "the value for %" + string(spec.verb)
	switch spec.verb {
	case 's':
		return r.formatText(spec, r.str(v))
	case 'r':
		return r.formatText(spec, r.repr(v))
	case 'c':
		if text, ok := v.(string); ok && utf8.RuneCountInString(text) == 1 {
			return r.pad(spec, "", text)
		}
		return r.formatWhole(spec, int64(r.integer(v, what)))
	case 'd', 'i', 'u':
		spec.verb = 'd'
		return r.formatWhole(spec, truncate(r.number(v, what)))
	case 'x', 'X', 'o':
		if n := r.number(v, what); isWhole(n) {
			return r.formatWhole(spec, n)
		}
		panic(mismatch(what, "a whole number", v))
	case 'e', 'E', 'f', 'F', 'g', 'G':
		return r.formatFraction(spec, r.number(v, what))
	default:
		panic(failure("%s is not a supported format; write %%%% for a percent sign", quote("%"+string(spec.verb))))
	}
}

// A braceFormatter is one call of Python's str.format.
type braceFormatter struct {
	*renderer
	args arguments
	// next is the argument for the next {}, and numbered is set once a field has given its own.
	next     int
	numbered bool
}

func (f *braceFormatter) format(format string, nested bool) string {
	var out []byte
	for {
		i := strings.IndexAny(format, "{}")
		if i < 0 {
			return f.chargeText(string(append(out, format...)))
		}
		out = append(out, format[:i]...)
		format = format[i:]
		if len(format) > 1 && format[1] == format[0] {
			out = append(out, format[0])
			format = format[2:]
			continue
		}
		end := closingBrace(format)
		if end < 0 || nested && strings.Contains(format[1:end], "{") {
			panic(failure("a format has an unmatched brace at %s; double it to keep it", quote(format)))
		}
		out = append(out, f.field(format[1:end])...)
		format = format[end+1:]
		f.chargeItem(out)
	}
}

func closingBrace(text string) int {
	for i, depth := 0, 0; i < len(text) && text[0] == '{'; i++ {
		depth += boolInt(text[i] == '{') - boolInt(text[i] == '}')
		if depth == 0 {
			return i
		}
	}
	return -1
}

func (f *braceFormatter) field(field string) string {
	name, spec, _ := strings.Cut(field, ":")
	name, conversion, converts := strings.Cut(name, "!")
	v := f.lookup(name)
	switch {
	case !converts:
	case conversion == "s":
		v = f.str(v)
	case conversion == "r":
		v = f.repr(v)
	default:
		panic(failure("%s is not a supported conversion in a format", quote("!"+conversion)))
	}
	return f.formatValue(v, f.format(spec, true))
}

func (f *braceFormatter) lookup(path string) Value {
	cut := func() string {
		end := strings.IndexAny(path+".", ".[")
		name := path[:end]
		path = path[end:]
		return name
	}
	v := f.resolve(f.argument(cut()))
	for path != "" {
		var key Value
		if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
			key, path, _ = strings.Cut(inner, "]")
			if index, err := strconv.ParseUint(key.(string), 10, 63); err == nil {
				key = int64(index)
			}
		} else {
			path = path[1:]
			key = cut()
		}
		f.tick(len(path) / bytesPerStep)
		v = f.resolve(f.item(v, key, nil))
	}
	return v
}

func (f *braceFormatter) argument(name string) Value {
	index, err := strconv.Atoi(name)
	switch {
	case name == "":
		index = f.next
		f.next++
	case err == nil && isDigit(name[0]):
		f.numbered = true
	default:
		if v, ok := f.args.named.Get(name); ok {
			return v
		}
		panic(failure("there is no value for the field %s of a format", quote(name)))
	}
	if f.numbered && f.next > 0 {
		panic(failure("a format cannot have both {} and numbered fields"))
	}
	if index >= len(f.args.positional) {
		panic(failure("a format needs %d values, and has %d", index+1, len(f.args.positional)))
	}
	return f.args.positional[index]
}
