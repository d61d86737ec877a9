package tm1

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// pageSize is how many cells or tuples one reply has. It bounds the server's buffer, since replies are streamed.
	pageSize = 100_000
	// NotWritable is the bit of a cell's Updateable property that says so.
	NotWritable = 0x10000000
)

// A Value is what a cell holds. The zero Value is an empty cell of either type.
type Value struct {
	Kind   Kind
	Number float64
	// Text is also how a Number was written, if that is known.
	Text string
}

// A Kind says which of a Value's fields counts.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Number
	Text
)

// IsEmpty reports whether TM1 stores nothing for it.
func (v Value) IsEmpty() bool { return v.Number == 0 && (v.Kind == Number || v.Text == "") }

// String spells a number as it was written, or else in full, without an exponent.
func (v Value) String() string {
	if v.Kind == Number && v.Text == "" {
		return strconv.FormatFloat(v.Number, 'f', -1, 64)
	}
	return v.Text
}

// A Cellset is the shape of a query's result. Its last axis is the slicer, which has every dimension
// that the others lack, so each cell has an element of every dimension of the cube.
type Cellset struct {
	Cube string
	Axes []Axis
}

// An Axis is Size tuples.
type Axis struct {
	Size        int
	Hierarchies []AxisHierarchy
}

// An AxisHierarchy is one place in an axis' tuples.
type AxisHierarchy struct {
	Dimension, Hierarchy string
	// Names has each element once, and Tuples has the index in it for each tuple.
	Names  []string
	Tuples []int32
}

// A Cell is one of a cellset. Axis 0 varies fastest with its Ordinal.
type Cell struct {
	Ordinal int
	Value
	Consolidated, RuleDerived, ReadOnly bool
}

// A Query is MDX, and what is wanted of its result.
type Query struct {
	MDX string
	// Flags asks whether cells are RuleDerived or ReadOnly.
	Flags bool
	// Begin is given the shape, and then Each every cell in order. After a fault, both begin again.
	Begin func(*Cellset)
	Each  func(*Cell)
}

// Read runs a query, and streams its cells.
func (c *Client) Read(ctx context.Context, q Query) error {
	return repeat(ctx, func() (err error) {
		var head struct {
			ID   string
			Cube named
			Axes []struct {
				Cardinality int
				Hierarchies []struct{ UniqueName string }
			}
		}
		err = c.do(ctx, &call{
			method: http.MethodPost, path: "/ExecuteMDX?$expand=Cube($select=Name),Axes($expand=Hierarchies($select=UniqueName))",
			body: encode(object{"MDX": q.MDX}), slow: true, read: into(&head),
		})
		path := "/Cellsets" + key(head.ID)
		if head.ID != "" {
			defer func() { err = errors.Join(err, c.remove(ctx, path)) }()
		}
		if err != nil {
			return err
		}
		set := &Cellset{Cube: head.Cube.Name, Axes: make([]Axis, len(head.Axes))}
		for i, axis := range head.Axes {
			set.Axes[i].Size = axis.Cardinality
			for _, h := range axis.Hierarchies {
				dimension, hierarchy := splitUniqueName(h.UniqueName)
				set.Axes[i].Hierarchies = append(set.Axes[i].Hierarchies, AxisHierarchy{Dimension: dimension, Hierarchy: hierarchy})
			}
		}
		if err = c.readCellset(ctx, path, set, q); hasStatus(err, http.StatusNotFound) {
			return errLostCellset
		}
		return err
	})
}

func (c *Client) readCellset(ctx context.Context, path string, set *Cellset, q Query) error {
	cells := min(len(set.Axes), 1)
	for i := range set.Axes {
		axis := &set.Axes[i]
		if i > 0 && i == len(set.Axes)-1 && len(axis.Hierarchies) == 0 && cells > 0 && axis.Size == 0 {
			axis.Size = 1 // it may be a slicer with nothing left for it
			if err := c.checkCount(ctx, path, axis); err != nil {
				return err
			}
			cells *= axis.Size
			continue
		}
		if err := c.readPages(ctx, fmt.Sprintf("%s/Axes(%d)/Tuples?$expand=Members($select=Name)", path, i), axis.Size, axis.tupleReader()); err != nil {
			return err
		}
		cells *= axis.Size
		axis.Hierarchies = slices.DeleteFunc(axis.Hierarchies, func(h AxisHierarchy) bool { return h.Dimension == sandboxes })
	}
	q.Begin(set)
	selected := "Ordinal,Value,Consolidated"
	if q.Flags {
		selected += ",RuleDerived,Updateable"
	}
	var cell Cell
	next := 0
	return c.readPages(ctx, path+"/Cells?$select="+selected, cells, func(d *jsontext.Decoder) error {
		if err := cell.decode(d); err != nil {
			return err
		} else if cell.Ordinal != next || next >= cells {
			return fmt.Errorf("the server gave cell %d in place of cell %d", cell.Ordinal, next)
		}
		next++
		q.Each(&cell)
		return nil
	})
}

