package template

import "slices"

func (r *renderer) run(body []statement) {
	r.tick(1 + len(body))
	for _, s := range body {
		s.run(r)
	}
}

func (r *renderer) runIn(scope *frame, body []statement) {
	outer := r.scope
	r.scope = scope
	r.run(body)
	r.scope = outer
}

func (s *textStatement) run(r *renderer) {
	r.at = s.at
	r.writeLiteral(&r.out, s.text, s.at)
}

func (s *printStatement) run(r *renderer) {
	v := s.value.eval(r)
	r.at = s.at
	r.print(s, v, s.at)
}

func (s *doStatement) run(r *renderer) { r.value(s.value) }

func (s *ifStatement) run(r *renderer) {
	if Truthy(r.value(s.test)) {
		r.run(s.then)
	} else {
		r.run(s.otherwise)
	}
}

func (s *setStatement) run(r *renderer) { r.assign(r.scope, &s.target, s.value.eval(r)) }

func (s *withStatement) run(r *renderer) {
	inner := &frame{parent: r.scope}
	for i := range s.assignments {
		r.assign(inner, &s.assignments[i].target, s.assignments[i].value.eval(r))
	}
	r.runIn(inner, s.body)
}

// A namespace carries values out of a loop, whose own variables last for one iteration.
type namespace struct{ attributes *Dict }

func (r *renderer) assign(scope *frame, t *target, v Value) {
	r.at = t.at
	switch {
	case t.parts != nil:
		items := r.items(v)
		if len(items) != len(t.parts) {
			panic(failure("cannot unpack %d values into %d names", len(items), len(t.parts)))
		}
		for i := range t.parts {
			r.assign(scope, &t.parts[i], items[i])
		}
	case t.attribute != "":
		owner, ok := r.value(&variable{t.at, t.name}).(*namespace)
		if !ok {
			panic(failure("cannot set %s.%s, since %[1]s is not a namespace()", t.name, t.attribute))
		}
		owner.attributes.Set(t.attribute, v)
	default:
		r.tick(len(scope.bindings))
		scope.set(t.name, v)
	}
}

// A loop is Jinja's `loop` variable.
type loop struct {
	items        []Value
	index, depth int
	// recurse is nil unless the loop is recursive.
	recurse func(r *renderer, a arguments) Value
	// seen holds the last arguments of loop.changed.
	seen *List
}

var loopAttributes = []string{
	"index", "index0", "revindex", "revindex0", "first", "last", "length", "previtem", "nextitem", "depth", "depth0",
}

func (l *loop) attribute(name string) (Value, bool) {
	switch left := len(l.items) - l.index; name {
	case "index":
		return int64(l.index + 1), true
	case "index0":
		return int64(l.index), true
	case "revindex":
		return int64(left), true
	case "revindex0":
		return int64(left - 1), true
	case "first":
		return l.index == 0, true
	case "last":
		return left == 1, true
	case "length":
		return int64(len(l.items)), true
	case "depth":
		return int64(l.depth + 1), true
	case "depth0":
		return int64(l.depth), true
	case "previtem":
		return l.items[max(l.index-1, 0)], l.index > 0
	case "nextitem":
		return l.items[min(l.index+1, len(l.items)-1)], left > 1
	default:
		return nil, false
	}
}

var loopMethods = map[string]method{
	"cycle": on(func(r *renderer, l *loop, a arguments) Value {
		if len(a.onlyPositional()) == 0 {
			panic(failure("loop.cycle needs something to cycle through"))
		}
		return a.positional[l.index%len(a.positional)]
	}),
	"changed": on(func(r *renderer, l *loop, a arguments) Value {
		before := l.seen
		l.seen = NewList(a.onlyPositional()...)
		return before == nil || !r.equal(before, l.seen)
	}),
}

func (s *forStatement) run(r *renderer) { s.iterate(r, r.scope, r.value(s.over), 0) }

