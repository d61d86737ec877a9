package sqltext

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Hole is the placeholder in a Source's text for each value or name from the template. No statement can hold a
// NUL, so nothing else can be mistaken for it.
const Hole = "\x00"

// A Source is an author's SQL after rendering, with the template's values kept separate from the text.
type Source struct {
	// Field is the task's key that holds the SQL, for messages.
	Field string
	// Text is what the author wrote, with a Hole for each of Holes.
	Text  string
	Holes []template.Segment
	// Params holds the values of :name parameters. It is never nil.
	Params *template.Dict

	template string
	starts   []start
}

// A Scope is what the SQL of one task may refer to.
type Scope struct {
	Template *template.Context
	Params   *template.Dict
	// Connection is the id of the task's connection.
	Connection string
	// Import copies to Connection a table that is elsewhere, or the frame whose key is its Name.
	// If it is nil, such a table is refused.
	Import func(template.Table) (template.Table, error)
	// Require, if set, is given the name of each table on Connection that a value stands for.
	Require func(name string) error
}

// Render runs the template of one field.
func (s Scope) Render(field string, code tasks.Code) (*Source, error) {
	source, err := s.render(field, code)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return source, nil
}

func (s Scope) render(field string, code tasks.Code) (*Source, error) {
	parsed, err := template.Parse(string(code))
	if err != nil {
		return nil, err
	}
	segments, err := parsed.Segments(s.Template)
	if err != nil {
		return nil, err
	}
	source, err := NewSource(field, segments, s.Params)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	source.template = string(code)
	for i := range source.Holes {
		hole := &source.Holes[i]
		hole.Value, err = s.importIfForeign(hole.Value)
		if err != nil {
			return nil, err
		} else if table, ok := hole.Value.(template.Table); ok {
			hole.Kind = template.Identifier
			hole.Text = table.Name
		}
	}
	given := source.Params
	source.Params = template.NewDict()
	for _, name := range given.Keys() {
		value, _ := given.Get(name)
		value, err = s.importIfForeign(value)
		if err != nil {
			return nil, err
		}
		source.Params.Set(name, value)
	}
	return source, nil
}

// importIfForeign makes a value usable on the task's connection. A frame or another connection's table is imported,
// since its name here would mean a different table.
func (s Scope) importIfForeign(value template.Value) (template.Value, error) {
	table, ok := value.(template.Table)
	if frame, isFrame := tasks.FrameOf(value); isFrame && s.Import != nil {
		return s.Import(template.Table{Name: frame.Key})
	}
	switch {
	case ok && table.Connection == s.Connection && s.Require != nil:
		return value, s.Require(table.Name)
	case !ok || table.Connection == s.Connection:
		return value, nil
	case s.Import != nil:
		return s.Import(table)
	default:
		return nil, fault.Permanent(fmt.Errorf("table %s is on connection %q, but this task runs on %q", table.Name, table.Connection, s.Connection))
	}
}

// NewSource joins the pieces of a rendered template. params may be nil.
func NewSource(field string, segments []template.Segment, params *template.Dict) (*Source, error) {
	if params == nil {
		params = template.NewDict()
	}
	source := &Source{Field: field, Params: params, starts: []start{{line: 1, column: 1}}}
	var text strings.Builder
	for _, segment := range segments {
		if segment.Line > 0 {
			source.starts = append(source.starts, start{text.Len(), segment.Line, segment.Column})
		}
		switch {
		case segment.Kind != template.Literal:
			source.Holes = append(source.Holes, segment)
			text.WriteString(Hole)
		case strings.Contains(segment.Text, Hole):
			return nil, errors.New("the SQL holds a NUL character")
		default:
			text.WriteString(segment.Text)
		}
	}
	source.Text = text.String()
	return source, nil
}

// Mentions reports whether a name occurs in the SQL, or in what its templates put into it, in any letter case.
func (s *Source) Mentions(name string) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(name)) }
	return has(s.Text) || slices.ContainsFunc(s.Holes, func(hole template.Segment) bool { return has(hole.Text) })
}
