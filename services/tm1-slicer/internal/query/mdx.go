package query

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
)

// A scanner tracks whether a position in MDX is inside a name, a string or a comment.
type scanner struct {
	// closer ends the name, string or comment that is open.
	closer string
	// named tells that a string has an open bracket, as in STRTOMEMBER('[Period].[
	named bool
	depth int
}

var closers = map[string]string{"[": "]", "'": "'", `"`: `"`, "--": "\n", "//": "\n", "/*": "*/"}

// step takes the next character or two, and returns how many bytes those are.
func (s *scanner) step(text string) int {
	first, pair := text[:1], text[:min(len(text), 2)]
	switch {
	case s.closer == "" && len(pair) == 2 && closers[pair] != "":
		s.closer = closers[pair]
		return 2
	case s.closer == "":
		s.closer = closers[first]
		s.named = false
		s.depth += strings.Count("({", first) - strings.Count(")}", first)
	case s.closer == "*/" && pair == s.closer:
		s.closer = ""
		return 2
	case pair == s.closer+s.closer && !s.inComment(), s.named && pair == "]]":
		return 2
	case first == s.closer:
		s.closer = ""
	case first == "[" || first == "]":
		s.named = first == "[" && s.closer != "]"
	}
	return 1
}

func (s *scanner) inComment() bool { return s.closer == "\n" || s.closer == "*/" }

// MDX returns the query with each value escaped for its position. A value outside brackets and quotes is written
// as a number if it is one, and otherwise as a bracketed name.
func (t Text) MDX() (string, error) {
	var mdx strings.Builder
	var s scanner
	for _, segment := range t {
		if segment.Kind == template.Literal {
			for rest := segment.Text; rest != ""; {
				rest = rest[s.step(rest):]
			}
			mdx.WriteString(segment.Text)
			continue
		}
		switch segment.Value.(type) {
		case nil, *template.List, *template.Dict:
			return "", fmt.Errorf("line %d, column %d: expected a name or a number, not %s", segment.Line, segment.Column, template.TypeName(segment.Value))
		}
		mdx.WriteString(s.escape(segment))
	}
	return mdx.String(), nil
}

func (s *scanner) escape(value template.Segment) string {
	_, isText := value.Value.(string)
	switch text := value.Text; {
	case s.inComment():
		return " "
	case s.closer == "" && !isText && plainNumber.MatchString(text):
		return " " + text // so that a minus before it opens no comment
	case s.closer == "":
		return tm1.Bracket(text)
	case s.named:
		return strings.NewReplacer("]", "]]", s.closer, s.closer+s.closer).Replace(text)
	default:
		return strings.ReplaceAll(text, s.closer, s.closer+s.closer)
	}
}

var (
	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	keyword     = regexp.MustCompile(`^\w+`)
)

// NonEmpty puts NON EMPTY before each axis of a query that lacks it.
func NonEmpty(mdx string) string {
	var result strings.Builder
	var s scanner
	inAxes := false
	afterOn := false
	axisFollows := false
	for mdx != "" {
		outside, word := s.closer == "" && s.depth == 0, ""
		if outside {
			word = strings.ToUpper(keyword.FindString(mdx))
		}
		length := max(s.step(mdx), len(word))
		if outside && axisFollows && !s.inComment() && strings.TrimSpace(mdx[:length]) != "" {
			axisFollows = false
			if word != "NON" && word != "FROM" {
				result.WriteString(" NON EMPTY ")
			}
		}
		switch {
		case word == "SELECT", word == "FROM":
			inAxes = word == "SELECT"
			axisFollows = word == "SELECT"
		case word == "ON":
			afterOn = true
		case outside && inAxes && afterOn && mdx[0] == ',':
			afterOn = false
			axisFollows = true
		}
		result.WriteString(mdx[:length])
		mdx = mdx[length:]
	}
	return result.String()
}