func (s *forStatement) iterate(r *renderer, scope *frame, over Value, depth int) {
	r.at = s.at
	state, inner := &loop{items: r.items(over), depth: depth}, &frame{parent: scope}
	if s.only != nil {
		outer := r.scope
		r.scope = inner
		r.charge(len(state.items) * itemSize)
		state.items = slices.DeleteFunc(slices.Clone(state.items), func(item Value) bool {
			r.assign(inner, &s.target, item)
			return !Truthy(r.value(s.only))
		})
		r.scope = outer
	}
	if s.recursive {
		state.recurse = func(r *renderer, a arguments) Value {
			over := r.bind(a, 1, "items")[0]
			return r.nestedCall(func() Value { return r.capture(func() { s.iterate(r, scope, over, depth+1) }) })
		}
	}
	for i, item := range state.items {
		state.index = i
		inner.bindings = append(inner.bindings[:0], binding{"loop", state})
		r.assign(inner, &s.target, item)
		r.runIn(inner, s.body)
	}
	if len(state.items) == 0 {
		r.runIn(&frame{parent: scope}, s.otherwise)
	}
}

func (r *renderer) nestedCall(call func() Value) Value {
	r.calls++
	if r.calls > maxCallDepth {
		panic(failure("macros and recursive loops nest more than %d calls deep", maxCallDepth))
	}
	result := call()
	r.calls--
	return result
}

func (d *macroDefinition) run(r *renderer) { r.scope.set(d.name, d.closure(r.scope)) }

func (s *callStatement) run(r *renderer) {
	v := s.call.evalWith(r, s.caller.closure(r.scope))
	r.print(s, v, s.call.at)
}

// closure makes the macro a value that sees the names of scope.
func (d *macroDefinition) closure(scope *frame) *object {
	return function(d.name, func(r *renderer, a arguments) Value {
		return r.nestedCall(func() Value { return d.call(r, scope, a) })
	})
}

func (d *macroDefinition) call(r *renderer, scope *frame, a arguments) (result Value) {
	outer, inside := r.scope, r.inside
	r.scope = &frame{parent: scope}
	given := d.bindArguments(r, a)
	if d.ofWorkflow {
		r.site = r.offset(r.at)
		r.inside = d.name
	}
	for i, parameter := range d.parameters {
		switch {
		case given[i]:
		case parameter.value != nil:
			r.scope.set(parameter.name, parameter.value.eval(r))
		default:
			r.scope.set(parameter.name, &undefined{r.offset(r.at), func() string {
				return d.name + " was called without its argument " + quote(parameter.name)
			}})
		}
	}
	if d.ofWorkflow && len(d.body) == 1 && isA[*printStatement](d.body[0]) {
		result = d.body[0].(*printStatement).value.eval(r)
		if !isA[omitted](result) {
			result = r.asItem(result)
		}
	} else {
		result = r.capture(func() { r.run(d.body) })
	}
	r.scope = outer
	r.inside = inside
	return result
}

// bindArguments sets in the current scope the parameters that a gives, and says which those are.
func (d *macroDefinition) bindArguments(r *renderer, a arguments) (given []bool) {
	given = make([]bool, len(d.parameters))
	count := min(len(a.positional), len(d.parameters))
	if d.takes.varargs {
		r.scope.set("varargs", newTuple(a.positional[count:]...))
	} else if count < len(a.positional) {
		panic(a.tooMany(count))
	}
	for i, v := range a.positional[:count] {
		r.scope.set(d.parameters[i].name, v)
		given[i] = true
	}
	others := NewDict()
	if d.takes.kwargs {
		r.scope.set("kwargs", others)
	}
	for at, name := range a.named.Keys() {
		switch i := slices.IndexFunc(d.parameters, func(p argument) bool { return p.name == name }); {
		case i >= 0 && given[i]:
			panic(a.repeated(name))
		case i >= 0:
			given[i] = true
			r.scope.set(name, a.named.values[at])
		case name == "caller" && d.takes.caller:
			r.scope.set(name, a.named.values[at])
		case d.takes.kwargs:
			others.Set(name, a.named.values[at])
		default:
			panic(failure("%s has no argument %s", d.name, quote(name)))
		}
	}
	return given
}
