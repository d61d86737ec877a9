package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A span is the lines of one entry of a block mapping, or the place where a new one goes.
type span struct {
	mapping *yaml.Node
	// key is nil for a new entry.
	key *yaml.Node
	// The lines are from start to before end, counting from 0.
	start, end, indent int
}

// locate finds the entry whose key is at index i, or with -1 the mapping's end. The mapping ends before the line limit.
func locate(lines []string, mapping *yaml.Node, i, limit int) span {
	s := span{mapping: mapping, end: limit, indent: mapping.Content[0].Column - 1}
	last := mapping.Content[len(mapping.Content)-2]
	if i >= 0 {
		s.key = mapping.Content[i]
		last = s.key
		if i+2 < len(mapping.Content) {
			s.end = max(mapping.Content[i+2].Line-1, 0) // a key that a batch has added has no line
		}
	}
	// The library counts some line ends that the text is not split at. What comes of that is checked like the rest.
	s.end = min(s.end, len(lines))
	// Empty lines, the document's end mark, and comments that are not indented further than the key, belong to what follows.
	for ; s.end > last.Line; s.end-- {
		line := lines[s.end-1]
		rest := strings.TrimLeft(line, " ")
		isOuterComment := strings.HasPrefix(rest, "#") && len(line)-len(rest) <= s.indent
		belongsToNext := strings.TrimSpace(rest) == "" || line == "...\n" || isOuterComment
		if !belongsToNext {
			break
		}
	}
	s.start = s.end
	if s.key != nil {
		s.start = max(min(s.key.Line-1, s.end), 0)
	}
	return s
}

// splice writes entries anew, which are in the order of their lines. It passes over any that lies in the one before.
func splice(lines []string, spans ...span) string {
	var text strings.Builder
	next := 0
	for _, s := range spans {
		if s.start >= next {
			text.WriteString(strings.Join(lines[next:s.start], "") + s.entry())
			next = s.end
		}
	}
	return text.String() + strings.Join(lines[next:], "")
}

// entry is the text of the entry as it is in the tree now.
func (s span) entry() string {
	i := slices.Index(s.mapping.Content, s.key)
	if s.key == nil {
		i = len(s.mapping.Content) - 2
	}
	var entry strings.Builder
	if i >= 0 {
		// The comments above and below it are outside its lines.
		key := *s.mapping.Content[i]
		value := *s.mapping.Content[i+1]
		key.HeadComment = ""
		key.FootComment = ""
		value.FootComment = ""
		for line := range strings.Lines(dump(Mapping(&key, &value))) {
			if line != "\n" {
				entry.WriteString(strings.Repeat(" ", s.indent))
			}
			entry.WriteString(line)
		}
	}
	return entry.String()
}
