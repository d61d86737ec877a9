package tm1

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// AttributesPrefix starts the name of the cube, and of the dimension, of a dimension's attributes.
const AttributesPrefix = "}ElementAttributes_"

// An ElementType says what cells an element has.
type ElementType string

// The types. In a cube's last dimension, String makes a cell hold text.
const (
	Numeric      ElementType = "Numeric"
	String       ElementType = "String"
	Consolidated ElementType = "Consolidated"
)

// Code is the type's number.
func (t ElementType) Code() int {
	return slices.Index([]ElementType{Numeric, String, Consolidated}, t) + 1
}

// A Cube describes a cube and its dimensions. Names are spelled as the server has them.
type Cube struct {
	Name       string
	Dimensions []Dimension
	// MayHaveRules is false only if the server says that it has none.
	MayHaveRules bool
}

// A Dimension is the elements of its default hierarchy.
type Dimension struct {
	Name, Hierarchy string
	Elements        []Element
}

// An Element is a member of a dimension. It may also be addressed by one of its Aliases.
type Element struct {
	Name    string
	Type    ElementType
	Aliases []string `json:",omitempty"`
}

// HoldsAttributes reports whether this is an attribute cube, in which consolidated elements store their own
// values.
func (c *Cube) HoldsAttributes() bool { return strings.HasPrefix(c.Name, AttributesPrefix) }

// Position returns the place of a dimension in the cube, or -1.
func (c *Cube) Position(dimension string) int {
	return slices.IndexFunc(c.Dimensions, func(d Dimension) bool { return Fold(d.Name) == Fold(dimension) })
}

// DimensionNames lists the cube's dimensions in order.
func (c *Cube) DimensionNames() (names []string) {
	for _, d := range c.Dimensions {
		names = append(names, d.Name)
	}
	return names
}

// MDX names the hierarchy.
func (d *Dimension) MDX() string { return Bracket(d.Name) + "." + Bracket(d.Hierarchy) }

// Leaves returns the MDX of the set of its leaves.
func (d *Dimension) Leaves() string { return "{TM1FILTERBYLEVEL({TM1SUBSETALL(" + d.MDX() + ")}, 0)}" }

func (d *Dimension) path() string {
	return "Dimensions" + key(d.Name) + "/Hierarchies" + key(d.Hierarchy)
}

// sandboxes is the virtual dimension that a server may put before a cube's own.
const sandboxes = "Sandboxes"

// Cube reads a cube's dimensions, with all their elements.
func (c *Client) Cube(ctx context.Context, name string) (*Cube, error) {
	var head struct {
		Name  string
		Rules string
	}
	var dimensions collection[named]
	if err := c.get(ctx, "/Cubes"+key(name)+"/Dimensions?$select=Name", &dimensions); err != nil {
		return nil, fmt.Errorf("cube %s: %w", name, err)
	}
	rulesErr := c.get(ctx, "/Cubes"+key(name)+"?$select=Name,Rules", &head)
	if rulesErr != nil {
		head.Name = name
	}
	cube := &Cube{Name: head.Name, MayHaveRules: rulesErr != nil || strings.TrimSpace(head.Rules) != ""}
	for i, dimension := range dimensions.Value {
		if i == 0 && dimension.Name == sandboxes {
			continue
		}
		d, err := c.dimension(ctx, dimension.Name)
		if err != nil {
			return nil, fmt.Errorf("dimension %s: %w", dimension.Name, err)
		}
		cube.Dimensions = append(cube.Dimensions, d)
	}
	return cube, nil
}

func (c *Client) dimension(ctx context.Context, name string) (Dimension, error) {
	d := Dimension{Name: name, Hierarchy: name}
	var hierarchies collection[named]
	if err := c.get(ctx, "/Dimensions"+key(name)+"/Hierarchies?$select=Name", &hierarchies); err != nil {
		return d, err
	}
	if all := hierarchies.Value; len(all) > 0 && !slices.ContainsFunc(all, func(h named) bool { return Fold(h.Name) == Fold(name) }) {
		d.Hierarchy = all[0].Name
	}
	var attributes collection[struct{ Name, Type string }]
	if err := c.get(ctx, "/"+d.path()+"/ElementAttributes?$select=Name,Type", &attributes); err != nil {
		return d, err
	}
	selected := []string{"Name", "Type"}
	for _, attribute := range attributes.Value {
		if attribute.Type == "Alias" {
			selected = append(selected, "Attributes/"+url.QueryEscape(strings.ReplaceAll(attribute.Name, " ", "")))
		}
	}
	var elements collection[struct {
		Element
		Attributes map[string]any
	}]
	err := c.get(ctx, "/"+d.path()+"/Elements?$select="+strings.Join(selected, ","), &elements)
	for _, e := range elements.Value {
		for _, value := range e.Attributes {
			if alias, _ := value.(string); alias != "" && alias != e.Name {
				e.Aliases = append(e.Aliases, alias)
			}
		}
		d.Elements = append(d.Elements, e.Element)
	}
	return d, err
}

// A Member is an element in a set.
type Member struct{ Dimension, Hierarchy, Name string }

// MDX names the member.
func (m Member) MDX() string {
	return Bracket(m.Dimension) + "." + Bracket(m.Hierarchy) + "." + Bracket(m.Name)
}

// Set evaluates a set expression, and returns its tuples.
func (c *Client) Set(ctx context.Context, mdx string) ([][]Member, error) {
	var set struct {
		Tuples []struct {
			Members []struct{ Name, UniqueName string }
		}
	}
	err := c.doWithRetry(ctx, &call{
		method: http.MethodPost, path: "/ExecuteMDXSetExpression?$expand=Tuples($expand=Members($select=Name,UniqueName))",
		body: encode(object{"MDX": mdx}), async: true, read: into(&set),
	})
	tuples := make([][]Member, len(set.Tuples))
	for i, tuple := range set.Tuples {
		for _, m := range tuple.Members {
			dimension, hierarchy := splitUniqueName(m.UniqueName)
			if Fold(hierarchy) == Fold(m.Name) && strings.Count(m.UniqueName, "].[") == 1 {
				hierarchy = dimension // it was written as [dimension].[element]
			}
			tuples[i] = append(tuples[i], Member{dimension, hierarchy, m.Name})
		}
	}
	return tuples, err
}
