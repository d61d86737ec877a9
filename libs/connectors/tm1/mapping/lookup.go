package mapping

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
)

// A Lookup is one step's mapping table. It is indexed once for all the slices that share it, and is safe for concurrent use.
type Lookup struct {
	*Table

	mu sync.Mutex
	// indexes has one index for each set of join columns, which depends on the data.
	indexes map[string]*index
}

// Lookup applies the step's mapping_filter to its table.
func (s *Step) Lookup(table *Table) (*Lookup, error) {
	if table == nil {
		return nil, errors.New("the step has no mapping table, and there is no shared_mapping")
	} else if len(table.Columns) == 0 {
		return nil, errors.New("the mapping table is empty")
	}
	table, err := filter(table, "the mapping table", s.Filter)
	if err != nil {
		return nil, fmt.Errorf("mapping_filter: %w", err)
	}
	return &Lookup{Table: table, indexes: map[string]*index{}}, nil
}

// An index maps a key of its grouping to the table's row, or to ambiguous.
type index struct {
	grouping *grouping
	rows     map[string]int32
}

// indexBy counts rows that agree in the wanted columns as one. If strict, it leaves out a row in which one of those is empty.
func (l *Lookup) indexBy(columns, wanted []*Column, strict bool) *index {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := fmt.Sprintf("%q", l.only(columns).Names())
	if l.indexes[id] != nil {
		return l.indexes[id]
	}
	keys, rows := groupBy(columns), make(map[string]int32, l.Rows)
	for row := range l.Rows {
		isNull := func(c *Column) bool { return c.At(row).Kind == tm1.Null }
		if slices.ContainsFunc(columns, isNull) || strict && slices.ContainsFunc(wanted, isNull) {
			continue
		}
		earlier, repeated := rows[string(keys.keyOf(row))]
		if !repeated {
			rows[string(keys.key)] = int32(row)
		} else if earlier >= 0 && slices.ContainsFunc(wanted, func(c *Column) bool { return c.key(c.At(row)) != c.key(c.At(int(earlier))) }) {
			rows[string(keys.key)] = ambiguous
		}
	}
	l.indexes[id] = &index{keys, rows}
	return l.indexes[id]
}

// A grouping gives rows that agree in some columns the same key.
type grouping struct {
	columns []*Column
	// known numbers each column's values from 1, and ids has those numbers by column and code.
	known []map[string]int32
	ids   [][]int32
	key   []byte
}

func groupBy(columns []*Column) *grouping {
	g := &grouping{columns: columns}
	for _, column := range columns {
		known, ids := map[string]int32{}, make([]int32, len(column.Values))
		for code, value := range column.Values {
			key := column.key(value)
			if known[key] == 0 {
				known[key] = int32(len(known) + 1)
			}
			ids[code] = known[key]
		}
		g.known = append(g.known, known)
		g.ids = append(g.ids, ids)
	}
	return g
}

// over returns a grouping of another table's columns that uses g's keys, so that matching rows get the same key.
func (g *grouping) over(columns []*Column) *grouping {
	other := &grouping{columns: columns}
	for i, column := range columns {
		ids := make([]int32, len(column.Values))
		for code, value := range column.Values {
			ids[code] = g.known[i][column.key(value)]
		}
		other.ids = append(other.ids, ids)
	}
	return other
}

// keyOf returns a row's key, which is valid until the next call.
func (g *grouping) keyOf(row int) []byte {
	g.key = g.key[:0]
	for i, column := range g.columns {
		g.key = binary.LittleEndian.AppendUint32(g.key, uint32(g.ids[i][column.Codes[row]]))
	}
	return g.key
}

// groups returns the first row of each group, and the index of each row's group.
func (g *grouping) groups(rows int) (firsts, of []int32) {
	known := map[string]int32{}
	for row := range rows {
		group, seen := known[string(g.keyOf(row))]
		if !seen {
			group = int32(len(firsts))
			firsts = append(firsts, int32(row))
			known[string(g.key)] = group
		}
		of = append(of, group)
	}
	return firsts, of
}
