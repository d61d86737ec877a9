package database

import (
	"fmt"
	"slices"
	"strings"
)

// A scope holds the names that one SELECT, UPDATE or DELETE can see.
type scope struct {
	outer      *scope
	sources    []*source
	queries    map[string]query // from WITH
	aggregated bool
}

// A source is a table, view or subquery after FROM.
type source struct {
	name tableName // an alias has no schema
	// sql is how FROM spells it, with its alias id.
	sql, id string
	columns []expr
	table   *table // if it has row ids
	// shared has the columns that USING has paired with an earlier source's.
	shared []string
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (t *translator) tableSource(table *table) *source {
	s := &source{name: table.tableName, id: t.db.newID("s")}
	s.sql = table.id + " AS " + s.id
	if table.schema == informationSchema {
		t.informs = true
	} else {
		s.table = table
	}
	for _, c := range table.columns {
		s.columns = append(s.columns, expr{sql: s.id + "." + c.id, sqlType: c.sqlType, name: c.name, table: table, identity: c.identity, isColumn: true})
	}
	return s
}

func (t *translator) querySource(q query) *source {
	s := &source{id: t.db.newID("s")}
	s.sql = "(" + q.sql + ") AS " + s.id
	for i, output := range q.outputs {
		output.sql = fmt.Sprintf("%s.o%d", s.id, i+1)
		output.isColumn = true
		output.parameter = 0
		s.columns = append(s.columns, output)
	}
	return s
}

func (t *translator) oneColumn(q query) (from string, column expr) {
	if len(q.outputs) != 1 {
		refuse(-10, "This subquery gives %d columns", len(q.outputs))
	}
	s := t.querySource(q)
	return s.sql, s.columns[0]
}

func (t *translator) namedSource() *source {
	for in := t.scope; in != nil && !t.ahead(1).is("."); in = in.outer {
		if q, ok := in.queries[strings.ToUpper(t.peek().text)]; ok {
			s := t.querySource(q)
			s.name.name = t.name()
			return s
		}
	}
	table := t.db.lookUp(t.tableName())
	t.reads = append(t.reads, table)
	if table.view == "" {
		return t.tableSource(table)
	}
	var q query
	t.within(table.view, func() { q = t.query(false) })
	s := t.querySource(q.renamed(mapped(table.columns, func(c *column) string { return c.name })))
	s.name = table.tableName
	return s
}

// alias reads a name after a table or an expression, if there is one.
func (t *translator) alias() (string, bool) {
	if t.accept("AS") || t.peek().isName() && !t.peek().is("LIMIT", "OFFSET", "USING") {
		return t.name(), true
	}
	return "", false
}

func (t *translator) addSource(s *source) *source {
	if alias, ok := t.alias(); ok {
		s.name = tableName{name: alias}
	}
	t.scope.sources = append(t.scope.sources, s)
	return s
}

func (t *translator) nextSource() *source {
	if t.peek().is("(") {
		return t.addSource(t.querySource(t.subquery()))
	}
	return t.addSource(t.namedSource())
}

// from reads what follows FROM, and adds its names to the scope.
func (t *translator) from() string {
	var sql strings.Builder
	for sql.WriteString(t.nextSource().sql); ; {
		join := " JOIN "
		switch {
		case t.accept(","), t.accept("CROSS", "JOIN"):
			sql.WriteString(", " + t.nextSource().sql)
			continue
		case t.peek().is("LEFT", "RIGHT", "FULL"):
			join = " " + t.next().text + join
			t.accept("OUTER")
			t.expect("JOIN")
		case !t.accept("JOIN") && !t.accept("INNER", "JOIN"):
			return sql.String()
		}
		s := t.nextSource()
		sql.WriteString(join + s.sql + " ON " + t.joinCondition(s))
	}
}

func (t *translator) joinCondition(s *source) string {
	if !t.accept("USING") {
		t.expect("ON")
		return t.condition()
	}
	s.shared = bracketed(&t.cursor, t.name)
	return strings.Join(mapped(s.shared, func(name string) string {
		own, ok := s.find(name)
		if !ok {
			refuse(-29, "Field '%s' not found in the applicable tables", strings.ToUpper(name))
		}
		return t.compare(t.resolve(tableName{}, name), "=", own).sql
	}), " AND ")
}

func (s *source) answersTo(qualifier tableName) bool {
	return qualifier.name == "" ||
		strings.EqualFold(s.name.name, qualifier.name) && (qualifier.schema == "" || strings.EqualFold(s.name.schema, qualifier.schema))
}

func (s *source) find(name string) (expr, bool) {
	i := slices.IndexFunc(s.columns, func(e expr) bool { return strings.EqualFold(e.name, name) })
	if i < 0 {
		return expr{}, false
	}
	return s.columns[i], true
}

// rowID finds the hidden column that every table has, or the identity that exposes it.
func (s *source) rowID(name string) (expr, bool) {
	if s.table == nil || !containsName([]string{"ID", "%ID"}, name) {
		return expr{}, false
	} else if i := slices.IndexFunc(s.columns, func(e expr) bool { return e.identity }); i >= 0 {
		return s.columns[i], true
	}
	return expr{sql: s.id + ".id", sqlType: bigintType, name: "ID", table: s.table, identity: true, isColumn: true}, true
}

func (t *translator) columnReference() expr {
	var qualifier tableName
	name := t.name()
	for t.accept(".") {
		qualifier = tableName{qualifier.name, name}
		name = t.nameAfterDot()
	}
	return t.resolve(qualifier, name)
}

func (t *translator) resolve(qualifier tableName, name string) expr {
	known := qualifier.name == ""
	for in := t.scope; in != nil; in = in.outer {
		for _, find := range []func(*source, string) (expr, bool){(*source).find, (*source).rowID} {
			var found []expr
			for _, s := range in.sources {
				if !s.answersTo(qualifier) || qualifier.name == "" && containsName(s.shared, name) {
					continue
				}
				known = true
				if e, ok := find(s, name); ok {
					found = append(found, e)
				}
			}
			if len(found) > 1 {
				refuse(-27, "Field %s is ambiguous among the applicable tables", strings.ToUpper(name))
			} else if len(found) == 1 {
				return found[0]
			}
		}
	}
	if !known {
		refuse(-23, "Label '%s' is not listed among the applicable tables", strings.ToUpper(qualifier.name))
	}
	panic(Errorf(-29, "Field '%s' not found in the applicable tables", strings.ToUpper(name)))
}
