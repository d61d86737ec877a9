package template

import (
	"errors"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template/internal/bash"
)

// A SegmentKind says how a piece of a rendering may be used.
type SegmentKind int

// The kinds of Segment.
const (
	// Literal is the author's text, or a value under `| raw`. It is inserted unescaped.
	Literal SegmentKind = iota
	// Data is a value, to be bound or escaped.
	Data
	// Identifier is a Table, or text under `| identifier`, to be quoted as a name.
	Identifier
)

// A Segment is a piece of a rendering. The segments' Text, concatenated, is what [Template.Text] returns.
type Segment struct {
	Kind SegmentKind
	Text string
	// Value is nil for a Literal, and a Table or a string for an Identifier.
	Value Value
	// Line and Column are where the text or the tag stands in the template.
	Line, Column int
	// Outside marks a value that a trigger or an event may have given. Only URLSegments sets it.
	Outside bool
}

// An output gathers a rendering. Its pieces are only kept when it is structured.
type output struct {
	text   []byte
	pieces []piece
}

// A piece runs from the end of the one before it.
type piece struct {
	kind    SegmentKind
	end, at int
	value   Value
	origin  Origin
}

// A fragment is rendered text that remembers its pieces: the result of a macro or a
// block. Printing it keeps them. Nearly any other use makes it plain text, and so one value.
type fragment output

// pieceSize is what a piece counts towards the limit on size.
const pieceSize = 16

// mark ends a piece at the end of the text.
func (o *output) mark(kind SegmentKind, at int, value Value) {
	if last := len(o.pieces) - 1; kind == Literal && last >= 0 && o.pieces[last].kind == Literal {
		o.pieces[last].end = len(o.text)
		return
	}
	o.pieces = append(o.pieces, piece{kind: kind, end: len(o.text), at: at, value: value})
	checkSize(len(o.pieces) * pieceSize)
}

// each calls visit with each piece, and the offset at which it starts.
func (f *fragment) each(visit func(p piece, start int)) {
	start := 0
	for _, p := range f.pieces {
		visit(p, start)
		start = p.end
	}
}

func (r *renderer) writeLiteral(o *output, text string, at int) {
	o.text = append(o.text, text...)
	checkSize(len(o.text))
	r.tick(1 + len(text)/bytesPerStep)
	if r.structured && text != "" {
		o.mark(Literal, r.offset(at), nil)
	}
}

// print writes what a statement gave.
func (r *renderer) print(s statement, v Value, at int) {
	first := len(r.out.pieces)
	r.write(&r.out, v, at)
	for i := first; i < len(r.out.pieces); i++ {
		r.out.pieces[i].origin = r.origins[s]
	}
}

func (r *renderer) write(o *output, v Value, at int) {
	before := len(o.text)
	switch held := v.(type) {
	case omitted:
	case *fragment:
		r.tick(len(held.pieces))
		held.each(func(p piece, start int) {
			o.text = append(o.text, held.text[start:p.end]...)
			o.mark(p.kind, p.at, p.value)
		})
	default:
		v = r.resolve(r.unescaped(v))
		o.text = r.appendStr(o.text, v)
		if r.structured && isA[Table](v) {
			o.mark(Identifier, r.offset(at), v)
		} else if r.structured {
			r.exported = 0
			o.mark(Data, r.offset(at), r.export(v))
		}
	}
	checkSize(len(o.text))
	r.tick(1 + (len(o.text)-before)/bytesPerStep)
}

// capture runs render, and returns what it wrote as a value.
func (r *renderer) capture(render func()) Value {
	outer := r.out
	r.out = output{}
	render()
	captured := r.out
	r.out = outer
	return r.finish(captured)
}

func (r *renderer) finish(o output) Value {
	r.charge(len(o.text))
	if !r.structured {
		return string(o.text)
	}
	r.charge(len(o.pieces) * pieceSize)
	return (*fragment)(&o)
}

// Segments renders the template in pieces. Neighbouring Literal pieces are joined.
func (t *Template) Segments(c *Context) ([]Segment, error) { return t.segments(c, func(*renderer) {}) }

// URLSegments is Segments for an address. It marks the values that are PercentEncoded, or Outside.
func (t *Template) URLSegments(c *Context) ([]Segment, error) {
	segments, err := t.markedSegments(c)
	return t.splitAuthorsStart(c, segments), err
}

func (t *Template) markedSegments(c *Context) ([]Segment, error) {
	return t.segments(c, func(r *renderer) {
		r.forURL = true
		if r.context.Provenance.Of != nil {
			f := newOriginAnalysis(r.context)
			f.solve(t.body)
			r.origins = f.printed
		}
	})
}

// PercentEncoded reports whether `| urlencode` made the piece, so that it needs no more encoding.
func (s Segment) PercentEncoded() bool { return isA[percentEncoded](s.Value) }

func (t *Template) segments(c *Context, configure func(*renderer)) (segments []Segment, err error) {
	if t.body == nil {
		if text := trimSource(t.source); text != "" {
			segments = []Segment{{Kind: Literal, Text: text, Line: 1, Column: 1}}
		}
		return segments, nil
	}
	r := newRenderer(c, t.source)
	r.structured = true
	configure(r)
	defer r.catch(&err)
	r.run(t.body)

	offsets := make([]int, len(r.out.pieces))
	for i, p := range r.out.pieces {
		offsets[i] = p.at
	}
	text, places := string(r.out.text), locateAll(t.source, offsets)
	segments = make([]Segment, 0, len(places))
	(*fragment)(&r.out).each(func(p piece, start int) {
		at := places[len(segments)]
		segment := Segment{Kind: p.kind, Text: text[start:p.end], Value: p.value, Line: at.line, Column: at.column}
		segment.Outside = p.kind != Literal && r.context.Provenance.isOutside(p.origin, segment.Text)
		segments = append(segments, segment)
	})
	return segments, nil
}

func (s Segment) refuse(message string) *Error {
	return &Error{Kind: Runtime, Line: s.Line, Column: s.Column, Message: message}
}

func joinSegments(segments []Segment) string {
	var text strings.Builder
	for _, s := range segments {
		text.WriteString(s.Text)
	}
	return text.String()
}

// Shell renders a bash script in which each value is data, and part of one word,
// wherever it stands. Where no quoting can make that so, it returns an error.
func (t *Template) Shell(c *Context) (string, error) {
	segments, err := t.Segments(c)
	if err != nil {
		return "", err
	}
	parts := make([]bash.Part, len(segments))
	for i, s := range segments {
		parts[i] = bash.Part{Text: s.Text, IsValue: s.Kind != Literal}
	}
	script, err := bash.Join(parts)
	if refusal, ok := errors.AsType[*bash.Refusal](err); ok {
		return "", segments[refusal.Part].refuse(refusal.Reason)
	}
	if len(script) > maxSize {
		return "", segments[0].refuse(tooLarge().Message)
	}
	return script, err
}
