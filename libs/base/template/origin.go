package template

import (
	"regexp"
	"slices"
)

// An Origin is how far a value is trusted, by who may have chosen it. A combination of values has the greatest of
// their origins.
type Origin int

// The origins. They are sent in commands.
const (
	// Trusted is what the author wrote, what an admin stored, or a file that a task found.
	Trusted Origin = iota
	// Computed is what a task's code or query returned. That may be an Outside value, passed on unchanged.
	Computed
	// Outside is what a trigger or an event gave.
	Outside
)

// Provenance tells where the values in a Context come from. The zero value trusts all of them.
type Provenance struct {
	// Of gives the origin of a name with some of its attributes, such as params and file.
	Of func(path []string) Origin
	// Echoes reports whether a trigger or an event gave exactly this text.
	Echoes func(text string) bool
}

// isOutside reports whether one value may have come from a trigger or an event.
func (p Provenance) isOutside(origin Origin, text string) bool {
	return origin == Outside || origin == Computed && p.Echoes != nil && p.Echoes(text)
}

// Derived returns the provenance for the parts of a value that was rendered from the templates in written, in c.
func (c *Context) Derived(written Value) Provenance {
	origin := c.OriginOf(written)
	return Provenance{Of: func([]string) Origin { return origin }, Echoes: c.Provenance.Echoes}
}

// Holding returns a Context that has only one name.
func (p Provenance) Holding(name string, value Value) *Context {
	return &Context{Names: map[string]Value{name: value}, Provenance: p}
}

// IsOutside reports whether rendered, which the templates in written gave, may hold an Outside value.
func (c *Context) IsOutside(written, rendered Value) bool {
	origin := c.OriginOf(written)
	return origin == Outside || slices.ContainsFunc(Texts(rendered), func(text string) bool { return c.Provenance.isOutside(origin, text) })
}

// IsMappingMethod reports whether an attribute of a mapping can be a method, which reaches all of its values.
func IsMappingMethod(name string) bool { return methodOf(NewDict(), name) != nil }

// Texts lists the strings in a value, at any depth.
func Texts(v Value) (texts []string) {
	var parts []Value
	switch v := v.(type) {
	case string:
		return []string{v}
	case *List:
		parts = v.items
	case *Dict:
		parts = v.values
	}
	for _, part := range parts {
		texts = append(texts, Texts(part)...)
	}
	return texts
}

// startsWithRoot matches a template whose own text names a folder or a web server before any tag.
var startsWithRoot = regexp.MustCompile(`^(/[^/{.][^/{]*|https?://[^/{]+)/`)

// OriginOf gives the origin of what RenderTree would make of written, as a path or an address.
// It renders nothing, and needs only the Context's Provenance and Macros.
func (c *Context) OriginOf(written Value) (origin Origin) {
	if c.Provenance.Of == nil {
		return Trusted
	}
	for _, source := range Texts(written) {
		parsed, err := Parse(source)
		if err != nil || startsWithRoot.MatchString(source) {
			continue // rendering it reports the error
		}
		origin = max(origin, newOriginAnalysis(c).solve(parsed.body))
	}
	return origin
}