// checkCount tells an axis without hierarchies that is empty from one that only adds nothing to the cells.
func (c *Client) checkCount(ctx context.Context, path string, axis *Axis) error {
	var count int
	err := c.get(ctx, path+"/Cells/$count", &count)
	axis.Size = min(count, 1)
	return err
}

// readPages calls item for each of a collection, which must have exactly that size.
func (c *Client) readPages(ctx context.Context, path string, size int, item func(*jsontext.Decoder) error) error {
	for read := 0; read < size; {
		wanted := min(read+pageSize, size)
		err := c.do(ctx, &call{method: http.MethodGet, path: fmt.Sprintf("%s&$top=%d&$skip=%d", path, wanted-read, read), read: func(answer *http.Response) error {
			d := jsontext.NewDecoder(answer.Body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
			return inMember(d, "value", func() error { return eachItem(d, func() error { read++; return item(d) }) })
		}})
		if err != nil {
			return err
		} else if read != wanted {
			return fmt.Errorf("the server gave %d items of a cellset in place of %d", read, wanted)
		}
	}
	return nil
}

func (a *Axis) tupleReader() func(*jsontext.Decoder) error {
	// The names are looked up as JSON, so that only new ones are decoded.
	known := make([]map[string]int32, len(a.Hierarchies))
	for i := range known {
		known[i], a.Hierarchies[i].Tuples = map[string]int32{}, make([]int32, 0, min(a.Size, pageSize))
	}
	return func(d *jsontext.Decoder) error {
		place := 0
		name := func() error {
			quoted, err := d.ReadValue()
			if place++; err != nil || place > len(known) {
				return err
			}
			h := &a.Hierarchies[place-1]
			index, seen := known[place-1][string(quoted)]
			if !seen {
				var name []byte
				name, err = jsontext.AppendUnquote(nil, quoted)
				index, h.Names = int32(len(h.Names)), append(h.Names, string(name))
				known[place-1][string(quoted)] = index
			}
			h.Tuples = append(h.Tuples, index)
			return err
		}
		err := inMember(d, "Members", func() error { return eachItem(d, func() error { return inMember(d, "Name", name) }) })
		if err == nil && place != len(known) {
			err = fmt.Errorf("the server gave a tuple of %d members for %d hierarchies", place, len(known))
		}
		return err
	}
}

func (c *Cell) decode(d *jsontext.Decoder) error {
	*c = Cell{Ordinal: -1}
	return eachMember(d, func(name []byte) error {
		property := slices.Index(cellProperties, string(name))
		raw, err := d.ReadValue()
		if err != nil {
			return err
		}
		switch property {
		case 0:
			c.Ordinal, err = strconv.Atoi(string(raw))
		case 1:
			c.Value, err = decodeValue(raw)
		case 2:
			c.Consolidated = raw.Kind() == 't'
		case 3:
			c.RuleDerived = raw.Kind() == 't'
		case 4:
			var flags int64
			flags, err = strconv.ParseInt(string(raw), 10, 64)
			c.ReadOnly = flags&NotWritable != 0
		}
		return err
	})
}

var cellProperties = []string{"Ordinal", "Value", "Consolidated", "RuleDerived", "Updateable"}

func decodeValue(raw jsontext.Value) (Value, error) {
	switch raw.Kind() {
	case 'n':
		return Value{}, nil
	case '"':
		text, err := jsontext.AppendUnquote(nil, raw)
		return Value{Kind: Text, Text: string(text)}, err
	default:
		number, err := strconv.ParseFloat(string(raw), 64)
		return Value{Kind: Number, Number: number}, err
	}
}

// eachItem calls item to read each value of an array.
func eachItem(d *jsontext.Decoder, item func() error) error { return within(d, '[', ']', item) }

func within(d *jsontext.Decoder, opener, closer jsontext.Kind, each func() error) error {
	token, err := d.ReadToken()
	if err == nil && token.Kind() != opener {
		return fmt.Errorf("the server's reply has %s in place of %s", token.Kind(), opener)
	}
	for err == nil && d.PeekKind() != closer {
		err = each()
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// eachMember calls member to read each value of an object. The name lasts until then.
func eachMember(d *jsontext.Decoder, member func(name []byte) error) error {
	return within(d, '{', '}', func() error {
		name, err := d.ReadValue()
		if err != nil {
			return err
		}
		return member(name[1 : len(name)-1])
	})
}

// inMember reads one member of an object, and passes over the others.
func inMember(d *jsontext.Decoder, wanted string, read func() error) error {
	return eachMember(d, func(name []byte) error {
		if string(name) == wanted {
			return read()
		}
		return d.SkipValue()
	})
}
