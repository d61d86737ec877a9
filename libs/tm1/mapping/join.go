package mapping

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/tm1"
)

const (
	unmatched = -1
	ambiguous = -2
)

// A grouping gives rows that agree in some columns the same key.
type grouping struct {
	columns []*Column
	// ids has, by column and code, a number for the value.
	ids [][]int32
	key []byte
}

// newGrouping numbers the values in known, by column, which groupings that are to be compared share.
func newGrouping(columns []*Column, known []map[string]int32) *grouping {
	g := &grouping{columns: columns}
	for i, column := range columns {
		if known[i] == nil {
			known[i] = map[string]int32{}
		}
		ids := make([]int32, len(column.Values))
		for code, value := range column.Values {
			key := column.key(value)
			if known[i][key] == 0 {
				known[i][key] = int32(len(known[i]) + 1)
			}
			ids[code] = known[i][key]
		}
		g.ids = append(g.ids, ids)
	}
	return g
}

func groupBy(columns []*Column) *grouping {
	return newGrouping(columns, make([]map[string]int32, len(columns)))
}

// keyOf lasts until the next call.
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
			group, firsts = int32(len(firsts)), append(firsts, int32(row))
			known[string(g.key)] = group
		}
		of = append(of, group)
	}
	return firsts, of
}

func describeRow(columns []*Column, row int) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = fmt.Sprintf("%s %q", column.Name, column.At(row))
	}
	return strings.Join(parts, ", ")
}

