package template

import (
	"slices"
	"strings"
)

// splitAuthorsStart splits the first segment of {{ '/srv/in/' ~ params.file }} into the author's prefix and the
// rest, so that it is checked like /srv/in/{{ params.file }}. Neither part is encoded.
func (t *Template) splitAuthorsStart(c *Context, segments []Segment) []Segment {
	if len(segments) == 0 || !segments[0].Outside {
		return segments
	}
	first := segments[0]
	start := t.authorsStart(c)
	rest, isStart := strings.CutPrefix(first.Text, start)
	if !isStart || !strings.Contains(start, "/") {
		return segments
	}
	written := first
	written.Text = start
	written.Outside = false
	given := first
	given.Text = rest
	switch {
	case webScheme.MatchString(start):
		given.Text = strings.ReplaceAll(rest, " ", "%20")
		given.Value = percentEncoded{}
	case urlScheme.MatchString(start) && strings.ContainsAny(rest, "%?#"):
		return segments // it could hide "..", or give the store another endpoint
	}
	return slices.Concat([]Segment{written, given}, segments[1:])
}

// authorsStart returns the longest trusted prefix to which the template's first tag joins other values.
func (t *Template) authorsStart(c *Context) string {
	tag, isTag := t.body[0].(*printStatement)
	if !isTag {
		return ""
	}
	for start := startOf(tag.value); start != nil; start = startOf(start) {
		part := Template{source: t.source, body: []statement{&printStatement{at: tag.at, value: start}}}
		segments, err := part.markedSegments(c)
		if err == nil && len(segments) == 1 && !segments[0].Outside {
			return segments[0].Text
		}
	}
	return ""
}

// startOf returns what an expression that joins or formats text starts with, or nil.
func startOf(e expression) expression {
	switch e := e.(type) {
	case *binary:
		if e.op == "~" || e.op == "+" {
			return e.left
		}
		if e.op == "%" {
			return startOfFormat(e.left)
		}
	case *filterExpression:
		if e.name == "format" {
			return startOfFormat(e.input)
		}
	case *call:
		if method, isMethod := e.callee.(*access); isMethod && method.name == "format" {
			return startOfFormat(method.target)
		}
	}
	return nil
}

// startOfFormat is the text before a constant format's first placeholder.
func startOfFormat(format expression) expression {
	text, _ := constantText(format)
	end := strings.IndexAny(text, "%{")
	if end < 0 {
		return nil
	}
	return &constant{value: text[:end]}
}
