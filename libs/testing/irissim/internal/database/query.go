package database

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A query is a translated SELECT. SQLite calls its columns o1, o2 and so on.
type query struct {
	sql     string
	outputs []expr
}

func (q query) renamed(names []string) query {
	q.outputs = slices.Clone(q.outputs)
	for i := range min(len(names), len(q.outputs)) {
		q.outputs[i].name = names[i]
	}
	return q
}

func selectList(outputs []expr) string {
	items := make([]string, len(outputs))
	for i, e := range outputs {
		items[i] = fmt.Sprintf("%s AS o%d", e.collated(), i+1)
	}
	return strings.Join(items, ", ")
}

func (t *translator) enter() (leave func()) {
	ascend := t.descend()
	t.scope = &scope{outer: t.scope, queries: map[string]query{}}
	return func() {
		t.scope = t.scope.outer
		ascend()
	}
}

func (t *translator) subquery() query {
	t.expect("(")
	q := t.query(false)
	t.expect(")")
	return q
}

// query reads a whole query. The outermost is the one whose rows go to the client.
func (t *translator) query(outermost bool) query {
	defer t.enter()()
	for more := t.accept("WITH"); more; more = t.accept(",") {
		if t.peek().is("RECURSIVE") {
			refuse(-96, "Recursive WITH is not supported")
		}
		name, columns := t.name(), []string(nil)
		if t.peek().is("(") {
			columns = bracketed(&t.cursor, t.name)
		}
		t.expect("AS")
		t.scope.queries[strings.ToUpper(name)] = t.subquery().renamed(columns)
	}
	setOperators := []string{"UNION", "EXCEPT", "INTERSECT"}
	if !t.peek().is("(") && !t.tokens[t.find(setOperators...)].is(setOperators...) {
		return t.simpleQuery(outermost, true)
	}
	arm := func() query {
		if t.peek().is("(") {
			return t.subquery()
		}
		return t.simpleQuery(false, false)
	}
	arms, operators := []query{arm()}, []string{""}
	for t.peek().is(setOperators...) {
		operator := " " + t.next().text + " "
		if t.accept("ALL") {
			operator += "ALL "
		}
		arms = append(arms, arm())
		operators = append(operators, operator)
	}
	all := t.querySource(t.combine(arms, operators))
	t.scope.sources = []*source{all}
	return query{"SELECT " + selectList(all.columns) + " FROM " + all.sql + t.ending(all.columns, "", outermost), all.columns}
}

// combine gives the same column of each arm one type.
func (t *translator) combine(arms []query, operators []string) query {
	outputs := slices.Clone(arms[0].outputs)
	for _, arm := range arms {
		if len(arm.outputs) != len(outputs) {
			refuse(-9, "One side has %d columns, and another %d", len(outputs), len(arm.outputs))
		}
		for i, e := range arm.outputs {
			outputs[i] = expr{name: outputs[i].name, sqlType: eitherType(outputs[i], e)}
		}
	}
	var sql strings.Builder
	for n, arm := range arms {
		s := t.querySource(arm)
		for i, e := range s.columns {
			s.columns[i] = t.as(outputs[i].sqlType, e)
		}
		sql.WriteString(operators[n] + "SELECT " + selectList(s.columns) + " FROM " + s.sql)
	}
	return query{sql.String(), outputs}
}

// simpleQuery reads FROM before the select list, which needs its names.
func (t *translator) simpleQuery(outermost, mayOrder bool) query {
	defer t.enter()()
	t.expect("SELECT")
	distinct, top := !t.accept("ALL") && t.accept("DISTINCT"), ""
	if t.accept("TOP", "ALL") {
		top = "-1"
	} else if t.accept("TOP") {
		top = t.as(bigintType, t.rowCount()).sql
	}
	listStart, clauses := t.at, ""
	t.at = t.find("FROM", "UNION", "EXCEPT", "INTERSECT")
	if t.accept("FROM") {
		clauses = " FROM " + t.from()
	}
	fromEnd := t.at
	t.at = listStart
	outputs := slices.Concat(list(&t.cursor, t.selectItem)...)
	if clauses != "" {
		t.expect("FROM")
		t.at = fromEnd
	}
	if t.accept("WHERE") {
		clauses += " WHERE " + t.condition()
	}
	var groups []expr
	if t.accept("GROUP", "BY") {
		groups = list(&t.cursor, func() expr { return t.sortKey(outputs, false) })
		clauses += " GROUP BY " + joined(groups, expr.collated)
	}
	if t.accept("HAVING") {
		clauses += " HAVING " + t.condition()
	}
	t.finishOutputs(outputs, groups, distinct)
	if mayOrder {
		clauses += t.ending(outputs, top, outermost)
	} else if top != "" {
		clauses += " LIMIT " + top
	}
	sql := map[bool]string{false: "SELECT ", true: "SELECT DISTINCT "}[distinct] + selectList(outputs)
	// Aggregates see uncommitted rows at every isolation level.
	if outermost && !distinct && groups == nil && !t.scope.aggregated {
		for _, s := range t.scope.sources {
			if s.table != nil {
				sql = sql + ", " + s.id + ".id"
				t.locked = append(t.locked, s.table)
			}
		}
	}
	return query{sql + clauses, outputs}
}

