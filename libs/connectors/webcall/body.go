package webcall

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"mime"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

const formType = "application/x-www-form-urlencoded"

// setBody takes whichever of a call's bodies it has.
func (r *Request) setBody(call Call, names *template.Context) (err error) {
	switch {
	case call.JSON != nil:
		r.Body, err = template.ToJSON(call.JSON)
		if err != nil {
			return fmt.Errorf("json: %w", err)
		}
	case call.Form != nil:
		pairs, err := r.encodePairs(call.Form)
		if err != nil {
			return fmt.Errorf("form: %w", err)
		}
		r.Body = []byte(strings.Join(pairs, "&"))
		r.contentType = formType
	case call.Body != "":
		r.contentType = cmp.Or(r.header.Get("Content-Type"), "text/plain; charset=utf-8")
		r.Body, err = renderBody(call.Body, r.contentType, names)
		if err != nil {
			return fmt.Errorf("body: %w", err)
		}
	}
	return nil
}

// setQuery adds to the address's query, in which it replaces the same keys.
func (r *Request) setQuery(query *template.Dict) error {
	if query == nil {
		return nil
	}
	added, err := r.encodePairs(query)
	if err != nil {
		return fmt.Errorf("query: %w", err)
	}
	kept := slices.DeleteFunc(strings.Split(r.address.RawQuery, "&"), func(pair string) bool {
		value, _ := query.Get(keyOfPair(pair))
		return pair == "" || value != nil
	})
	r.address.RawQuery = strings.Join(append(kept, added...), "&")
	return nil
}

func keyOfPair(pair string) string {
	key, _, _ := strings.Cut(pair, "=")
	key, _ = url.QueryUnescape(key) // one that is not well formed matches no other
	return key
}

// encodePairs leaves out a key whose value is none, and repeats one whose value is a list.
func (r *Request) encodePairs(values *template.Dict) (pairs []string, _ error) {
	for _, key := range values.Keys() {
		value, _ := values.Get(key)
		for _, item := range tasks.Items(value) {
			text, err := textOf(item)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			if secret.IsTokenName(key) && text != "" {
				r.log.Conceal(text, escape(text))
			}
			pairs = append(pairs, escape(key)+"="+escape(text))
		}
	}
	return pairs, nil
}

func textOf(value template.Value) (string, error) {
	switch value := value.(type) {
	case bool:
		return strconv.FormatBool(value), nil
	case nil, *template.List, *template.Dict:
		return "", errors.New("expected text, a number or a list of those; to send JSON as text, add | tojson")
	default:
		return template.Str(value)
	}
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// renderBody escapes each value as the content type needs. A value that is the whole body is sent as it is.
func renderBody(source tasks.Code, contentType string, names *template.Context) ([]byte, error) {
	parsed, err := template.Parse(string(source))
	if err != nil {
		return nil, err
	}
	segments, err := parsed.Segments(names)
	if err != nil {
		return nil, err
	}
	written := slices.DeleteFunc(slices.Clone(segments), func(s template.Segment) bool { return s.Kind == template.Literal && strings.TrimSpace(s.Text) == "" })
	mediaType, _, _ := mime.ParseMediaType(contentType)
	body := []byte{}
	for _, segment := range segments {
		text := segment.Text
		switch {
		case segment.Kind == template.Literal || len(written) == 1:
		case mediaType == formType && !segment.PercentEncoded():
			text = escape(text)
		case strings.HasSuffix(mediaType, "xml"), mediaType == "text/html":
			text = html.EscapeString(text)
		case strings.HasSuffix(mediaType, "json"):
			text = asJSON(text, endsInString(body))
		}
		body = append(body, text...)
	}
	return body, nil
}

// asJSON makes text a part of a string, or else one whole value.
func asJSON(text string, inString bool) string {
	quoted, _ := json.Marshal(text) // any string can be
	switch {
	case inString:
		return string(quoted[1 : len(quoted)-1])
	case json.Valid([]byte(text)):
		return text
	default:
		return cmp.Or(map[string]string{"True": "true", "False": "false", "None": "null"}[text], string(quoted))
	}
}

func endsInString(document []byte) (inString bool) {
	for i := 0; i < len(document); i++ {
		switch document[i] {
		case '\\':
			i++
		case '"':
			inString = !inString
		}
	}
	return inString
}
