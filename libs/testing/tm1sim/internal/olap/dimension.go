// Package olap is the simulator's database: dimensions, and sparse cubes over them.
package olap

import (
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
)

// A Database is dimensions and cubes. Only their cells change once they are built.
type Database struct {
	Dimensions []*Dimension
	Cubes      []*Cube
}

func named[T interface{ is(string) bool }](all []T, name string) (found T) {
	folded := tm1.Fold(name)
	if i := slices.IndexFunc(all, func(one T) bool { return one.is(folded) }); i >= 0 {
		found = all[i]
	}
	return found
}

// Dimension returns nil for a name that none has.
func (db *Database) Dimension(name string) *Dimension { return named(db.Dimensions, name) }

// Cube returns nil for a name that none has.
func (db *Database) Cube(name string) *Cube { return named(db.Cubes, name) }

// A Dimension has one hierarchy, of its own name.
type Dimension struct {
	Name     string
	Elements []*Element
	Default  *Element
	// Attributes is the cube of their values, and nil if there are none. Aliases marks those that are aliases.
	Attributes *Cube
	Aliases    map[*Element]bool
	Subsets    map[string]Subset

	folded string
	byName map[string]*Element
}

// A Subset is its elements, or else the MDX that gives them.
type Subset struct {
	Name     string
	Elements []*Element
	MDX      string
}

// An Element is a member of a dimension.
type Element struct {
	Name      string
	Dimension *Dimension
	// Index counts from 0.
	Index    int32
	Type     tm1.ElementType
	Level    int
	Parents  []*Element
	Children []*Element
	Weights  []float64
}

// NewDimension makes one without elements.
func NewDimension(name string) *Dimension {
	return &Dimension{Name: name, folded: tm1.Fold(name), byName: map[string]*Element{}, Aliases: map[*Element]bool{}, Subsets: map[string]Subset{}}
}

func (d *Dimension) is(folded string) bool { return d.folded == folded }

// Element finds one by its name or an alias, or returns nil.
func (d *Dimension) Element(name string) *Element {
	if e, ok := d.byName[name]; ok {
		return e
	}
	return d.byName[tm1.Fold(name)]
}

// Add returns the element of that name, which it adds as a numeric one if it is new.
func (d *Dimension) Add(name string) *Element {
	e := d.Element(name)
	if e == nil {
		e = &Element{Name: name, Dimension: d, Index: int32(len(d.Elements)), Type: tm1.Numeric}
		d.Elements = append(d.Elements, e)
		d.byName[name] = e
		d.byName[tm1.Fold(name)] = e
		if d.Default == nil {
			d.Default = e
		}
	}
	return e
}

// AddAlias lets another name address the element.
func (e *Element) AddAlias(alias string) error {
	if other := e.Dimension.Element(alias); other != nil && other != e {
		return fmt.Errorf("%q cannot be an alias of %s, since it names %s", alias, e.Name, other.Name)
	}
	e.Dimension.byName[tm1.Fold(alias)] = e
	return nil
}

// AddChild makes the element a consolidation.
func (e *Element) AddChild(child *Element, weight float64) error {
	if child == e || slices.Contains(e.Ancestors(), child) {
		return fmt.Errorf("%s would be below itself", child.Name)
	}
	e.Type = tm1.Consolidated
	e.Children = append(e.Children, child)
	e.Weights = append(e.Weights, weight)
	child.Parents = append(child.Parents, e)
	e.raise(child.Level + 1)
	return nil
}

func (e *Element) raise(level int) {
	if level > e.Level {
		e.Level = level
		for _, parent := range e.Parents {
			parent.raise(level + 1)
		}
	}
}

// Ancestors lists those by way of every parent.
func (e *Element) Ancestors() (all []*Element) {
	for _, parent := range e.Parents {
		all = append(append(all, parent), parent.Ancestors()...)
	}
	return all
}

// Leaves visits each leaf below the element, or the element itself, once for each way to it.
func (e *Element) Leaves(weight float64, visit func(leaf *Element, weight float64)) {
	if len(e.Children) == 0 {
		visit(e, weight)
	}
	for i, child := range e.Children {
		child.Leaves(weight*e.Weights[i], visit)
	}
}

// Attribute returns the value of one, and whether the dimension has it.
func (e *Element) Attribute(name string) (Value, bool) {
	cube := e.Dimension.Attributes
	if cube == nil || cube.Dimensions[1].Element(name) == nil {
		return Value{}, false
	}
	attribute := cube.Dimensions[1].Element(name)
	value := cube.Value(cube.Key(e, attribute))
	if value.Text == "" && e.Dimension.Aliases[attribute] {
		value.Text = e.Name
	}
	return value, true
}
