// Package query substitutes a slice's elements into MDX and SQL, escaped to prevent injection.
package query

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A Param is a slice's element of one dimension.
type Param struct{ Dimension, Element string }

// Placeholder is how a query refers to it.
func (p Param) Placeholder() string { return "$" + lettersOf(p.Dimension) }

func lettersOf(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return c
		}
		return -1
	}, name)
}

// find returns the index of the param with that name. It prefers an exact match to one that ignores letter case
// and punctuation.
func find(params []Param, name string) int {
	if i := slices.IndexFunc(params, func(p Param) bool { return p.Dimension == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(params, func(p Param) bool { return strings.EqualFold(lettersOf(p.Dimension), lettersOf(name)) })
}

// A Text is a rendered query, with its values kept separate from the author's text.
type Text []template.Segment

// Render runs a template.
func Render(code tasks.Code, c *template.Context) (Text, error) {
	parsed, err := template.Parse(string(code))
	if err != nil {
		return nil, err
	}
	return parsed.Segments(c)
}

var placeholder = regexp.MustCompile(`\$(?:\$|\{([^{}]+)\}|([\pL_][\pL\d_]*))?`)

// Uses returns the indexes of the params that the author's text has placeholders for.
func (t Text) Uses(params []Param) (used []int) {
	for _, segment := range t {
		for _, match := range placeholder.FindAllStringSubmatch(segment.Text, -1) {
			if name := match[1] + match[2]; segment.Kind == template.Literal && name != "" && find(params, name) >= 0 {
				used = append(used, find(params, name))
			}
		}
	}
	return used
}

// Fill turns $Name and ${Name} in the author's text into values, and $$ into a dollar sign.
func (t Text) Fill(params []Param) (filled Text, _ error) {
	for _, segment := range t {
		if segment.Kind != template.Literal {
			filled = append(filled, segment)
			continue
		}
		text, from := segment.Text, 0
		piece := func(kind template.SegmentKind, at int, content string) template.Segment {
			own := template.Segment{Kind: kind, Text: content, Line: segment.Line + strings.Count(text[:at], "\n"), Column: segment.Column + at}
			if start := strings.LastIndexByte(text[:at], '\n'); start >= 0 {
				own.Column = at - start
			}
			if kind != template.Literal {
				own.Value = content
			}
			return own
		}
		for _, match := range placeholder.FindAllStringIndex(text, -1) {
			start, end := match[0], match[1]
			name := strings.Trim(text[start+1:end], "{}")
			filled = append(filled, piece(template.Literal, from, text[from:start]))
			switch i := find(params, name); {
			case name == "$":
				filled = append(filled, piece(template.Literal, start, "$"))
			case name == "" || i < 0:
				return nil, unknown(piece(template.Literal, start, text[start:end]), params)
			case endsInWord(text[:start]) || strings.HasPrefix(text[end:], "_"): // as in sales_$Year
				filled = append(filled, piece(template.Identifier, start, params[i].Element))
			default:
				filled = append(filled, piece(template.Data, start, params[i].Element))
			}
			from = end
		}
		filled = append(filled, piece(template.Literal, from, text[from:]))
	}
	return filled, nil
}

var wordEnd = regexp.MustCompile(`\w$`)

func endsInWord(text string) bool { return wordEnd.MatchString(text[max(len(text)-1, 0):]) }

func unknown(written template.Segment, params []Param) error {
	hint := "param_set_mdx_list gives none"
	if len(params) > 0 {
		var known []string
		for _, p := range params {
			known = append(known, p.Placeholder())
		}
		hint = "there are " + strings.Join(known, ", ")
	}
	return fmt.Errorf("line %d, column %d: %s is no placeholder; %s, and $$ is a dollar sign", written.Line, written.Column, written.Text, hint)
}
