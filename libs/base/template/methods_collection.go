package template

import (
	"maps"
	"math"
	"slices"
)

var tupleMethods, listMethods, dictMethods map[string]method

var floatMethods = map[string]method{
	"is_integer": getter(func(f float64) bool { return isFinite(f) && f == math.Trunc(f) }),
}

// The methods refer back to these tables, so declaring their values would be an initialization cycle.
func init() {
	tupleMethods = map[string]method{
		"index": on(func(r *renderer, l *List, a arguments) Value { return int64(r.indexIn(l, r.bind(a, 1, "value")[0])) }),
		"count": on(func(r *renderer, l *List, a arguments) Value {
			sought, count := r.bind(a, 1, "value")[0], 0
			for _, item := range l.items {
				count += boolInt(r.equal(item, sought))
			}
			return int64(count)
		}),
	}
	listMethods = map[string]method{
		"copy": on(func(r *renderer, l *List, a arguments) Value {
			r.bind(a, 0)
			return NewList(r.ownItems(l)...)
		}),
		"pop": on(popItem),
		"append": changingList(func(r *renderer, l *List, a arguments) {
			l.items = append(l.items, r.asItem(a.match(nil, 1, "object")[0]))
		}),
		"extend": changingList(func(r *renderer, l *List, a arguments) {
			l.items = append(l.items, r.ownItems(r.bind(a, 1, "iterable")[0])...)
		}),
		"insert": changingList(func(r *renderer, l *List, a arguments) {
			p := a.match(nil, 2, "index", "object")
			i, _ := wrapIndex(int64(r.integer(p[0], "index")), len(l.items))
			r.tick(len(l.items) / bytesPerStep)
			l.items = slices.Insert(l.items, min(max(i, 0), len(l.items)), r.asItem(p[1]))
		}),
		"remove": changingList(func(r *renderer, l *List, a arguments) {
			r.removeItem(l, r.indexIn(l, r.bind(a, 1, "value")[0]))
		}),
		"clear": changingList(func(r *renderer, l *List, a arguments) {
			r.bind(a, 0)
			l.items = nil
		}),
		"reverse": changingList(func(r *renderer, l *List, a arguments) {
			r.bind(a, 0)
			l.items = r.items(reverseFilter(r, l))
		}),
		"sort": changingList(func(r *renderer, l *List, a arguments) {
			l.items = r.sorted(l, r.resolve, Truthy(r.bind(a, 0, "reverse")[0])).items
		}),
	}
	maps.Copy(listMethods, tupleMethods)
	dictMethods = map[string]method{
		"keys":   view("dict_keys", (*Dict).keyValues),
		"values": view("dict_values", func(d *Dict) []Value { return slices.Clone(d.values) }),
		"items":  view("dict_items", (*Dict).pairs),
		"get": on(func(r *renderer, d *Dict, a arguments) Value {
			p := a.match(nil, 1, "key", "default")
			if v, ok := d.Get(r.hashKey(p[0])); ok {
				return v
			}
			return p[1]
		}),
		"copy": on(func(r *renderer, d *Dict, a arguments) Value {
			r.bind(a, 0)
			r.charge(d.Len() * itemSize)
			return d.withValues(d.values)
		}),
		"update": on(func(r *renderer, d *Dict, a arguments) Value {
			r.update(writable(r, d), a)
			return nil
		}),
		"clear": on(func(r *renderer, d *Dict, a arguments) Value {
			r.bind(a, 0)
			*writable(r, d) = Dict{}
			return nil
		}),
		"pop": on(popKey),
		"setdefault": on(func(r *renderer, d *Dict, a arguments) Value {
			p := r.bind(a, 1, "key", "default")
			if v, ok := d.Get(r.hashKey(p[0])); ok {
				return v
			}
			r.setKey(writable(r, d), p[0], p[1])
			return p[1]
		}),
	}
}

func changingList(change func(r *renderer, l *List, a arguments)) method {
	return on(func(r *renderer, l *List, a arguments) Value {
		l = writable(r, l)
		change(r, l, a)
		checkSize(len(l.items) * itemSize)
		return nil
	})
}

func (r *renderer) indexIn(l *List, sought Value) int {
	i := slices.IndexFunc(l.items, func(item Value) bool { return r.equal(item, sought) })
	if i < 0 {
		panic(failure("%s is not in the list", quote(r.str(sought))))
	}
	return i
}

// removeItem leaves the old slice as it is, since a loop may be going over it.
func (r *renderer) removeItem(l *List, i int) {
	if i < len(l.items)-1 {
		r.tick(len(l.items))
		l.items = slices.Concat(l.items[:i], l.items[i+1:])
	} else {
		l.items = l.items[:i]
	}
}

func popItem(r *renderer, l *List, a arguments) Value {
	index := r.integerOr(r.bind(a, 0, "index")[0], "index", -1)
	i, ok := wrapIndex(int64(index), len(l.items))
	if !ok {
		panic(failure("cannot pop item %d from a list of %d", index, len(l.items)))
	}
	item := l.items[i]
	r.removeItem(writable(r, l), i)
	return item
}

func popKey(r *renderer, d *Dict, a arguments) Value {
	p := r.bind(a, 1, "key", "default")
	i := d.match(r.hashKey(p[0]))
	if i < 0 {
		if len(a.positional)+a.named.Len() < 2 {
			panic(failure("the mapping has no key %s", quote(r.str(p[0]))))
		}
		return p[1]
	}
	v := d.values[i]
	r.tick(d.Len())
	writable(r, d).remove(i)
	return v
}

func view(name string, items func(*Dict) []Value) method {
	form := &shape{open: name + "([", end: "])"}
	return on(func(r *renderer, d *Dict, a arguments) Value {
		r.bind(a, 0)
		r.charge(d.Len() * itemSize)
		return &List{items(d), form}
	})
}
