package database

import (
	"database/sql/driver"
	"strings"
)

// condition reads what may follow WHERE.
func (t *translator) condition() string { return t.truth(t.disjunction()) }

func (t *translator) truth(e expr) string {
	if !e.isCondition {
		t.unexpected(-14, "A comparison operator")
	}
	return e.sql
}

// value reads an expression that is not a condition, since IRIS keeps the two apart.
func (t *translator) value() expr { return t.operand(t.disjunction()) }

func (t *translator) operand(e expr) expr {
	if e.isCondition {
		refuse(-1, "A predicate is not a value; use CASE")
	}
	return e
}

func predicate(parts ...string) expr {
	return expr{sql: "(" + strings.Join(parts, " ") + ")", isCondition: true}
}

func (t *translator) disjunction() expr {
	defer t.descend()()
	e := t.conjunction()
	for t.accept("OR") {
		e = predicate(t.truth(e), "OR", t.truth(t.conjunction()))
	}
	return e
}

func (t *translator) conjunction() expr {
	e := t.negation()
	for t.accept("AND") {
		e = predicate(t.truth(e), "AND", t.truth(t.negation()))
	}
	return e
}

func (t *translator) negation() expr {
	switch {
	case t.accept("NOT"):
		defer t.descend()()
		return predicate("NOT", t.truth(t.negation()))
	case t.accept("EXISTS"):
		return predicate("EXISTS (", t.subquery().sql, ")")
	}
	left := t.sum()
	switch {
	case t.accept("IS", "NULL"):
		return predicate(t.operand(left).sql, "IS NULL")
	case t.accept("IS", "NOT", "NULL"):
		return predicate(t.operand(left).sql, "IS NOT NULL")
	case t.peek().is("=", "<>", "!=", "<", "<=", ">", ">="):
		operator := t.next().text
		if t.peek().is("=", ">") && (operator == "<" || operator == ">") { // as one client spaces them
			operator += t.next().text
		}
		return t.compare(left, operator, t.sum())
	case t.peek().is("NOT") && t.ahead(1).is("IN", "BETWEEN", "LIKE", "%STARTSWITH"):
		t.next()
		return predicate("NOT", t.membership(left).sql)
	}
	return t.membership(left)
}

func (t *translator) compare(left expr, operator string, right expr) expr {
	if t.operand(left).isStream() || t.operand(right).isStream() {
		refuse(-37, "A stream cannot be compared")
	}
	sides := t.alike(left, right)
	return predicate(sides[0].collated(), operator, sides[1].sql)
}

// membership reads what may follow NOT after a value, if anything does.
func (t *translator) membership(left expr) expr {
	switch {
	case t.accept("BETWEEN"):
		low := t.compare(left, ">=", t.sum())
		t.expect("AND")
		return predicate(low.sql, "AND", t.compare(left, "<=", t.sum()).sql)
	case t.peek().is("IN") && t.ahead(2).is("SELECT", "WITH"):
		t.next()
		from, column := t.oneColumn(t.subquery())
		sides := t.alike(t.operand(left), column)
		return predicate(sides[0].collated(), "IN (SELECT", sides[1].sql, "FROM", from, ")")
	case t.accept("IN"):
		all := t.alike(append([]expr{t.operand(left)}, bracketed(&t.cursor, t.value)...)...)
		return predicate(all[0].collated(), "IN (", joined(all[1:], sqlOf), ")")
	case t.peek().is("LIKE", "%STARTSWITH"):
		return t.match(t.operand(left))
	}
	return left
}

func (t *translator) match(left expr) expr {
	isPrefix := t.next().is("%STARTSWITH")
	args := []expr{left, t.operand(t.sum()), {sql: "''"}}
	if t.accept("ESCAPE") {
		args[2] = t.sum()
	}
	return predicate(t.apply(integerType, func(args []driver.Value) any {
		texts := mapped(args, func(v driver.Value) string { return asText(v) })
		if left.folds && !left.verbatim {
			texts = mapped(texts, strings.ToUpper)
		}
		if isPrefix {
			return strings.HasPrefix(texts[0], texts[1])
		}
		return like(texts[0], texts[1], texts[2])
	}, args...).sql)
}