func (t *translator) rowCount() expr {
	if kind := t.peek().kind; kind != numberToken && kind != parameterToken && !t.peek().is("(") {
		t.unexpected(-1, "A number of rows")
	}
	return t.term()
}

// finishOutputs names the expressions, and gives a grouped column as it collates: in upper case.
func (t *translator) finishOutputs(outputs, groups []expr, distinct bool) {
	for i, e := range outputs {
		if e.name == "" || strings.HasSuffix(e.name, "\x00") {
			outputs[i].name = cmp.Or(strings.TrimSuffix(e.name, "\x00"), "Expression_") + strconv.Itoa(i+1)
		}
		grouped := slices.ContainsFunc(groups, func(group expr) bool { return group.sql == e.sql && !group.verbatim })
		if e.isColumn && e.class() == text && e.folds && !e.verbatim && (distinct || grouped) {
			outputs[i].sql = t.upper(e).sql
		}
	}
}

func (t *translator) selectItem() (outputs []expr) {
	var qualifier tableName
	start := t.at
	for t.peek().isName() && t.ahead(1).is(".") {
		qualifier = tableName{qualifier.name, t.next().text}
		t.next()
	}
	if t.accept("*") {
		for _, s := range t.scope.sources {
			if s.answersTo(qualifier) {
				outputs = append(outputs, s.columns...)
			}
		}
		if outputs == nil {
			refuse(-23, "There is no table for the *")
		}
		return outputs
	}
	t.at = start
	e := t.value()
	if alias, ok := t.alias(); ok {
		e.name = alias
	} else if !e.isColumn && !e.verbatim {
		e.name += "\x00" // to be numbered
	}
	return []expr{e}
}

// sortKey reads an expression, or an output's name or number. In ORDER BY an output's name comes before a column's.
func (t *translator) sortKey(outputs []expr, ordering bool) expr {
	next := t.peek()
	after := t.ahead(1)
	if alone := after.kind != symbolToken || after.is(",", ")"); !alone || outputs == nil {
		return t.value()
	} else if next.kind == numberToken {
		n := t.integer()
		if n < 1 || n > len(outputs) {
			refuse(-5, "The result has no column %d", n)
		}
		return outputs[n-1]
	}
	i := slices.IndexFunc(outputs, func(e expr) bool { return next.isName() && strings.EqualFold(e.name, next.text) })
	if i < 0 || !ordering && attempt(func() { t.resolve(tableName{}, next.text) }) == nil {
		return t.value()
	}
	t.next()
	return outputs[i]
}

func (t *translator) orderBy(outputs []expr) string {
	if !t.accept("ORDER", "BY") {
		return ""
	}
	return " ORDER BY " + strings.Join(list(&t.cursor, func() string {
		key := t.sortKey(outputs, true)
		key.sql = "coalesce(" + key.sql + ", NULL)" // so that a constant is not taken for a column's number
		if !t.accept("ASC") && t.accept("DESC") {
			return key.collated() + " DESC"
		}
		return key.collated()
	}), ", ")
}

// ending reads ORDER BY and the limit on the rows, unless TOP has given that.
func (t *translator) ending(outputs []expr, top string, outermost bool) string {
	order := t.orderBy(outputs)
	limit := top
	offset := "0"
	count := func() string { return t.as(bigintType, t.rowCount()).sql }
	limitTo := func() {
		if limit != "" {
			refuse(-386, "Use only one of TOP, LIMIT and FETCH")
		}
		limit = count()
	}
	rows := func() { _ = t.accept("ROWS") || t.accept("ROW") }
	if t.accept("LIMIT") {
		limitTo()
	}
	if t.accept("OFFSET") {
		offset = count()
		rows()
	}
	if t.accept("FETCH", "FIRST") || t.accept("FETCH", "NEXT") {
		limitTo()
		rows()
		t.expect("ONLY")
	}
	if order != "" && limit == "" && !outermost {
		refuse(-1, "ORDER BY in a subquery or a view needs TOP")
	} else if limit == "" && offset == "0" {
		return order
	}
	return order + " LIMIT " + cmp.Or(limit, "-1") + " OFFSET " + offset
}
