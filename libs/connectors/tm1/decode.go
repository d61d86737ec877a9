package tm1

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

func (a *Axis) tupleReader() func(*jsontext.Decoder) error {
	known := make([]map[string]int32, len(a.Hierarchies))
	for i := range known {
		known[i] = map[string]int32{}
		a.Hierarchies[i].Tuples = make([]int32, 0, min(a.Size, pageSize))
	}
	var name []byte
	return func(d *jsontext.Decoder) error {
		place := 0
		readName := func() error {
			raw, err := d.ReadValue()
			place++
			if err != nil || place > len(known) {
				return err
			}
			name, _ = jsontext.AppendUnquote(name[:0], raw) // the decoder has checked it, and what is not UTF-8 is replaced
			h := &a.Hierarchies[place-1]
			index, seen := known[place-1][string(name)]
			if !seen {
				index = int32(len(h.Names))
				h.Names = append(h.Names, string(name))
				known[place-1][h.Names[index]] = index
			}
			h.Tuples = append(h.Tuples, index)
			return nil
		}
		err := inMember(d, "Members", func() error { return eachItem(d, func() error { return inMember(d, "Name", readName) }) })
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
