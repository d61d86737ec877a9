package load

import (
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// Hints returns the types that are not for a reader of plain text to infer.
func (t *Target) Hints() rows.Hints {
	hints := rows.Hints{Declared: map[string]rows.Type{}, Existing: map[string]rows.Type{}, Widening: map[string]rows.Type{}}
	for _, c := range t.existing {
		if t.keeps(c) {
			hints.Existing[c.Name] = c.Type
		} else if t.guarded[c.Name] {
			hints.Widening[c.Name] = c.Type
		}
	}
	for i, j := range match(t.declared, t.existing) {
		c := t.declared[i]
		mustStayAsItIs := false
		if j >= 0 && !t.reshapes {
			mustStayAsItIs = c.Type == rows.Text // so that 007 does not become 7
			c.Type = t.existing[j].Type          // or the server would parse 03/04/2026 by its own rules
		}
		if c.Automatic || mustStayAsItIs { // the file need not have an automatic one
			hints.Existing[c.Name] = c.Type
		} else {
			hints.Declared[c.Name] = c.Type
		}
	}
	return hints
}

// FitNames returns the columns of a file under names that the database allows, with a note for each that is shortened.
func FitNames(session sqldb.Session, columns []rows.Column) (fitting []rows.Column, notes []string) {
	fitting = slices.Clone(columns)
	for i, name := range rows.ShortenNames(rows.Names(columns), session.Syntax().FitsName) {
		if name != columns[i].Name {
			notes = append(notes, fmt.Sprintf("The heading %q is too long for the database, so its column is %q; `rename` can give it another name.", columns[i].Name, name))
		}
		fitting[i].Name = name
	}
	return fitting, notes
}

// keeps reports whether a column of the table keeps its very type, whatever the source holds.
func (t *Target) keeps(c sqldb.Column) bool {
	mayChange := t.allowed.ChangeColumns && c.Type.Inferred() != rows.Text // which holds any value as it is
	return !t.reshapes || c.Pinned || c.Settled && !mayChange
}

// columnsFor pairs a source's columns with the table's by name, in any order and letter case.
func (t *Target) columnsFor(source []rows.Column) ([]sqldb.Column, error) {
	names := rows.Names(source)
	columns := make([]sqldb.Column, len(source))
	for i, j := range rows.MatchNames(names, sqldb.Names(t.existing)) {
		switch {
		case j >= 0:
			columns[i] = t.columnFor(t.existing[j], source[i])
		case t.reshapes:
			columns[i].Column = source[i]
		default:
			return nil, rows.Errorf("table %s has no column %q (see `rename`)%s", t.Name(), names[i], tasks.SuggestOrList(names[i], sqldb.Names(t.existing)))
		}
	}
	for d, i := range rows.MatchNames(sqldb.Names(t.declared), names) {
		declared := t.declared[d]
		switch {
		case i < 0 && !declared.Automatic:
			return nil, rows.Errorf("there is no column %q, which `columns` names%s", declared.Name, tasks.SuggestOrList(declared.Name, names))
		case i < 0:
		case t.reshapes:
			declared.Name = columns[i].Name
			columns[i] = declared
		default:
			columns[i].Declared = declared.Type.IsNumber()
		}
	}
	return columns, t.refuseDrops(columns)
}

// columnFor returns the column that takes a source's values, where the table has one of that name.
func (t *Target) columnFor(old sqldb.Column, source rows.Column) sqldb.Column {
	isSameKind := old.Type.Inferred() == source.Type.Inferred()
	isGuarded := t.guarded[old.Name]
	switch {
	case t.keeps(old), source.Empty, old.Type.Includes(source.Type), isSameKind && old.Settled:
		return old
	case isGuarded && !isSameKind && !source.Type.Includes(old.Type):
		return old
	}
	fresh := sqldb.NewColumn(old.Name, rows.Target{Column: source})
	if isGuarded { // so Sluice picks its size afresh
		fresh.Native = ""
	}
	if isGuarded && isSameKind && old.Type != source.Type {
		fresh.Type = old.Type.Inferred()
	}
	return fresh
}
