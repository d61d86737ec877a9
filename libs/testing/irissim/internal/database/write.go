package database

import (
	"context"
	"database/sql/driver"
	"slices"
	"strings"
)

func (t *translator) writeTo() *table {
	for t.peek().is("%NOCHECK", "%NOLOCK", "%NOTRIGGER") {
		t.next()
	}
	_ = t.accept("INTO") || t.accept("FROM")
	t.target = t.db.baseTable(t.tableName())
	return t.target
}

// stored spells the value that a column takes for an expression. A bad one is refused with the code.
func (t *translator) stored(c *column, e expr, code int) string {
	table, session := t.target, t.session
	fit := func(args []driver.Value) any { return table.fit(c, args[0], code) }
	switch {
	case (c.identity || c.serial) && code == -104:
		return t.callBack(true, func(args []driver.Value) any {
			if args[0] == nil {
				args[0] = c.counter + 1
			} else if c.identity && !table.takesIdentity {
				refuse(-111, "'%s' of table '%s' is an identity", c.name, table.tableName)
			}
			value := fit(args).(int64)
			c.counter = max(c.counter, value)
			if c.identity {
				session.lastIdentity = value
			}
			return value
		}, e)
	case e.parameter > 0 && t.brief:
		t.parameters[e.parameter-1] = c.sqlType
		t.binders[e.parameter-1] = fit
		return e.sql
	case e.parameter > 0:
		t.parameters[e.parameter-1] = c.sqlType
	}
	return t.callBack(false, fit, e)
}

func (t *translator) initialValue(c *column) (e expr) {
	if c.initial == "" {
		return expr{sql: "NULL"}
	}
	t.within(c.initial, func() { e = t.value() })
	return e
}

func (t *translator) insert() {
	orUpdate := t.accept("OR", "UPDATE")
	table := t.writeTo()
	columns := table.columns
	listed := t.peek().is("(") && !t.ahead(1).is("SELECT", "WITH")
	if listed {
		columns = table.columnsNamed(bracketed(&t.cursor, t.name))
	}
	var values []expr
	from, wrongCount := "", -62
	switch {
	case t.accept("DEFAULT", "VALUES"):
		columns = nil
	case t.accept("VALUES"):
		values = bracketed(&t.cursor, t.value)
		t.brief = true
		if t.peek().is(",") {
			refuse(-25, "Input (,) encountered after end of query: VALUES takes one row")
		}
	default:
		s := t.querySource(t.query(true))
		values = s.columns
		from = " FROM " + s.sql + " WHERE true"
		wrongCount = -76
		t.locked = nil
	}
	if !listed && len(values) < len(columns) {
		columns = slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return c.identity })
	}
	if len(values) != len(columns) {
		refuse(wrongCount, "%d values for %d columns", len(values), len(columns))
	}
	t.sql = t.insertion(columns, values, from)
	if orUpdate && len(columns) > 0 {
		t.sql += " ON CONFLICT DO UPDATE SET " + joined(columns, func(c *column) string { return c.id + " = excluded." + c.id })
	}
}

// insertion gives values to some of the target's columns, and their defaults to the others.
func (t *translator) insertion(columns []*column, values []expr, from string) string {
	all := joined(t.target.columns, func(c *column) string {
		if i := slices.Index(columns, c); i >= 0 {
			return t.stored(c, values[i], -104)
		}
		return t.stored(c, t.initialValue(c), -104)
	})
	if from == "" {
		return "INSERT INTO " + t.target.id + " (" + ids(t.target.columns) + ") VALUES (" + all + ")"
	}
	return "INSERT INTO " + t.target.id + " (" + ids(t.target.columns) + ") SELECT " + all + from
}

func (t *translator) where() string {
	if t.accept("WHERE") {
		return " WHERE " + t.condition()
	}
	return " WHERE true"
}

func (t *translator) update() {
	table := t.writeTo()
	own := t.addSource(t.tableSource(table))
	t.expect("SET")
	assignmentsStart, from := t.at, ""
	t.at = t.find("FROM", "WHERE")
	if t.accept("FROM") {
		from = " FROM " + t.from()
	}
	fromEnd := t.at
	t.at = assignmentsStart
	assignments := list(&t.cursor, func() string {
		name := t.name()
		for t.accept(".") {
			name = t.nameAfterDot()
		}
		c := table.column(name)
		t.expect("=")
		return c.id + " = " + t.stored(c, t.value(), -105)
	})
	if from != "" {
		t.expect("FROM")
		t.at = fromEnd
	}
	t.sql = "UPDATE " + own.sql + " SET " + strings.Join(assignments, ", ") + from + t.where()
}

func (t *translator) delete() {
	t.sql = "DELETE FROM " + t.addSource(t.tableSource(t.writeTo())).sql + t.where()
}

// truncate is undone by a rollback, as a DELETE is, but also resets the counters.
func (t *translator) truncate() {
	table := t.writeTo()
	t.sql = "DELETE FROM " + table.id + " WHERE true"
	t.verb = "DELETE"
	t.action = func() {
		t.session.own(table)
		t.session.write(context.Background(), t.plan, nil)
		for _, c := range table.columns {
			c.counter = 0
		}
	}
}
