package template

import (
	"fmt"
	"html"
	"math"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

func textFilters() map[string]filter {
	return map[string]filter{
		"upper":          piecewise(upper),
		"lower":          piecewise(lower),
		"capitalize":     ofText(capitalize),
		"title":          ofText(titleFilter),
		"striptags":      ofText(stripTags),
		"trim":           trimFilter,
		"indent":         indentFilter,
		"truncate":       truncateFilter,
		"wordwrap":       wordwrapFilter,
		"format":         formatFilter,
		"escape":         escapeFilter,
		"e":              escapeFilter,
		"forceescape":    simple(func(r *renderer, v Value) Value { return r.escapeHTML(v) }),
		"safe":           safeFilter,
		"urlencode":      simple(func(r *renderer, v Value) Value { return r.markEncoded(urlencodeFilter(r, v)) }),
		"filesizeformat": fileSizeFilter,
		"wordcount": simple(func(r *renderer, v Value) Value {
			words := int64(0)
			for range strings.FieldsFuncSeq(r.chargeText(r.str(v)), func(c rune) bool { return !isNamePart(c) }) {
				words++
			}
			return words
		}),
		"replace": func(r *renderer, input Value, a arguments) Value {
			p := r.bind(a, 2, "old", "new", "count")
			return r.replace(r.str(input), r.str(p[0]), r.str(p[1]), p[2])
		},
		"center": func(r *renderer, input Value, a arguments) Value {
			return r.justify(r.str(input), '^', r.integerOr(r.bind(a, 0, "width")[0], "width", 80), " ")
		},
	}
}

func ofText(convert func(string) string) filter {
	return simple(func(r *renderer, v Value) Value { return r.chargeText(convert(r.chargeText(r.str(v)))) })
}

func piecewise(convert func(string) string) filter {
	return func(r *renderer, input Value, a arguments) Value {
		r.bind(a, 0)
		return r.editPieces(input, func(part string, _ int) string { return convert(part) })
	}
}

// titleFilter differs from the method: a word starts only after a space, a dash or a bracket.
func titleFilter(text string) string {
	var out strings.Builder
	for text != "" {
		end := strings.IndexFunc(text, func(c rune) bool { return isSpace(c) || strings.ContainsRune("-({[<", c) })
		if end < 0 {
			end = len(text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		out.WriteString(capitalize(text[:end+size]))
		text = text[end+size:]
	}
	return out.String()
}

func stripTags(text string) string {
	for _, marks := range [][2]string{{"<!--", "-->"}, {"<", ">"}} {
		var kept strings.Builder
		for {
			before, inside, _ := strings.Cut(text, marks[0])
			_, after, closed := strings.Cut(inside, marks[1])
			if !closed {
				break
			}
			kept.WriteString(before)
			text = after
		}
		text = kept.String() + text
	}
	return html.UnescapeString(strings.Join(strings.FieldsFunc(text, isSpace), " "))
}

func trimFilter(r *renderer, input Value, a arguments) Value {
	strips := r.stripped(r.bind(a, 0, "chars")[0])
	text := r.chargeText(r.str(input))
	from := len(text) - len(strings.TrimLeftFunc(text, strips))
	to := len(strings.TrimRightFunc(text, strips))
	return r.editPieces(input, func(part string, start int) string {
		first := min(max(from-start, 0), len(part))
		return part[first:min(max(to-start, first), len(part))]
	})
}

func indentFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "width", "first", "blank")
	padding, text := "    ", r.str(input)
	if p[0] != nil {
		padding = r.padding(p[0])
	}
	if strings.Trim(padding, " \t") != "" {
		input = text // such padding may come from a value, so it cannot join the author's text
	}
	r.charge(len(text) + (strings.Count(text, "\n")+1)*len(padding))
	indented := r.editPieces(input, func(part string, start int) string {
		var out strings.Builder
		for line := range strings.Lines(part) {
			start += len(line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString(line)
				continue
			}
			out.WriteString(strings.TrimSuffix(line[:len(line)-1], "\r") + "\n")
			if Truthy(p[2]) || start < len(text) && text[start] != '\n' && text[start] != '\r' {
				out.WriteString(padding)
			}
		}
		return out.String()
	})
	if !Truthy(p[1]) {
		return indented
	}
	if !isA[*fragment](indented) {
		return r.operate("+", padding, indented)
	}
	var out output
	r.writeLiteral(&out, padding, r.at)
	r.write(&out, indented, r.at)
	return r.finish(out)
}

func truncateFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "length", "killwords", "end", "leeway")
	text := r.text(input, "the input of truncate")
	end := r.textOr(p[2], "end", "...")
	most := r.integerOr(p[0], "length", 255)
	leeway := r.integerOr(p[3], "leeway", 5)
	characters := r.characters(text)
	keep := most - utf8.RuneCountInString(end)
	switch {
	case keep < 0 || leeway < 0:
		panic(failure("truncate needs a length with room for %s, and a leeway of 0 or more", quote(end)))
	case len(characters) <= most+leeway:
		return text
	}
	text = string(characters[:keep])
	if space := strings.LastIndexByte(text, ' '); space >= 0 && !Truthy(p[1]) {
		text = text[:space]
	}
	return r.operate("+", text, end)
}