func (t *Table) needAll(whose string, names []string) (columns []*Column, _ error) {
	for _, name := range names {
		column, err := t.need(whose, name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// A join pairs each row of the data with one of a mapping table.
type join struct {
	data *Table
	// partners has, for each row, the table's row or unmatched.
	partners []int32
}

// join matches on the columns that both have, but for the cells' values and those in without. A row of the
// table in which a wanted column is empty maps nothing if strict. Rows that agree in those columns count as one.
func (s *Step) join(data, lookup *Table, wanted []*Column, without []string, strict bool, counts *Counts) (*join, error) {
	var ours, theirs []*Column
	for i := range data.Columns {
		column := &data.Columns[i]
		if j := lookup.Find(column.Name); j >= 0 && !column.holdsCells() && !slices.ContainsFunc(without, func(name string) bool { return data.Find(name) == i }) {
			ours, theirs = append(ours, column), append(theirs, &lookup.Columns[j])
		}
	}
	if len(ours) == 0 {
		return nil, fmt.Errorf("there is no column to join on: the data has %s, and the mapping table %s%s", strings.Join(data.Names(), ", "),
			strings.Join(lookup.Names(), ", "), map[bool]string{true: "; to join on a mapped column, set include_mapped_in_join"}[without != nil])
	}
	known := make([]map[string]int32, len(ours))
	index, keys := indexRows(lookup.Rows, newGrouping(theirs, known), wanted, strict), newGrouping(ours, known)
	j := &join{data: data, partners: make([]int32, data.Rows)}
	// Most rows need no look-up, since the last with their code in the first column has the same key.
	lastWith := make([]int32, len(ours[0].Values))
	for row := range data.Rows {
		like := int(lastWith[ours[0].Codes[row]]) - 1
		if lastWith[ours[0].Codes[row]] = int32(row + 1); like >= 0 && !slices.ContainsFunc(ours[1:], func(c *Column) bool { return c.Codes[row] != c.Codes[like] }) {
			j.partners[row] = j.partners[like]
			continue
		}
		partner, found := index[string(keys.keyOf(row))]
		switch {
		case partner == ambiguous:
			return nil, data.fault(row, "the mapping of %s is ambiguous: the table has several rows for it, which differ", describeRow(ours, row))
		case found:
			j.partners[row] = partner
		case s.OnUnmapped == "" || s.OnUnmapped == "fail":
			return nil, data.fault(row, "there is no mapping for %s; add one, or set the step's on_unmapped", describeRow(ours, row))
		default:
			j.partners[row] = unmatched
			counts.note(func() string { return "no mapping for " + describeRow(ours, row) })
		}
	}
	matched := slices.DeleteFunc(slices.Clone(j.partners), func(partner int32) bool { return partner == unmatched })
	if s.OnUnmapped == "drop" {
		counts.Drop(Unmapped, data.Rows-len(matched))
		return &join{data.Where(func(row int) bool { return j.partners[row] != unmatched }), matched}, nil
	}
	counts.Substituted += data.Rows - len(matched)
	return j, nil
}

func indexRows(rows int, keys *grouping, wanted []*Column, strict bool) map[string]int32 {
	index := make(map[string]int32, rows)
	for row := range rows {
		isNull := func(c *Column) bool { return c.At(row).Kind == tm1.Null }
		if slices.ContainsFunc(keys.columns, isNull) || strict && slices.ContainsFunc(wanted, isNull) {
			continue
		}
		earlier, repeated := index[string(keys.keyOf(row))]
		if !repeated {
			index[string(keys.key)] = int32(row)
		} else if earlier >= 0 && slices.ContainsFunc(wanted, func(c *Column) bool { return c.key(c.At(row)) != c.key(c.At(int(earlier))) }) {
			index[string(keys.key)] = ambiguous
		}
	}
	return index
}

// column returns the table's values for the data's rows. One without a partner keeps what it has
// in old, which may be nil, or else gets the step's default.
func (j *join) column(name string, from, old *Column, s *Step) (Column, error) {
	fallback, err := ValueOf(s.Default)
	result := Column{Name: name, Values: from.Values, Codes: make([]int32, len(j.partners))}
	if slices.Contains(j.partners, unmatched) {
		if old == nil || s.OnUnmapped != "keep" {
			old = &Column{Values: []tm1.Value{fallback}, Codes: make([]int32, len(j.partners))}
		}
		result.Values = slices.Concat(from.Values, old.Values)
	}
	for row, partner := range j.partners {
		if partner == unmatched {
			result.Codes[row] = int32(len(from.Values)) + old.Codes[row]
		} else {
			result.Codes[row] = from.Codes[partner]
		}
	}
	return result, err
}

func (s *Step) mapAndReplace(data, lookup *Table, counts *Counts) (*Table, error) {
	targets := s.Dimensions.Keys()
	sources := make([]string, len(targets))
	for i, target := range targets {
		written, _ := s.Dimensions.Get(target)
		name, err := ValueOf(written)
		if sources[i] = name.String(); err != nil {
			return nil, fmt.Errorf("mapping_dimensions: %w", err)
		}
	}
	wanted, err := lookup.needAll("the mapping table", sources)
	if err != nil {
		return nil, err
	}
	without := targets
	if s.IncludeMapped {
		without = nil
	}
	j, err := s.join(data, lookup, wanted, without, true, counts)
	if err != nil {
		return nil, err
	}
	result := j.data.with(slices.Clone(j.data.Columns))
	for n, target := range targets {
		var old *Column
		i := j.data.Find(target)
		if i >= 0 {
			old, target = &j.data.Columns[i], j.data.Columns[i].Name
		} else {
			i, result.Columns = len(result.Columns), append(result.Columns, Column{})
		}
		if s.Relabel {
			target = sources[n]
		}
		if result.Columns[i], err = j.column(target, wanted[n], old, s); err != nil {
			return nil, err
		}
	}
	return result, result.CheckNames()
}

func (s *Step) mapAndJoin(data, lookup *Table, counts *Counts) (*Table, error) {
	wanted, err := lookup.needAll("the mapping table", s.Joined)
	if err != nil {
		return nil, err
	}
	for _, column := range wanted {
		if data.Find(column.Name) >= 0 && !column.holdsCells() {
			return nil, fmt.Errorf("the data already has a column %q", column.Name)
		}
	}
	j, err := s.join(data, lookup, wanted, nil, false, counts)
	if err != nil {
		return nil, err
	}
	result := j.data
	for _, from := range wanted {
		column, err := j.column(from.Name, from, nil, s)
		if err != nil {
			return nil, err
		}
		result = result.appendApart(column)
	}
	return result.Drop(s.Dropped...), nil
}

// appendApart adds a column. If there is one of its name, the two get the endings _x and _y.
func (t *Table) appendApart(column Column) *Table {
	columns := slices.Clone(t.Columns)
	if i := t.Find(column.Name); i >= 0 {
		columns[i].Name, column.Name = columns[i].Name+"_x", column.Name+"_y"
	}
	return t.with(append(columns, column))
}

func (s *Step) cartesian(data, lookup *Table) (*Table, error) {
	wanted, err := lookup.needAll("the mapping table", s.Joined)
	if err != nil {
		return nil, err
	} else if lookup.Rows == 0 && data.Rows > 0 {
		return nil, errors.New("the mapping table has no row, so none of the data would be left")
	}
	combinations, _ := groupBy(wanted).groups(lookup.Rows)
	if err := CheckSize(data.Rows * len(combinations)); err != nil {
		return nil, err
	}
	var rows, partners []int32
	for row := range int32(data.Rows) {
		rows, partners = append(rows, slices.Repeat([]int32{row}, len(combinations))...), append(partners, combinations...)
	}
	result := data.take(rows)
	for _, column := range wanted {
		result = result.appendApart(column.take(partners))
	}
	return result, nil
}

// MaxRows is the size of the largest slice, since one is mapped in memory.
const MaxRows = 20_000_000

// CheckSize refuses a slice of more.
func CheckSize(rows int) error {
	if rows > MaxRows {
		return fmt.Errorf("the slice has over %d million cells; make the slices smaller", MaxRows/1_000_000)
	}
	return nil
}
