package format

import (
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// withFileColumn gives a table a last column, in which every row has the name of the file.
func withFileColumn(table Table, column, file string) (Table, error) {
	if len(table.Columns()) == 0 {
		return table, nil // it has no rows either
	}
	if rows.MatchNames([]string{column}, rows.Names(PlainColumns(table.Columns())))[0] >= 0 {
		return nil, rows.Errorf("the file has a column %q of its own; give `file_column` another name, or `rename` that one", column)
	}
	return &namedTable{Table: table, column: rows.Column{Name: column}, file: []byte(file)}, nil
}

type namedTable struct {
	Table
	column rows.Column
	file   []byte
}

func (t *namedTable) Columns() []Column {
	return append(slices.Clone(t.Table.Columns()), Column{Column: t.column})
}

func (t *namedTable) Open(types []rows.Type) (Rows, error) {
	opened, err := t.Table.Open(types[:len(types)-1])
	if err != nil {
		return nil, err
	}
	return &namedRows{Rows: opened, table: t}, nil
}

type namedRows struct {
	Rows
	table  *namedTable
	values [][]byte
}

func (r *namedRows) Columns() []rows.Column {
	return append(slices.Clone(r.Rows.Columns()), r.table.column)
}

func (r *namedRows) Values() [][]byte {
	r.values = append(r.values[:0], r.Rows.Values()...)
	r.values = append(r.values, r.table.file)
	return r.values
}

func (r *namedRows) Text() string { return textOf(r.Rows) }

// textOf returns the current row as its file has it, or else its values.
func textOf(source Rows) string {
	if quoter, ok := source.(Quoter); ok {
		return quoter.Text()
	}
	return rows.AsText(source.Values())
}