var (
	wrapChunks           = regexp.MustCompile(`[ \t]+|[^ \t]+`)
	hyphenatedWrapChunks = regexp.MustCompile(`[ \t]+|[^ \t]*?\pL\pL-\b|[^ \t]+`)
)

func wordwrapFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "width", "break_long_words", "wrapstring", "break_on_hyphens")
	width, pattern := r.partCount(int64(r.integerOr(p[0], "width", 79)), "width"), wrapChunks
	if p[3] == nil || Truthy(p[3]) {
		pattern = hyphenatedWrapChunks
	}
	var lines []Value
	for _, paragraph := range r.lines(r.text(input, "the input of wordwrap"), false) {
		var chunks [][]rune
		for paragraph != "" {
			chunk := pattern.FindString(paragraph)
			r.charge(len(chunk) * itemSize)
			chunks = append(chunks, []rune(chunk))
			paragraph = paragraph[len(chunk):]
		}
		lines = append(lines, wrap(chunks, width, p[1] == nil || Truthy(p[1]))...)
	}
	return r.join(lines, r.textOr(p[2], "wrapstring", "\n"), r.str)
}

// wrap fills lines with chunks, each a word or the space between two, and returns at least one line.
func wrap(chunks [][]rune, width int, breakLongWords bool) []Value {
	var lines []Value
	for len(chunks) > 0 {
		if len(lines) > 0 && isSpace(chunks[0][0]) {
			chunks = chunks[1:]
		}
		var line []rune
		for len(chunks) > 0 && (len(line)+len(chunks[0]) <= width || len(line) == 0 && !breakLongWords) {
			line = append(line, chunks[0]...)
			chunks = chunks[1:]
		}
		if len(chunks) > 0 && len(chunks[0]) > width && breakLongWords {
			room := width - len(line)
			line = append(line, chunks[0][:room]...)
			chunks[0] = chunks[0][room:]
		}
		if text := strings.TrimRight(string(line), " \t"); text != "" {
			lines = append(lines, text)
		}
	}
	if lines == nil {
		return []Value{""}
	}
	return lines
}

func formatFilter(r *renderer, input Value, a arguments) Value {
	if a.named.Len() == 0 {
		return r.percentFormat(r.str(input), newTuple(a.positional...))
	}
	if len(a.positional) > 0 {
		panic(failure("format takes values by position or by name, not both"))
	}
	return r.percentFormat(r.str(input), a.named)
}

var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "'", "&#39;", `"`, "&#34;")

func (r *renderer) escapeHTML(v Value) markup {
	return markup(r.chargeText(htmlEscaper.Replace(r.str(v))))
}

func escapeFilter(r *renderer, input Value, a arguments) Value {
	r.bind(a, 0)
	if isA[markup](input) {
		return input
	}
	return r.escapeHTML(input)
}

var queryToPath = strings.NewReplacer("+", "%20", "%2F", "/")

func urlencodeFilter(r *renderer, v Value) Value {
	if d, ok := v.(*Dict); ok {
		v = NewList(r.pairs(d)...)
	}
	pairs, ok := v.(*List)
	if !ok {
		return r.chargeText(queryToPath.Replace(url.QueryEscape(r.str(v))))
	}
	return r.join(pairs.items, "&", func(pair Value) string {
		items := r.items(pair)
		if len(items) != 2 {
			panic(failure("urlencode needs text, a mapping, or pairs of a key and a value"))
		}
		return url.QueryEscape(r.str(items[0])) + "=" + url.QueryEscape(r.str(items[1]))
	})
}

func fileSizeFilter(r *renderer, input Value, a arguments) Value {
	base, units := 1000.0, []string{"kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"}
	if Truthy(r.bind(a, 0, "binary")[0]) {
		base = 1024
		units = []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB"}
	}
	size, ok := floatFilter(r, input, arguments{positional: []Value{nil}}).(float64)
	switch {
	case !ok:
		panic(mismatch("the input of filesizeformat", "a number", r.resolve(input)))
	case size == 1:
		return "1 Byte"
	case size < base:
		return r.str(truncate(size)) + " Bytes"
	}
	power := 1
	for power < len(units) && size >= math.Pow(base, float64(power+1)) {
		power++
	}
	return fmt.Sprintf("%.1f %s", size/math.Pow(base, float64(power)), units[power-1])
}
