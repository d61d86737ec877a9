package template

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

var textMethods map[string]method

// format refers back to this table, so declaring its value would be an initialization cycle.
func init() {
	all := map[string]func(r *renderer, text string, a arguments) Value{
		"upper":        caseMethod(upper),
		"lower":        caseMethod(lower),
		"casefold":     caseMethod(func(text string) string { return cases.Fold().String(text) }),
		"capitalize":   caseMethod(capitalize),
		"title":        caseMethod(title),
		"swapcase":     caseMethod(swapCase),
		"strip":        stripMethod(strings.TrimFunc),
		"lstrip":       stripMethod(strings.TrimLeftFunc),
		"rstrip":       stripMethod(strings.TrimRightFunc),
		"removeprefix": removeMethod(strings.TrimPrefix),
		"removesuffix": removeMethod(strings.TrimSuffix),
		"startswith":   affixMethod(strings.HasPrefix),
		"endswith":     affixMethod(strings.HasSuffix),
		"find":         findMethod(strings.Index),
		"rfind":        findMethod(strings.LastIndex),
		"index":        findMethod(strings.Index),
		"rindex":       findMethod(strings.LastIndex),
		"ljust":        justifyMethod('<'),
		"rjust":        justifyMethod('>'),
		"center":       justifyMethod('^'),
		"split":        split,
		"rsplit":       split,
		"partition":    partition,
		"rpartition":   partition,
		"count":        countText,
		"replace":      replace,
		"zfill":        zfill,
		"isdigit":      everyCharacter(unicode.IsDigit),
		"isdecimal":    everyCharacter(unicode.IsDigit),
		"isnumeric":    everyCharacter(unicode.IsNumber),
		"isalpha":      everyCharacter(unicode.IsLetter),
		"isalnum":      everyCharacter(func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }),
		"isspace":      everyCharacter(isSpace),
		"islower":      caseMethod(isLower),
		"isupper":      caseMethod(isUpper),
		"istitle":      caseMethod(func(text string) bool { return text == title(text) && text != lower(text) }),
		"isascii":      caseMethod(isASCII),
		"isidentifier": caseMethod(func(text string) bool {
			return text != "" && !isDigit(text[0]) && strings.TrimFunc(text, isNamePart) == ""
		}),
		"splitlines": func(r *renderer, text string, a arguments) Value {
			return listOf(r.lines(text, Truthy(r.bind(a, 0, "keepends")[0])))
		},
		"join": func(r *renderer, text string, a arguments) Value {
			return r.join(r.items(r.bind(a, 1, "iterable")[0]), text, func(item Value) string { return r.text(item, "each item for join") })
		},
		"format": func(r *renderer, text string, a arguments) Value {
			return (&braceFormatter{renderer: r, args: a}).format(text, false)
		},
		"format_map": func(r *renderer, text string, a arguments) Value {
			fields := r.mapping(r.bind(a, 1, "mapping")[0], "the argument of format_map")
			return (&braceFormatter{renderer: r, args: arguments{named: fields}}).format(text, false)
		},
	}
	textMethods = make(map[string]method, len(all))
	for name, apply := range all {
		textMethods[name] = on(func(r *renderer, text string, a arguments) Value {
			r.tick(len(text) / 4)
			result := apply(r, text, a)
			if text, ok := result.(string); ok {
				r.charge(len(text))
			}
			return result
		})
	}
}

type textMethod = func(r *renderer, text string, a arguments) Value

func caseMethod[T any](convert func(string) T) textMethod {
	return func(r *renderer, text string, a arguments) Value {
		r.bind(a, 0)
		return convert(text)
	}
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf })
}

// upper and lower apply the mappings that change a text's length, such as ß to SS.
func upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

func lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToTitle(first)) + lower(text[size:])
}

