// Package page puts values into HTML so that each stays data.
//
// It finds where a value stands by tokenizing the author's text with a marker in its
// place. The author's text itself is kept byte for byte, comments included, since mail
// programs read those.
package page

import (
	"crypto/rand"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// A Part is the author's text, or a value.
type Part struct {
	Text    string
	IsValue bool
	// PercentEncoded tells that the value is already fit for a URL.
	PercentEncoded bool
}

// A Refusal is a value that cannot be kept as data where it stands.
type Refusal struct {
	// Part is the value's index.
	Part   int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// A joiner works out what to write for each value.
type joiner struct {
	parts []Part
	// marker, an index and a "z" stand for a value. They are letters and digits, so that the
	// tokenizer takes them for a name where a value could be one.
	marker  string
	escaped map[int]string
}

// Join returns the page, or a *Refusal.
func Join(parts []Part) (string, error) {
	j := joiner{parts: parts, marker: "zq" + strings.ToLower(rand.Text()[:12]), escaped: map[int]string{}}
	var marked strings.Builder
	for i, part := range parts {
		if part.IsValue {
			marked.WriteString(j.marker + strconv.Itoa(i) + "z")
		} else {
			marked.WriteString(part.Text)
		}
	}
	if err := j.placeValues(marked.String()); err != nil {
		return "", err
	}
	var page strings.Builder
	for i, part := range parts {
		text, placed := j.escaped[i]
		switch {
		case !part.IsValue:
			text = part.Text
		case !placed:
			return "", &Refusal{i, "in a tag, a value can only be an attribute's value (write &lt; for a < that starts no tag)"}
		}
		page.WriteString(text)
	}
	return page.String(), nil
}

func (j *joiner) placeValues(marked string) (err error) {
	tokens, element := html.NewTokenizer(strings.NewReader(marked)), ""
	for kind := tokens.Next(); kind != html.ErrorToken && err == nil; kind = tokens.Next() {
		token := tokens.Token()
		switch kind {
		case html.TextToken:
			err = j.place(token.Data, textOf(element))
		case html.CommentToken:
			// A bogus comment, such as <!x> or <?x>, could be made something else by its content.
			if strings.HasPrefix(string(tokens.Raw()), "<!--") {
				err = j.place(token.Data, inComment)
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			for i := 0; i < len(token.Attr) && err == nil; i++ {
				err = j.placeInAttribute(token.Attr[i])
			}
			element = token.Data
			continue
		}
		element = ""
	}
	return err
}

// place escapes the values in text, which is all of one kind of place.
func (j *joiner) place(text string, escape escaper) error {
	var before strings.Builder
	for {
		written, rest, found := strings.Cut(text, j.marker)
		if !found {
			return nil
		}
		var index string
		index, text, _ = strings.Cut(rest, "z")
		i, _ := strconv.Atoi(index)
		before.WriteString(written)
		escaped, reason := escape(j.parts[i], &before)
		if reason != "" {
			return &Refusal{i, reason}
		}
		j.escaped[i] = escaped
	}
}

func (j *joiner) placeInAttribute(attribute html.Attribute) error {
	if err := j.place(attribute.Val, valueOf(attribute.Key)); err != nil || !strings.HasPrefix(attribute.Val, j.marker) {
		return err
	}
	// Without quotes, a value that is empty would take the next attribute for its own.
	first, empty := -1, true
	for piece := range strings.SplitSeq(attribute.Val[len(j.marker):], j.marker) {
		index, after, _ := strings.Cut(piece, "z")
		i, _ := strconv.Atoi(index)
		empty = empty && after == "" && j.escaped[i] == ""
		if first < 0 {
			first = i
		}
	}
	if empty && !strings.ContainsAny(lastByte(j.parts[first-1].Text), `"'`) {
		j.escaped[first] = `""`
	}
	return nil
}

func lastByte(text string) string { return text[max(len(text)-1, 0):] }
