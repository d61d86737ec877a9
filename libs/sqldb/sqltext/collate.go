package sqltext

import (
	"errors"
	"slices"
	"strings"
)

// Collating returns the syntax with a collation for some columns, which it adds wherever a
// statement compares or sorts by one, or by an alias of one. Definitions are left as they are
// written, since the database would keep them for programs that lack the collation.
func (s *Syntax) Collating(collation string, columns []string) *Syntax {
	own := *s
	own.collation, own.collated = collation, columns
	return &own
}

var errSortedByPosition = errors.New("ORDER BY a position may sort long decimals as text here; write the column's name")

// collatedNames lists the names that take the collation in the statement.
func (w *writer) collatedNames() []string {
	isDefinition := w.at(0).is("create", "alter") && (w.outermost("table") < 0 || w.outermost("as") < 0)
	if len(w.collated) == 0 || isDefinition {
		return nil
	}
	names := slices.Clone(w.collated)
	for i, t := range w.tokens {
		if !t.isNamed(names) {
			continue
		}
		end := i
		if w.isExtreme(w.startOfName(i), i) {
			end++
		}
		if w.at(end + 1).is("as") {
			names = append(names, w.at(end+2).name())
		}
	}
	return names
}

// collate returns what follows the token at i: the collation, or nothing.
func (w *writer) collate(i int, names []string) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	t, next := w.tokens[i], w.at(i+1)
	if t.kind == word && strings.Trim(t.text, "0123456789") == "" && w.sortsBy(i) && w.maySelect(names) {
		return "", errSortedByPosition
	}
	if !t.isNamed(names) || next.is("(", ".", "collate") {
		return "", nil
	}
	start := w.startOfName(i)
	previous := w.at(start - 1)
	isAssigned := previous.is("set", ",") && next.is("=")
	isCompared := next.is("<", ">", "=", "!", "between", "in", "not") || previous.is("<", ">", "=", "between")
	isSorted := w.innermost().ordering && previous.is("by", ",")
	if isCompared && !isAssigned || isSorted || w.isExtreme(start, i) {
		return " COLLATE " + w.collation, nil
	}
	return "", nil
}

// maySelect reports whether the statement has one of the names, or selects every column.
func (w *writer) maySelect(names []string) bool {
	for i, t := range w.tokens {
		if t.isNamed(names) || t.is("*") && w.at(i-1).is("select", "distinct", ",", ".") {
			return true
		}
	}
	return false
}

// startOfName returns where a column's name begins, with those of its table and schema.
func (w *writer) startOfName(i int) int {
	for w.at(i - 1).is(".") {
		i -= 2
	}
	return i
}

// isExtreme reports whether the tokens from first to last are the argument of MIN or MAX.
func (w *writer) isExtreme(first, last int) bool {
	return w.at(first-2).is("min", "max") && w.at(first-1).is("(") && w.at(last+1).is(")")
}

// name returns the name that a token spells, or "".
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