func title(text string) string {
	inWord := false
	return strings.Map(func(c rune) rune {
		convert := unicode.ToTitle
		if inWord {
			convert = unicode.ToLower
		}
		inWord = unicode.IsUpper(c) || unicode.IsLower(c) || unicode.IsTitle(c)
		return convert(c)
	}, text)
}

func swapCase(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsUpper(c) {
			return unicode.ToLower(c)
		}
		return unicode.ToUpper(c)
	}, text)
}

func everyCharacter(passes func(rune) bool) textMethod {
	return caseMethod(func(text string) bool { return text != "" && strings.TrimLeftFunc(text, passes) == "" })
}

// stripped says which characters strip removes: those given, or else space.
func (r *renderer) stripped(characters Value) func(rune) bool {
	if characters == nil {
		return isSpace
	}
	set := r.text(characters, "the characters to strip")
	return func(c rune) bool {
		r.tick(1 + len(set)/bytesPerStep)
		return strings.ContainsRune(set, c)
	}
}

func stripMethod(trim func(string, func(rune) bool) string) textMethod {
	return func(r *renderer, text string, a arguments) Value {
		return trim(text, r.stripped(r.bind(a, 0, "chars")[0]))
	}
}

func removeMethod(trim func(text, end string) string) textMethod {
	return func(r *renderer, text string, a arguments) Value {
		return trim(text, r.text(r.bind(a, 1, "text")[0], "the argument of "+a.callee))
	}
}

// window reads the arguments sub, start and end. It returns the first, the part of
// text between the others, and how many characters come before that, or -1 if the
// window starts after its own end.
func (r *renderer) window(text string, a arguments) (sought Value, part string, skipped int) {
	p := r.bind(a, 1, "sub", "start", "end")
	if p[1] == nil && p[2] == nil {
		return p[0], text, 0
	}
	characters := r.characters(text)
	to := len(sliceOf(r, characters, nil, p[2], nil))
	from := r.integerOr(p[1], "start", 0)
	if from < 0 {
		from = max(from+len(characters), 0)
	}
	if from > to {
		return p[0], "", -1
	}
	return p[0], string(characters[from:to]), from
}

func affixMethod(has func(text, end string) bool) textMethod {
	return func(r *renderer, text string, a arguments) Value {
		sought, part, skipped := r.window(text, a)
		choices := []Value{sought}
		if list, ok := sought.(*List); ok {
			choices = r.items(list)
		}
		return skipped >= 0 && slices.ContainsFunc(choices, func(end Value) bool {
			return has(part, r.chargeText(r.text(end, "the argument of "+a.callee)))
		})
	}
}

func findMethod(index func(text, sought string) int) textMethod {
	return func(r *renderer, text string, a arguments) Value {
		sought, part, skipped := r.window(text, a)
		if i := index(part, r.text(sought, "the argument of "+a.callee)); i >= 0 && skipped >= 0 {
			return int64(skipped + utf8.RuneCountInString(part[:i]))
		}
		if strings.HasSuffix(a.callee, "index") {
			panic(failure("%s is not in %s", r.repr(sought), quote(text)))
		}
		return int64(-1)
	}
}

func countText(r *renderer, text string, a arguments) Value {
	sought, part, skipped := r.window(text, a)
	return int64(strings.Count(part, r.text(sought, "the argument of count")) * boolInt(skipped >= 0))
}

func replace(r *renderer, text string, a arguments) Value {
	p := r.bind(a, 2, "old", "new", "count")
	return r.replace(text, r.text(p[0], "the text to replace"), r.text(p[1], "the replacement"), p[2])
}

func (r *renderer) replace(text, old, with string, most Value) string {
	count := strings.Count(text, old)
	if limit := r.integerOr(most, "count", -1); limit >= 0 {
		count = min(count, limit)
	}
	r.tick(count + len(text)/bytesPerStep)
	r.charge(len(text) + count*(len(with)-len(old)))
	return strings.Replace(text, old, with, count)
}

