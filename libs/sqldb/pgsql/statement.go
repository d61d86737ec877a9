// Package pgsql turns an author's SQL and its values into PostgreSQL statements whose
// structure no value can change. It does no I/O.
package pgsql

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/sluice-workflows/sluice/libs/sqldb"
)

// NameHint is advice for an author who put a value where a name or keyword belongs.
const NameHint = "a template's value is data; to make a name of it write `| identifier`"

// maxParameters is the most that the protocol can bind.
const maxParameters = 65_535

// A Statement is one statement, in two forms that mean the same.
type Statement struct {
	// Verb is its first keyword, in capitals.
	Verb string
	// Literal has every value written out, escaped.
	Literal Form
	// Bound has $1, $2 and so on for Values, which have the given Types (0: inferred).
	// It is of use only if there are Values.
	Bound  Form
	Values [][]byte
	Types  []uint32
	// Redacted has a question mark for each value and string.
	Redacted string
	// HasValues says that the text of a form depends on a value.
	HasValues bool

	kind   sqldb.Kind
	source *sqldb.Source
	offset int
}

// Text implements [sqldb.Statement].
func (s *Statement) Text() (whole, redacted string) { return s.Literal.SQL, s.Redacted }

// Kind implements [sqldb.Statement].
func (s *Statement) Kind() sqldb.Kind { return s.kind }

// A Form is the text that is sent for a statement.
type Form struct {
	SQL   string
	shift int // the length of what Sluice put before the author's text
	marks []mark
}

// A mark ties the start of a token in a form to its offset in the source.
type mark struct {
	sent, written int
	isValue       bool
}

// Place says where the author wrote the start of the statement.
func (s *Statement) Place() string { return s.source.Place(s.offset) }

// PlaceOf says where the author wrote the token at an offset in one of the forms, and
// whether that token or the one before it is a value.
func (s *Statement) PlaceOf(form *Form, offset int) (place string, atValue bool) {
	i := sort.Search(len(form.marks), func(i int) bool { return form.marks[i].sent > offset-form.shift }) - 1
	if i < 0 {
		return s.Place(), false
	}
	return s.source.Place(form.marks[i].written), form.marks[i].isValue || i > 0 && form.marks[i-1].isValue
}

// Within returns a statement of Sluice's own that has s between two texts.
func (s *Statement) Within(before, after string) *Statement {
	outer := *s
	for _, form := range []*Form{&outer.Literal, &outer.Bound} {
		form.SQL, form.shift = before+form.SQL+after, form.shift+len(before)
	}
	outer.Verb, _, _ = strings.Cut(before, " ")
	outer.Redacted, outer.kind = before+s.Redacted+after, sqldb.Command
	return &outer
}

// A fault is something wrong at an offset in the source.
type fault struct {
	offset int
	cause  string
}

func (f *fault) Error() string { return f.cause }

func faultf(offset int, format string, args ...any) error {
	return &fault{offset: offset, cause: fmt.Sprintf(format, args...)}
}

func placed(source *sqldb.Source, err error) error {
	if f, ok := errors.AsType[*fault](err); ok {
		return fmt.Errorf("%s: %w", source.Place(f.offset), err)
	}
	return err
}

// Parse cuts SQL into statements, and places its values.
func Parse(source *sqldb.Source) ([]*Statement, error) {
	tokens, err := lex(source.Text, 0, 0)
	if err != nil {
		return nil, placed(source, err)
	}
	var statements []*Statement
	for _, tokens := range splitStatements(tokens) {
		statement, err := newStatement(source, tokens, verbOf(tokens))
		if err != nil {
			return nil, placed(source, err)
		}
		statements = append(statements, statement)
	}
	return statements, nil
}

// ParseCondition is Parse for what follows WHERE.
func ParseCondition(source *sqldb.Source) (*Statement, error) {
	tokens, err := lex(source.Text, 0, 0)
	if err != nil {
		return nil, placed(source, err)
	}
	conditions := splitStatements(tokens)
	if len(conditions) != 1 {
		return nil, fmt.Errorf("%s: expected one condition, such as day = '{{ ds }}'", source.Field)
	}
	condition, err := newStatement(source, conditions[0], "WHERE")
	return condition, placed(source, err)
}

func verbOf(tokens []token) string {
	for _, t := range tokens {
		if t.kind == word && !t.hasHoles() {
			return strings.ToUpper(t.text)
		} else if !t.is("(") {
			break
		}
	}
	return "SQL"
}

var (
	queryVerbs = []string{"SELECT", "WITH", "VALUES", "TABLE"}
	// bindingVerbs start the statements that take parameters. The rest would accept one
	// in some places and then fail to find it, or store it in a definition.
	bindingVerbs = append([]string{"INSERT", "UPDATE", "DELETE", "MERGE", "WHERE"}, queryVerbs...)
)

func newStatement(source *sqldb.Source, tokens []token, verb string) (*Statement, error) {
	if verb == "COPY" {
		if i := slices.IndexFunc(tokens, func(t token) bool { return t.isAny("stdin", "stdout") }); i >= 0 {
			return nil, faultf(tokens[i].offset, "a task has no %s to copy through; use csv.load to load a file", tokens[i].text)
		}
	}
	literal := newWriter(source, tokens, verb, spellValues)
	if err := literal.write(); err != nil {
		return nil, err
	}
	s := &Statement{
		Verb: verb, Literal: literal.form(), Redacted: redact(tokens), HasValues: literal.hasValues,
		kind: kindOf(tokens, verb), source: source, offset: tokens[0].offset,
	}
	if !s.HasValues || !slices.Contains(bindingVerbs, verb) {
		return s, nil
	}
	bound := newWriter(source, tokens, verb, bindValues)
	if err := bound.write(); err != nil {
		return nil, err
	}
	if len(bound.values) <= maxParameters {
		s.Bound, s.Values, s.Types = bound.form(), bound.values, bound.types
	}
	return s, nil
}

func kindOf(tokens []token, verb string) sqldb.Kind {
	has := func(word string) bool {
		return slices.ContainsFunc(tokens[:min(3, len(tokens))], func(t token) bool { return t.is(word) })
	}
	switch {
	case slices.Contains(queryVerbs, verb):
		return sqldb.Query
	case slices.Contains([]string{"BEGIN", "START", "COMMIT", "END", "ABORT"}, verb),
		verb == "ROLLBACK" && !has("to"), verb == "PREPARE" && has("transaction"):
		return sqldb.TransactionControl
	}
	return sqldb.Command
}

// redact leaves out the author's own strings and comments too, which may hold a password.
func redact(tokens []token) string {
	var text strings.Builder
	for i, t := range tokens {
		if i > 0 && t.gap != "" {
			text.WriteByte(' ')
		}
		if t.isString() {
			text.WriteByte('?')
		} else {
			text.WriteString(strings.ReplaceAll(t.text, hole, "?"))
		}
	}
	return text.String()
}
