package sqltext

import (
	"slices"
	"strings"
)

// A resultColumn is an item of a SELECT's list.
type resultColumn struct {
	// source is the column whose values it gives, by itself or as its MIN or MAX, or else *.
	// It and alias are empty for any other expression.
	source, alias token
}

func (c resultColumn) isStar() bool { return c.source.is("*") }

// afterResults lists what may follow a SELECT's list.
var afterResults = []string{")", ";", "from", "where", "group", "order", "limit", "union", "except", "intersect"}

// resultColumns reads the list of the SELECT at i.
func (ts tokens) resultColumns(i int) (columns []resultColumn) {
	if ts.at(i+1).is("distinct", "all") {
		i++
	}
	start, depth := i+1, 0
	for end := start; ; end++ {
		t := ts.at(end)
		isLast := end >= len(ts) || depth == 0 && t.is(afterResults...)
		switch {
		case isLast:
			return append(columns, ts[start:end].asResultColumn())
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is(",") && depth == 0:
			columns = append(columns, ts[start:end].asResultColumn())
			start = end + 1
		}
	}
}

// asResultColumn reads tokens that are one item of a SELECT's list.
func (ts tokens) asResultColumn() resultColumn {
	source := ts.endOfName(0)
	next := source + 1
	if ts.at(0).is("min", "max") && ts.at(1).is("(") {
		source = ts.endOfName(2)
		next = source + 2
	}
	if ts.at(next).is("as") {
		next++
	}
	if len(ts) > next+1 {
		return resultColumn{}
	}
	return resultColumn{source: ts.at(source), alias: ts.at(next)}
}

// selectsBefore returns the places of the SELECTs that make up the query in which the token at i is.
func (ts tokens) selectsBefore(i int) (places []int) {
	for depth := 0; i >= 0 && depth >= 0; i-- {
		switch t := ts[i]; {
		case t.is(")"):
			depth++
		case t.is("("):
			depth--
		case t.is("select") && depth == 0:
			places = append(places, i)
		}
	}
	return places
}

// startOfName returns where a column's name begins, with those of its table and schema.
func (ts tokens) startOfName(i int) int {
	for ts.at(i - 1).is(".") {
		i -= 2
	}
	return i
}

// endOfName returns where a name that may start with those of its schema and table ends.
func (ts tokens) endOfName(i int) int {
	for ts.at(i + 1).is(".") {
		i += 2
	}
	return i
}

// name returns the name that a token stands for, or "".
func (t token) name() string {
	if t.kind == quotedName {
		return unquote(t.text)
	}
	if t.kind == word {
		return t.text
	}
	return ""
}

func (t token) isNamed(names []string) bool {
	name := t.name()
	return name != "" && slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}
