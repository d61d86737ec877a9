package template

import "slices"

// arguments are those of one call, not yet resolved.
type arguments struct {
	callee     string
	positional []Value
	named      *Dict
	// written are the expressions that they came from, if there are any.
	written []argument
}

func (r *renderer) arguments(callee string, written []argument) arguments {
	a := arguments{callee: callee, written: written}
	for _, arg := range written {
		switch v := arg.value.eval(r); arg.name {
		case "":
			if a.positional == nil {
				a.positional = make([]Value, 0, len(written))
			}
			a.positional = append(a.positional, v)
		case "*":
			a.positional = append(a.positional, r.items(v)...)
			r.charge(len(a.positional) * itemSize)
		case "**":
			spread := r.mapping(v, "what follows **")
			r.charge(spread.Len() * itemSize)
			for i, item := range spread.values {
				a.name(r.text(spread.keyAt(i), "an argument's name"), item)
			}
		default:
			a.name(arg.name, v)
		}
	}
	return a
}

func (a *arguments) name(name string, v Value) {
	if a.named == nil {
		a.named = NewDict()
	}
	if a.named.find(name) >= 0 {
		panic(a.repeated(name))
	}
	a.named.Set(name, v)
}

// writtenOut reports whether the first argument, positional or named, is a constant in the template.
func (a arguments) writtenOut(name string) bool {
	for i, arg := range a.written {
		if arg.name == "" && i == 0 || arg.name != "" && arg.name == name {
			return isA[*constant](arg.value)
		}
	}
	return false
}

func (a arguments) repeated(name string) *Error {
	return failure("%s got its argument %s twice", a.callee, quote(name))
}

func (a arguments) tooMany(most int) *Error {
	return failure("%s takes at most %d arguments, not %d", a.callee, most, len(a.positional))
}

func (a arguments) onlyPositional() []Value {
	if a.named.Len() > 0 {
		panic(failure("%s has no argument %s", a.callee, quote(a.named.keys[0])))
	}
	return a.positional
}

// match assigns the arguments to the named parameters, of which the first are required. It does not resolve them,
// and leaves a missing one as absent.
func (a arguments) match(absent Value, required int, names ...string) []Value {
	if len(a.positional) > len(names) {
		panic(a.tooMany(len(names)))
	}
	for _, name := range a.named.Keys() {
		if i := slices.Index(names, name); i < 0 {
			panic(failure("%s has no argument %s%s", a.callee, quote(name), hint(name, names)))
		} else if i < len(a.positional) {
			panic(a.repeated(name))
		}
	}
	values := make([]Value, len(names))
	for i := copy(values, a.positional); i < len(names); i++ {
		v, given := a.named.Get(names[i])
		switch {
		case given:
			values[i] = v
		case i < required:
			panic(failure("%s needs its argument %s", a.callee, quote(names[i])))
		default:
			values[i] = absent
		}
	}
	return values
}

// bind is match with the values resolved, and none for those that are absent.
func (r *renderer) bind(a arguments, required int, names ...string) []Value {
	values := a.match(nil, required, names...)
	for i, v := range values {
		values[i] = r.resolve(v)
	}
	return values
}

func mismatch(what, wanted string, v Value) *Error {
	return failure("%s must be %s, not %s", what, wanted, TypeName(v))
}

func (r *renderer) text(v Value, what string) string {
	v = r.resolve(v)
	if text, ok := v.(string); ok {
		return text
	}
	panic(mismatch(what, "text", v))
}

func (r *renderer) textOr(v Value, what, fallback string) string {
	if v == nil {
		return fallback
	}
	return r.text(v, what)
}

func (r *renderer) number(v Value, what string) Value {
	v = r.resolve(v)
	if n, ok := asNumber(v); ok {
		return n
	}
	panic(mismatch(what, "a number", v))
}

// integer converts an argument to an int. It refuses one so large that the sum of a few could overflow.
func (r *renderer) integer(v Value, what string) int {
	const bound = 1 << 60
	v = r.resolve(v)
	n, _ := asNumber(v)
	switch whole, ok := n.(int64); {
	case ok && -bound < whole && whole < bound:
		return int(whole)
	case isWhole(n):
		panic(failure("%s is too large", what))
	default:
		panic(mismatch(what, "a whole number", v))
	}
}

func (r *renderer) integerOr(v Value, what string, fallback int) int {
	if v == nil {
		return fallback
	}
	return r.integer(v, what)
}

func (r *renderer) mapping(v Value, what string) *Dict {
	switch v := r.resolve(v).(type) {
	case *Dict:
		return v
	case Table:
		return v.dict()
	default:
		panic(mismatch(what, "a mapping", v))
	}
}