func justifyMethod(align byte) textMethod {
	return func(r *renderer, text string, a arguments) Value {
		p := r.bind(a, 1, "width", "fillchar")
		return r.justify(text, align, r.integer(p[0], "width"), r.textOr(p[1], "fillchar", " "))
	}
}

func (r *renderer) justify(text string, align byte, width int, fill string) string {
	if utf8.RuneCountInString(fill) != 1 {
		panic(failure("fillchar must be one character, not %s", quote(fill)))
	}
	// Unlike a format, center puts the odd character on the left when the width is odd.
	if missing := width - utf8.RuneCountInString(text); align == '^' && missing > 0 && missing&width&1 == 1 {
		text = fill + text
	}
	return r.pad(formatSpec{fill: fill, align: align, width: width}, "", text)
}

func zfill(r *renderer, text string, a arguments) Value {
	sign := boolInt(strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+"))
	return r.pad(formatSpec{fill: "0", align: '=', width: r.integer(r.bind(a, 1, "width")[0], "width")}, text[:sign], text[sign:])
}

func (r *renderer) separator(v Value) string {
	separator := r.text(v, "the separator")
	if separator == "" {
		panic(failure("the separator cannot be empty"))
	}
	return separator
}

// cutter returns a function that takes one part off the start of text, or off its end.
func (r *renderer) cutter(separator Value, fromEnd bool) func(text string) (part, rest string, found bool) {
	index, indexSpace := strings.Index, strings.IndexFunc
	if fromEnd {
		index = strings.LastIndex
		indexSpace = strings.LastIndexFunc
	}
	find := func(text string) (at, size int) {
		at = indexSpace(text, isSpace)
		_, size = utf8.DecodeRuneInString(text[max(at, 0):])
		return at, size
	}
	if separator != nil {
		mark := r.separator(separator)
		find = func(text string) (int, int) { return index(text, mark), len(mark) }
	}
	return func(text string) (string, string, bool) {
		switch at, size := find(text); {
		case at < 0:
			return text, "", false
		case fromEnd:
			return text[at+size:], text[:at], true
		default:
			return text[:at], text[at+size:], true
		}
	}
}

func split(r *renderer, text string, a arguments) Value {
	p := r.bind(a, 0, "sep", "maxsplit")
	fromEnd, limit := a.callee == "rsplit", r.integerOr(p[1], "maxsplit", -1)
	cut, trim := r.cutter(p[0], fromEnd), strings.TrimLeftFunc
	if fromEnd {
		trim = strings.TrimRightFunc
	}
	var parts []Value
	for more := true; more; {
		if p[0] == nil {
			text = trim(text, isSpace)
			if text == "" {
				break
			}
		}
		part := text
		more = len(parts) != limit
		if more {
			part, text, more = cut(text)
		}
		parts = append(parts, part)
		checkSize(len(parts) * itemSize)
	}
	r.charge(len(parts) * itemSize)
	if fromEnd {
		slices.Reverse(parts)
	}
	return NewList(parts...)
}

func partition(r *renderer, text string, a arguments) Value {
	separator, fromEnd := r.separator(r.bind(a, 1, "sep")[0]), a.callee == "rpartition"
	part, rest, found := r.cutter(separator, fromEnd)(text)
	if !found {
		separator = ""
	}
	if fromEnd {
		return newTuple(rest, separator, part)
	}
	return newTuple(part, separator, rest)
}

// lines splits at each of the line ends that Python knows.
func (r *renderer) lines(text string, keepEnds bool) []string {
	var lines []string
	for text != "" {
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			end = len(text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		next := end + size + boolInt(strings.HasPrefix(text[end:], "\r\n"))
		if keepEnds {
			end = next
		}
		lines = append(lines, text[:end])
		text = text[next:]
		r.tick(1)
		checkSize(len(lines) * itemSize)
	}
	r.charge(len(lines) * itemSize)
	return lines
}
