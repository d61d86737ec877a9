// Package rowstest holds the contract of [rows.Reader], which the rows of every file, database and frame keep.
package rowstest

import (
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// Null stands for NULL in what [Read] returns.
const Null = "∅"

// Read returns all of a reader's rows as text, and fails the test wherever the reader breaks its contract.
func Read(t testing.TB, reader rows.Reader) (all [][]string) {
	t.Helper()
	columns := reader.Columns()
	var positions []rows.Position
	for reader.Next() {
		values := reader.Values()
		if len(values) != len(columns) {
			t.Fatalf("%s has %d values for %d columns", reader.Position(), len(values), len(columns))
		}
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = Null
			if value != nil {
				texts[i] = string(value)
				checkValue(t, columns[i], value)
			}
		}
		all = append(all, texts)
		positions = append(positions, reader.Position())
	}
	if err := reader.Err(); err != nil {
		t.Fatalf("after %d rows: %v", len(all), err)
	}
	if reader.Next() {
		t.Error("Next gives a row after the end")
	}
	for i, want := range positions {
		got, err := reader.PositionOf(i + 1)
		if err != nil || got != want || got == (rows.Position{}) {
			t.Errorf("row %d was at %s, and is now said to be at %s, %v", i+1, want, got, err)
		}
	}
	return all
}

// checkValue holds a column to what it promises: no value if it is Empty, and only values of its type if it is Verified.
func checkValue(t testing.TB, column rows.Column, value []byte) {
	t.Helper()
	if column.Empty {
		t.Errorf("the column %q is empty, and has %q", column.Name, value)
	}
	if !column.Verified || rows.IsSpecial(column.Type, value) {
		return
	}
	asText := rows.FromSlice([]rows.Column{{Name: column.Name}}, [][][]byte{{value}})
	converted := rows.Convert(asText, []rows.Target{{Column: rows.Column{Name: column.Name, Type: column.Type}}})
	if !converted.Next() {
		t.Errorf("a verified %s is not one: %v", column.Type, converted.Err())
	}
}
