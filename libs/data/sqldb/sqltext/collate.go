package sqltext

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Collating returns a copy of the syntax that applies a collation wherever a statement compares or sorts by one of
// the columns, or by an alias of one. Views and triggers are also used by programs that lack the collation, so in
// those the column is cast to a float wherever its order matters.
func (s *Syntax) Collating(collation string, columns []string) *Syntax {
	own := *s
	own.collation = collation
	own.collated = columns
	return &own
}

var errSortedByPosition = errors.New("ORDER BY a position may sort long decimals as text here; write the column's name")

// creates reports whether the statement creates one of those kinds of object.
func (w *writer) creates(kinds ...string) bool {
	return w.at(0).is("create") && (w.at(1).is(kinds...) || w.at(1).is("temp", "temporary") && w.at(2).is(kinds...))
}

// isStored reports whether the statement creates a view or a trigger, whose queries the database stores.
func (w *writer) isStored() bool { return w.creates("view", "trigger") }

// collatedNames lists the names that take the collation in the statement: the columns', and their aliases.
func (w *writer) collatedNames() []string {
	hasQuery := !w.at(0).is("create", "alter") || w.isStored() || w.creates("table") && w.outermost("as") >= 0
	if len(w.collated) == 0 || !hasQuery {
		return nil
	}
	var results []resultColumn
	for i, t := range w.tokens {
		if t.is("select") {
			results = append(results, w.resultColumns(i)...)
		}
	}
	names := slices.Clone(w.collated)
	hasNewAlias := func(c resultColumn) bool {
		return c.source.isNamed(names) && c.alias.name() != "" && !c.alias.isNamed(names)
	}
	for {
		i := slices.IndexFunc(results, hasNewAlias)
		if i < 0 {
			return names
		}
		names = append(names, results[i].alias.name())
	}
}

// collate returns the text of the token at i, with the collation or cast that makes long decimals compare as
// numbers.
func (w *writer) collate(i int, text string, names []string) (string, error) {
	if len(names) == 0 {
		return text, nil
	}
	if position, err := strconv.Atoi(w.tokens[i].text); err == nil && w.sortsBy(i) {
		collation, err := w.collationOfPosition(i, position, names)
		return text + collation, err
	}
	first := w.startOfName(i)
	last := w.endOfName(i)
	if !w.at(last).isNamed(names) || w.at(last+1).is("(", "collate") {
		return text, nil
	}
	isOrdered := w.isOrdered(first, last)
	if w.isStored() {
		if isOrdered && i == first {
			text = "CAST(" + text
		}
		if isOrdered && i == last {
			text += " AS REAL)"
		}
		return text, nil
	}
	if i == last && (isOrdered || w.isEquated(first, last)) {
		text += " COLLATE " + w.collation
	}
	return text, nil
}

// collationOfPosition returns the COLLATE clause, if one is needed, for a column number as in ORDER BY 2.
func (w *writer) collationOfPosition(i, position int, names []string) (string, error) {
	isCollated := false
	for _, selectAt := range w.selectsBefore(i) {
		results := w.resultColumns(selectAt)
		if position < 1 || slices.ContainsFunc(results[:min(position, len(results))], resultColumn.isStar) {
			return "", errSortedByPosition
		}
		isCollated = isCollated || position <= len(results) && results[position-1].source.isNamed(names)
	}
	switch {
	case !isCollated:
		return "", nil
	case w.isStored():
		return "", errSortedByPosition
	default:
		return " COLLATE " + w.collation, nil
	}
}

// isOrdered reports whether the order of its values matters, for the column from first to last.
func (w *writer) isOrdered(first, last int) bool {
	previous, next := w.around(first, last)
	isUnequal := w.at(next).is("<") && w.at(next+1).is(">") || w.at(previous-1).is("<") && w.at(previous).is(">")
	isLeft := w.at(next).is("<", ">", "between") || w.at(next).is("not") && w.at(next+1).is("between")
	isRight := w.at(previous).is("<", ">", "between") || w.at(previous-1).is("<", ">") && w.at(previous).is("=")
	// The brackets that only group the column have been entered already.
	depth := len(w.brackets) - (first - previous)
	isSorted := w.brackets[depth].ordering && w.at(previous).is("by", ",")
	isArgument := w.at(previous).is("(", "distinct") && w.at(next).is(")")
	isExtreme := isArgument && slices.Contains([]string{"min", "max"}, strings.ToLower(w.brackets[depth].function))
	isCompared := (isLeft || isRight) && !isUnequal
	return isCompared || isSorted || isExtreme
}

// isEquated reports whether the column from first to last is tested for being equal to something.
func (w *writer) isEquated(first, last int) bool {
	previous, next := w.around(first, last)
	isSet := func(t token) bool { return t.is("set") }
	if w.at(previous).is("set", ",") && w.at(next).is("=") && slices.ContainsFunc(w.tokens[:first], isSet) {
		return false
	}
	return w.at(next).is("=", "!", "<", "in", "not", "is") || w.at(previous).is("=", ">")
}

// around returns the places of the tokens before and after an operand, beyond any brackets that only group it.
func (w *writer) around(first, last int) (previous, next int) {
	previous = first - 1
	next = last + 1
	for w.at(previous).is("(") && w.at(next).is(")") && w.at(previous-1).is(beforeOperand...) {
		previous--
		next++
	}
	return previous, next
}

// beforeOperand lists the tokens after which a bracket opens neither a call nor a list of names.
var beforeOperand = []string{"(", ",", "<", ">", "=", "where", "having", "on", "when", "and", "or", "not", "between", "by"}
