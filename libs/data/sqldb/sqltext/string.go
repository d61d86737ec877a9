package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// String makes a string constant of any text that [CheckText] accepts.
func (s *Syntax) String(text string) string {
	switch {
	case s.postgres: // the E form reads the same under every setting of standard_conforming_strings
		return "E'" + escape(text, escapeString, "'") + "'"
	case s.Backslashes:
		text = escape(text, escapeString, "'")
	default:
		text = s.keepBreaks(escape(text, plainString, "'"))
	}
	return s.StringPrefix + "'" + text + "'"
}

func escape(text string, kind tokenKind, quote string) string {
	if kind == escapeString {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return strings.ReplaceAll(text, quote, quote+quote)
}

var continueBreaks = strings.NewReplacer("\\\r\n", "\\\\\r\n\r\n", "\\\n", "\\\\\n\n")

// keepBreaks protects a backslash before a line break, which the server would remove, by adding a line
// continuation after the backslash.
func (s *Syntax) keepBreaks(text string) string {
	if s.LineContinuation {
		return continueBreaks.Replace(text)
	}
	return text
}

// CheckText refuses text that no statement can carry.
func CheckText(text string) error {
	switch {
	case strings.Contains(text, hole):
		return errors.New("the value holds a NUL character")
	case !utf8.ValidString(text):
		return errors.New("the value is not valid UTF-8")
	}
	return nil
}

// textOf returns the text that a value adds between quotes. A list or mapping is JSON.
func textOf(segment template.Segment) (text string, err error) {
	switch v := segment.Value.(type) {
	case template.Table:
		text = v.Name
	case nil:
		text = segment.Text
		if segment.Kind == template.Data {
			err = errors.New("the value is none, which inside quotes would become the text None; for NULL, leave out the quotes")
		}
	case *template.List, *template.Dict:
		var document []byte
		document, err = template.ToJSON(v)
		text = string(document)
	default:
		text, err = template.Str(v)
	}
	return text, errors.Join(err, CheckText(text))
}

// formatString formats one of the author's strings that has values in it.
func (w *writer) formatString(i int) (string, error) {
	t := w.tokens[i]
	if err := w.checkPlace(i); err != nil {
		return "", err
	}
	if day, ok := w.quotedDay(i); ok {
		w.hasValues = true
		return w.String(day.text), nil
	}
	if w.assemblesSQL {
		return "", errors.New("this code runs SQL that it joins together, so a value cannot go inside its strings; " +
			"write the value without quotes, and pass it to EXECUTE with USING or format('%L')")
	}
	// Before PostgreSQL 15, 1e'…' is a number and an escape string.
	previous := w.at(i - 1)
	if w.postgres && t.gap == "" && previous.kind == word && !startsName(previous.text[0]) {
		return "", fmt.Errorf("put a space between %q and the quote", previous.text)
	}
	text := t.text
	if t.kind == dollarString {
		text, _ = dollarBody(t)
	}
	text, err := w.fill(t, text, func(before string, segment template.Segment) (string, error) {
		inserted, err := textOf(segment)
		if err != nil {
			return "", err
		}
		return escapeWithin(t, before, inserted)
	})
	text = w.keepBreaks(text) // last, since a continuation may span the author's text and a value
	switch {
	case t.kind == dollarString:
		text = w.separate(i, i, w.String(text)) // requoted, since the value may contain the dollar quote's tag
	case w.StringPrefix != "" && !(t.gap == "" && previous.is(w.StringPrefix)):
		text = w.separate(i, i, w.StringPrefix+text)
	}
	return text, err
}

var alphanumeric = regexp.MustCompile(`^[A-Za-z0-9]*$`)

// escapeWithin escapes text for one of the author's strings, in which it follows before.
func escapeWithin(t token, before, text string) (string, error) {
	switch backslashes := len(before) - len(strings.TrimRight(before, `\`)); {
	case t.kind == dollarString:
		return text, nil
	case t.kind == escapeString && backslashes%2 == 1:
		return "", errors.New(`a backslash stands just before a value; for a backslash write \\`)
	case t.kind == codedString && !alphanumeric.MatchString(text):
		return "", errors.New("a value inside B'…', X'…' or U& quotes may hold only ASCII letters and digits")
	}
	return escape(text, t.kind, t.text[len(t.text)-1:]), nil
}

// dollarBody returns what is between a dollar string's tags, and the length of a tag.
func dollarBody(t token) (body string, tagSize int) {
	tagSize = len(dollarTag.FindString(t.text))
	return t.text[tagSize : len(t.text)-tagSize], tagSize
}
