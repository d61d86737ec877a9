package sqltext

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// postgresTypes has the type of each [constantKind]. Text and NULL are sent without one.
var postgresTypes = [...]struct {
	oid  uint32
	name string
}{
	textConstant: {0, "text"}, null: {0, "text"}, boolean: {pgtype.BoolOID, "bool"},
	notANumber: {pgtype.Float8OID, "float8"}, fraction: {pgtype.NumericOID, "numeric"},
	longInteger: {pgtype.Int8OID, "int8"}, integer: {pgtype.Int4OID, "int4"},
	zonedTime: {pgtype.TimestamptzOID, "timestamptz"}, naiveTime: {pgtype.TimestampOID, "timestamp"}, date: {pgtype.DateOID, "date"},
}

// formatTyped binds or formats a constant so that PostgreSQL gives it the same type either way.
func (w *writer) formatTyped(i int, c constant) string {
	if w.binds {
		var bytes []byte
		if c.kind != null {
			bytes = append([]byte{}, c.text...)
		}
		w.values = append(w.values, bytes)
		w.types = append(w.types, postgresTypes[c.kind].oid)
		return "$" + strconv.Itoa(len(w.values))
	}
	needsCast := c.isTime() || c.kind == notANumber
	switch {
	// SET, a sequence's options and DATE '…' take a bare constant, and no expression.
	case c.kind == textConstant, needsCast && (w.verb == "SET" || w.at(i-1).is("date", "timestamp", "timestamptz", "zone")):
		return w.String(c.text)
	case needsCast:
		return w.String(c.text) + "::" + postgresTypes[c.kind].name
	case c.text[0] == '-' && w.at(i+1).is("::"):
		return "(" + c.text + ")" // a cast binds more tightly than the sign
	}
	return c.text
}

// formatArray formats a list that does not follow IN: as an array, or as JSON if it is cast to that.
func (w *writer) formatArray(i int, list *template.List) (string, error) {
	before := w.at(i - 2)
	opener := w.at(i - 1)
	next := w.at(i + 1)
	switch {
	case before.is("array") && opener.is("[") && next.is("]"):
		return w.formatItems(i, list)
	case next.is("::") && w.at(i+2).is("json", "jsonb") && !w.at(i+3).is("["):
		return w.formatConstant(i, list)
	}
	array, element, err := arrayOf(list)
	if err != nil {
		return "", err
	}
	text := w.formatTyped(i, constant{text: array})
	isQuantified := before.is("any", "all", "some") && opener.is("(") && next.is(")")
	if isQuantified && element == "text" || next.is("::") {
		return text, nil // the other operand or the author's cast gives the type
	}
	// With no type it could be taken for a text that happens to be in braces.
	return "(" + text + "::" + element + "[])", nil
}

var escapeElement = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

// arrayOf formats a list as an array constant, and names a type that holds its items.
func arrayOf(list *template.List) (array, element string, err error) {
	items, widest := make([]string, len(list.Items())), null
	for n, item := range list.Items() {
		c, err := constantOf(item)
		if err != nil {
			return "", "", fmt.Errorf("item %d: %w", n, err)
		}
		items[n] = c.text
		widest = min(widest, c.kind)
		if c.kind != null {
			items[n] = `"` + escapeElement.Replace(c.text) + `"`
		}
	}
	return "{" + strings.Join(items, ",") + "}", postgresTypes[widest].name, nil
}

// formatEmptyIn stands in for [NOT] IN and an empty list, if those start at i, and counts their tokens.
// PostgreSQL has no IN (), and no query of no rows that compares with every type.
func (w *writer) formatEmptyIn(i int) (text string, size int) {
	in, text := i, "= ANY('{}')"
	if w.at(i).is("not") {
		in = i + 1
		text = "<> ALL('{}')"
	}
	if !w.postgres || !w.at(in).is("in") {
		return "", 0
	}
	list, last := in+1, in+1
	if w.at(list).is("(") && w.at(list+2).is(")") {
		list = in + 2
		last = in + 3
	}
	segment, ok := w.loneSegment(list)
	if items, isList := segment.Value.(*template.List); !ok || !isList || len(items.Items()) > 0 {
		return "", 0
	}
	return w.separate(i, last, text), last + 1 - i
}
