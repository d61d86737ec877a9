package template

import (
	"maps"
	"slices"
	"unicode/utf8"
)

// A method is the implementation of a Python method. Its receiver is a resolved value of the type whose table
// lists it.
type method func(r *renderer, self Value, a arguments) Value

func on[T any](apply func(r *renderer, self T, a arguments) Value) method {
	return func(r *renderer, self Value, a arguments) Value { return apply(r, self.(T), a) }
}

// getter makes a method that takes no arguments.
func getter[T, R any](get func(self T) R) method {
	return on(func(r *renderer, self T, a arguments) Value {
		r.bind(a, 0)
		return get(self)
	})
}

func methodsOf(v Value) map[string]method {
	switch v := v.(type) {
	case string:
		return textMethods
	case *List:
		if v.shape != nil {
			return tupleMethods
		}
		return listMethods
	case *Dict:
		return dictMethods
	case dateTime:
		return v.methods()
	case duration:
		return durationMethods
	case float64:
		return floatMethods
	case *loop:
		return loopMethods
	default:
		return nil
	}
}

func methodOf(v Value, name string) method { return methodsOf(v)[name] }

// attribute reads target.name. from is the expression that gave target, or nil, for messages.
func (r *renderer) attribute(target Value, name string, from expression) Value {
	r.tick(1)
	if v, ok := r.member(target, name); ok {
		return v
	}
	if apply := methodOf(target, name); apply != nil {
		return function(name, func(r *renderer, a arguments) Value { return apply(r, r.resolve(target), a) })
	}
	return &undefined{r.offset(r.at), func() string {
		if dict, ok := target.(*Dict); ok && dict != nil && dict.missing != nil {
			return dict.missing(name)
		}
		return describe(from, target) + " has no " + quote(name) + hint(name, memberNames(target))
	}}
}

func (r *renderer) member(target Value, name string) (Value, bool) {
	switch t := target.(type) {
	case *Dict:
		if t.foldCase {
			r.tick(t.Len())
		}
		return t.Get(name)
	case Table:
		return t.dict().Get(name)
	case *namespace:
		return t.attributes.Get(name)
	case *loop:
		return t.attribute(name)
	case dateTime:
		return t.attribute(name)
	case duration:
		return t.attribute(name)
	case *relativeDelta:
		return t.attribute(name)
	case zone:
		return t.String(), name == "name" || name == "key"
	case *List:
		if t.shape != nil {
			if i := slices.Index(t.shape.fields, name); i >= 0 {
				return t.items[i], true
			}
		}
	case *object:
		if v, ok := t.members.Get(name); ok || t.lookup == nil {
			return v, ok
		}
		return t.lookup(r, name)
	}
	return nil, false
}

func memberNames(target Value) []string {
	var names []string
	switch t := target.(type) {
	case *Dict:
		names = t.Keys()
	case Table:
		names = t.dict().Keys()
	case *namespace:
		names = t.attributes.Keys()
	case *object:
		names = t.members.Keys()
	case *loop:
		names = loopAttributes
	case dateTime:
		names = slices.Sorted(maps.Keys(dateTimeAttributes))
	}
	return slices.Concat(names, slices.Sorted(maps.Keys(methodsOf(target))))
}

// describe names a value in a message: by its path in the template, or else by its type.
func describe(from expression, v Value) string {
	path := pathText(from)
	switch {
	case path == "":
		return TypeName(v)
	case isA[*Dict](v), isA[*object](v), isA[*loop](v):
		return path
	default:
		return path + ", which is " + TypeName(v) + ","
	}
}

func pathText(e expression) string {
	switch e := e.(type) {
	case *variable:
		return e.name
	case *access:
		owner := pathText(e.target)
		if key, ok := e.key.(*constant); ok && owner != "" {
			return owner + "[" + (&renderer{unlimited: true}).repr(key.value) + "]"
		}
		if e.key == nil && owner != "" {
			return owner + "." + e.name
		}
	}
	return ""
}

// item reads target[key], where both are resolved.
func (r *renderer) item(target, key Value, from expression) Value {
	if name, ok := key.(string); ok {
		return r.attribute(target, name, from)
	}
	n, _ := asNumber(key)
	index, isIndex := n.(int64)
	switch t := target.(type) {
	case *Dict:
		if v, ok := t.Get(r.hashKey(key)); ok {
			return v
		}
	case *List:
		if i, ok := wrapIndex(index, len(t.items)); ok && isIndex {
			return t.items[i]
		}
	case string:
		characters := r.characters(t)
		if i, ok := wrapIndex(index, len(characters)); ok && isIndex {
			return string(characters[i])
		}
	}
	return &undefined{r.offset(r.at), func() string { return describe(from, target) + " has no item " + r.repr(key) }}
}

func wrapIndex(index int64, length int) (int, bool) {
	if index < 0 {
		index += int64(length)
	}
	return int(index), 0 <= index && index < int64(length)
}

func (r *renderer) characters(text string) []rune {
	r.tick(len(text) / 4)
	return []rune(text)
}

func (r *renderer) slice(target, start, stop, step Value) Value {
	switch t := target.(type) {
	case string:
		return r.chargeText(string(sliceOf(r, r.characters(t), start, stop, step)))
	case *List:
		part := NewList(sliceOf(r, t.items, start, stop, step)...)
		r.charge(len(part.items) * itemSize)
		if t.isTuple() {
			part.shape = tupleShape
		}
		return part
	default:
		panic(failure("cannot take a slice of %s", TypeName(target)))
	}
}

func sliceOf[T any](r *renderer, items []T, start, stop, step Value) []T {
	by := r.integerOr(step, "a slice's step", 1)
	if by == 0 {
		panic(failure("a slice's step cannot be 0"))
	}
	low, high := 0, len(items)
	from, to := low, high
	if by < 0 {
		low = -1
		high--
		from = high
		to = low
	}
	clamp := func(bound Value, fallback int) int {
		if bound == nil {
			return fallback
		}
		i := r.integer(bound, "a slice's bound")
		if i < 0 {
			i += len(items)
		}
		return min(max(i, low), high)
	}
	from = clamp(start, from)
	to = clamp(stop, to)
	part := make([]T, countSteps(from, to, by))
	for i := range part {
		part[i] = items[from+i*by]
	}
	return part
}

// countSteps is the length of Python's range(from, to, by).
func countSteps(from, to, by int) int {
	if by < 0 {
		return countSteps(to, from, -by)
	}
	return max(to-from+by-1, 0) / by
}

// items lists the values that a loop over v yields. They are not resolved, and the caller must not change the
// slice.
func (r *renderer) items(v Value) []Value {
	switch v := r.resolve(v).(type) {
	case *List:
		r.tick(len(v.items))
		return v.items
	case *Dict:
		r.charge(v.Len() * itemSize)
		return v.keyValues()
	case string:
		r.charge(len(v) * itemSize)
		items := make([]Value, 0, utf8.RuneCountInString(v))
		for _, c := range v {
			items = append(items, string(c))
		}
		return items
	default:
		panic(failure("expected a list, a mapping or text, not %s", TypeName(v)))
	}
}
