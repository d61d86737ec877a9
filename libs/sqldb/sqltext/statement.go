package sqltext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/sqldb"
)

// A Statement is one statement, or one batch, with its values written out and escaped.
type Statement struct {
	SQL string
	// Parts, if set, are statements that together do what SQL says, and are sent in its place.
	Parts []string
	// Verb is the keyword that says what it does, in capitals.
	Verb string
	// Redacted has a question mark for each value and string.
	Redacted string
	// Place says where the author wrote it. It is empty for a statement of Sluice's own.
	Place     string
	HasValues bool
	// Changes says that it changes rows and returns none.
	Changes bool
	// Defines says that it creates, changes or drops something that outlasts the session.
	Defines bool
	// Begins and Ends say what it does to a transaction.
	Begins, Ends bool

	isQuery bool
	into    int // where INTO would go in SQL
}

// Own returns a query of Sluice's own as a statement.
func (s *Syntax) Own(query string) *Statement {
	statements, err := s.Parse(&sqldb.Source{Text: query})
	if err != nil || len(statements) != 1 {
		return &Statement{SQL: query, Verb: "SELECT", isQuery: true, into: len(query)}
	}
	return statements[0]
}

// Text implements [sqldb.Statement].
func (s *Statement) Text() (whole, redacted string) { return s.SQL, s.Redacted }

// Kind implements [sqldb.Statement].
func (s *Statement) Kind() sqldb.Kind {
	switch {
	case s.Begins || s.Ends:
		return sqldb.TransactionControl
	case s.isQuery:
		return sqldb.Query
	}
	return sqldb.Command
}

// Within returns a statement of Sluice's own that has s between two texts, and changes rows.
func (s *Statement) Within(before, after string) *Statement {
	verb, _, _ := strings.Cut(before, " ")
	return &Statement{SQL: before + s.SQL + after, Verb: verb, Redacted: before + s.Redacted + after, Place: s.Place, HasValues: s.HasValues, Changes: true}
}

// Into makes a SELECT INTO of a query. Unlike a subquery, that may have WITH and ORDER BY.
func (s *Statement) Into(table string) *Statement {
	outer := *s
	outer.SQL, outer.Changes = strings.TrimRight(s.SQL[:s.into], " ")+" INTO "+table+" "+s.SQL[s.into:], true
	return &outer
}

func place(source *sqldb.Source, offset int) string {
	if source.Field == "" {
		return ""
	}
	return source.Place(offset)
}

// Parse cuts SQL into statements, and places its values.
func (s *Syntax) Parse(source *sqldb.Source) (statements []*Statement, _ error) {
	all, failure := s.lex(source.Text)
	for _, ts := range s.split(all) {
		w := &writer{Syntax: s, source: source, tokens: ts}
		if failure = w.write(); failure != nil {
			break
		}
		statements = append(statements, w.statement())
	}
	if failure != nil {
		return nil, fmt.Errorf("%s: %s", place(source, failure.offset), failure.cause)
	}
	return statements, nil
}

// ParseCondition is Parse for what follows WHERE.
func (s *Syntax) ParseCondition(source *sqldb.Source) (*Statement, error) {
	conditions, err := s.Parse(source)
	if err != nil {
		return nil, err
	} else if len(conditions) != 1 {
		return nil, fmt.Errorf("%s: expected one condition, such as day = '{{ ds }}'", source.Field)
	}
	return conditions[0], nil
}

func (w *writer) statement() *Statement {
	ts := w.tokens
	verb := ts.at(slices.IndexFunc(ts, func(t token) bool { return !t.is("(") }))
	if main := ts.outermost("select", "insert", "update", "delete", "replace", "merge"); verb.is("with") && main >= 0 {
		verb = ts[main]
	}
	s := &Statement{
		SQL: w.out.String(), Verb: "SQL", Redacted: redact(ts), Place: place(w.source, ts[0].offset), HasValues: w.hasValues,
		isQuery: verb.is("select", "with", "values", "table"), into: w.out.Len(),
	}
	if verb.kind == word && !strings.Contains(verb.text, hole) {
		s.Verb = strings.ToUpper(verb.text)
	}
	if i := ts.outermost("from", "where", "union", "except", "intersect", "order"); i >= 0 {
		s.into = w.starts[i]
	}
	if w.Batches && mustStayWhole(ts) || isCompound(ts) {
		s.isQuery, s.Defines = false, true
		return s
	}
	if w.Batches && verb.is("merge") {
		s.SQL += ";" // the one statement that needs it
	}
	if w.OneRowValues && verb.is("insert") {
		s.Parts = w.rowByRow(s.SQL)
	}
	s.Changes = verb.is("insert", "update", "delete", "replace", "merge") && ts.outermost("returning", "output") < 0
	s.Defines = verb.is("create", "alter", "drop", "truncate", "rename", "grant", "revoke", "lock", "analyze", "optimize") && ts.outermost("temporary") < 0
	s.Begins = verb.is("begin") || verb.is("start") && ts.at(1).is("transaction")
	toSavepoint := ts.outermost("to") >= 0 || w.Batches && len(ts) > 2
	s.Ends = verb.is("commit", "end") || verb.is("rollback") && !toSavepoint
	return s
}

// rowByRow makes an INSERT of each row after VALUES, if there are several.
func (w *writer) rowByRow(sql string) (parts []string) {
	first := w.outermost("values") + 1
	if first == 0 || w.tokens[first:].outermost(",") < 0 || w.at(len(w.tokens)-1).is(",") {
		return nil
	}
	for start := first; ; {
		comma := w.tokens[start:].outermost(",")
		if comma < 0 {
			return append(parts, sql[:w.starts[first]]+sql[w.starts[start]:])
		}
		parts, start = append(parts, sql[:w.starts[first]]+sql[w.starts[start]:w.starts[start+comma]]), start+comma+1
	}
}

// redact leaves out the author's own strings and comments too, which may hold a password.
func redact(ts tokens) string {
	var text strings.Builder
	for i, t := range ts {
		if i > 0 && t.gap != "" {
			text.WriteByte(' ')
		}
		if t.kind == quotedText || t.kind == body || t.kind == symbol && len(t.text) > 1 {
			text.WriteByte('?')
		} else {
			text.WriteString(strings.ReplaceAll(t.text, hole, "?"))
		}
	}
	return text.String()
}
