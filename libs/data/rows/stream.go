package rows

import (
	"cmp"
	"maps"
	"slices"
)

// FromSlice returns a reader of rows that are in memory.
func FromSlice(columns []Column, values [][][]byte) Reader {
	return &sliceReader{columns: columns, values: values}
}

type sliceReader struct {
	Counter
	columns []Column
	values  [][][]byte
}

func (r *sliceReader) Columns() []Column { return r.columns }
func (r *sliceReader) Values() [][]byte  { return r.values[r.Count-1] }
func (r *sliceReader) Err() error        { return nil }

func (r *sliceReader) Next() bool {
	if r.Count == len(r.values) {
		return false
	}
	r.Count++
	return true
}

// WithColumns returns the same rows under another description.
func WithColumns(source Reader, columns []Column) Reader { return &described{source, columns} }

type described struct {
	Reader
	columns []Column
}

func (r *described) Columns() []Column { return r.columns }

// Watch returns the same rows, and shows each to visit as it passes. An error of visit's ends them.
func Watch(source Reader, visit func(values [][]byte) error) Reader {
	return &watched{Reader: source, visit: visit}
}

type watched struct {
	Reader
	visit func(values [][]byte) error
	err   error
}

func (r *watched) Next() bool {
	if r.err != nil || !r.Reader.Next() {
		return false
	}
	r.err = r.visit(r.Reader.Values())
	return r.err == nil
}

func (r *watched) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.Reader.Err()
}

// AtEnd returns the same rows. Once they have all been read, an error of conclude's ends them.
func AtEnd(source Reader, conclude func() error) Reader {
	return &concluded{Reader: source, conclude: conclude}
}

type concluded struct {
	Reader
	conclude func() error
	ended    bool
	err      error
}

func (r *concluded) Next() bool {
	if r.ended {
		return false
	}
	r.ended = !r.Reader.Next()
	if r.ended && r.Reader.Err() == nil {
		r.err = r.conclude()
	}
	return !r.ended
}

func (r *concluded) Err() error { return cmp.Or(r.err, r.Reader.Err()) }

// Peek reports whether source has a row, and returns all its rows, with that one.
func Peek(source Reader) (_ Reader, hasRows bool) {
	hasRows = source.Next()
	return &peeked{Reader: source, more: hasRows}, hasRows
}

type peeked struct {
	Reader
	more, begun bool
}

func (r *peeked) Next() bool {
	if r.begun && r.more {
		r.more = r.Reader.Next()
	}
	r.begun = true
	return r.more
}

// Select returns the columns of source that have these indexes.
func Select(source Reader, indexes []int) Reader {
	r := &edited{Reader: source, values: make([][]byte, len(indexes))}
	for _, i := range indexes {
		r.columns = append(r.columns, source.Columns()[i])
	}
	r.edit = func(values [][]byte) {
		for to, from := range indexes {
			r.values[to] = values[from]
		}
	}
	return r
}

// WithConstants returns the rows with further columns, each of which has one value in all of them.
func WithConstants(source Reader, columns []Column, values [][]byte) Reader {
	if len(columns) == 0 {
		return source
	}
	own := make([][]byte, len(source.Columns()))
	r := &edited{Reader: source, columns: slices.Concat(source.Columns(), columns), values: slices.Concat(own, values)}
	r.edit = func(values [][]byte) { copy(r.values, values) }
	return r
}

// WithNulls returns the rows with NULL in place of each value that is one of the texts.
func WithNulls(source Reader, texts []string) Reader {
	if len(texts) == 0 {
		return source
	}
	r := &edited{Reader: source, columns: source.Columns(), values: make([][]byte, len(source.Columns()))}
	r.edit = func(values [][]byte) {
		for i, value := range values {
			r.values[i] = value
			if slices.Contains(texts, string(value)) {
				r.values[i] = nil
			}
		}
	}
	return r
}

// edited is rows whose values edit makes from those of their source.
type edited struct {
	Reader
	columns []Column
	values  [][]byte
	edit    func(values [][]byte)
}

func (r *edited) Columns() []Column { return r.columns }
func (r *edited) Values() [][]byte  { return r.values }

func (r *edited) Next() bool {
	if !r.Reader.Next() {
		return false
	}
	r.edit(r.Reader.Values())
	return true
}

// Rename returns the rows with other names for some columns. It takes the new names by the old ones.
func Rename(source Reader, renames map[string]string) (Reader, error) {
	if len(renames) == 0 {
		return source, nil
	}
	names := Names(source.Columns())
	if err := ApplyRenames(names, renames); err != nil {
		return nil, err
	}
	columns := slices.Clone(source.Columns())
	for i, name := range names {
		columns[i].Name = name
	}
	return WithColumns(source, columns), nil
}

// ApplyRenames changes names as a task's `rename` asks.
func ApplyRenames(names []string, renames map[string]string) error {
	renamed, err := ByColumn(names, renames, "rename")
	if err != nil {
		return err
	}
	for i, name := range renamed {
		names[i] = name
	}
	for _, i := range slices.Sorted(maps.Keys(renamed)) {
		isTaken := slices.Contains(names[:i], names[i]) || slices.Contains(names[i+1:], names[i])
		if names[i] == "" || isTaken {
			return Errorf("`rename` gives a column the name %q, which is empty or taken", names[i])
		}
	}
	return nil
}
