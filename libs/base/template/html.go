package template

import (
	"errors"
	"html"

	"github.com/sluice-workflows/sluice/libs/base/template/internal/page"
)

// HTML renders a page in which each value is escaped for its context: text, an attribute or a URL. Only `| raw`
// and `| safe` insert a value unescaped. Where no escaping can keep a value from being markup or code, it returns
// an error.
func (t *Template) HTML(c *Context) (string, error) {
	segments, err := t.segments(c, func(r *renderer) { r.forHTML = true })
	if err != nil {
		return "", err
	}
	parts := make([]page.Part, len(segments))
	for i, s := range segments {
		parts[i] = page.Part{Text: s.Text, IsValue: s.Kind != Literal, PercentEncoded: s.PercentEncoded()}
	}
	text, err := page.Join(parts)
	if refusal, ok := errors.AsType[*page.Refusal](err); ok {
		return "", segments[refusal.Part].refuse(refusal.Reason + "; if the value is trusted, add | raw")
	}
	if len(text) > maxSize {
		return "", segments[0].refuse(tooLarge().Message)
	}
	return text, err
}

// safeFilter turns off escaping for its input, in HTML only. The output of a macro or a block is already markup,
// and the values in it are still escaped.
func safeFilter(r *renderer, input Value, a arguments) Value {
	r.bind(a, 0)
	switch {
	case !r.forHTML:
		return markup(r.str(r.resolve(input)))
	case isA[*fragment](input), isA[markup](input):
		return input
	default:
		return segmentFilter(Literal)(r, input, a)
	}
}

// unescaped undoes `| escape` in HTML, where the value is escaped again for where it stands.
func (r *renderer) unescaped(v Value) Value {
	if escaped, ok := v.(markup); ok && r.forHTML {
		return html.UnescapeString(string(escaped))
	}
	return v
}

// percentEncoded is the value of a piece of HTML, or of an address, that `| urlencode` made.
type percentEncoded struct{}

// markEncoded keeps text from being percent-encoded a second time in a link.
func (r *renderer) markEncoded(encoded Value) Value {
	text := r.str(encoded)
	if !r.forHTML && !r.forURL || text == "" {
		return encoded
	}
	return r.finish(output{[]byte(text), []piece{{kind: Data, end: len(text), at: r.offset(r.at), value: percentEncoded{}}}})
}
