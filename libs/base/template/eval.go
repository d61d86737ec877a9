package template

// value evaluates e to a resolved value.
func (r *renderer) value(e expression) Value { return r.resolve(e.eval(r)) }

func (e *constant) eval(*renderer) Value { return e.value }

func (e *variable) eval(r *renderer) Value {
	r.at = e.at
	r.tick(1)
	if v, ok := r.local(e.name); ok {
		return v
	}
	if v, ok := r.global(e.name); ok {
		return v
	}
	scope := r.scope
	return &undefined{r.offset(e.at), func() string {
		return quote(e.name) + " is undefined" + hint(e.name, r.knownNames(scope))
	}}
}

func (e *access) eval(r *renderer) Value {
	target := r.value(e.target)
	if e.key == nil {
		r.at = e.at
		return r.attribute(target, e.name, e.target)
	}
	key := r.value(e.key)
	r.at = e.at
	return r.item(target, key, e.target)
}

func (e *sliceExpression) eval(r *renderer) Value {
	target := r.value(e.target)
	var bounds [3]Value
	for i, bound := range [...]expression{e.start, e.stop, e.step} {
		if bound != nil {
			bounds[i] = r.value(bound)
		}
	}
	r.at = e.at
	return r.slice(target, bounds[0], bounds[1], bounds[2])
}

// asItem prepares a value to be stored in a list or mapping. It may be a fragment, but must be defined.
func (r *renderer) asItem(v Value) Value {
	if isA[*fragment](v) {
		return v
	}
	return r.resolve(v)
}

func (e *listLiteral) eval(r *renderer) Value {
	r.charge(len(e.items) * itemSize)
	items := make([]Value, len(e.items))
	for i, item := range e.items {
		items[i] = r.asItem(item.eval(r))
	}
	return &List{items, e.shape}
}

func (e *dictLiteral) eval(r *renderer) Value {
	r.charge(len(e.keys) * itemSize)
	dict := NewDict()
	for i := range e.keys {
		key := r.value(e.keys[i])
		v := r.asItem(e.values[i].eval(r))
		r.at = e.at
		r.setKey(dict, key, v)
	}
	return dict
}

func (e *unary) eval(r *renderer) Value {
	v := r.value(e.operand)
	r.at = e.at
	switch e.op {
	case "not":
		return !Truthy(v)
	case "-":
		return r.negate(v)
	default:
		return r.number(v, "what follows +")
	}
}

func (e *binary) eval(r *renderer) Value {
	r.tick(1)
	held := e.left.eval(r)
	left := r.resolve(held)
	if e.op == "and" || e.op == "or" {
		if Truthy(left) != (e.op == "or") {
			return e.right.eval(r)
		}
		return held
	}
	right := r.value(e.right)
	r.at = e.at
	if e.op == "~" {
		return r.operate("+", r.str(left), r.str(right))
	}
	return r.operate(e.op, left, right)
}

func (e *comparison) eval(r *renderer) Value {
	left := r.value(e.operands[0])
	for i, op := range e.ops {
		right := r.value(e.operands[i+1])
		r.at = e.at
		if !r.holds(op, left, right) {
			return false
		}
		left = right
	}
	return true
}

func (e *conditional) eval(r *renderer) Value {
	switch {
	case Truthy(r.value(e.test)):
		return e.then.eval(r)
	case e.otherwise != nil:
		return e.otherwise.eval(r)
	default:
		return omitted{}
	}
}

func (e *call) eval(r *renderer) Value { return e.evalWith(r, nil) }

// evalWith makes the call, and passes caller if it is not nil.
func (e *call) evalWith(r *renderer, caller Value) Value {
	var callee Value
	if member, ok := e.callee.(*access); ok && member.key == nil {
		// A method wins over a key of the same name only when it is called.
		target := r.value(member.target)
		if apply := methodOf(target, member.name); apply != nil {
			a := r.arguments(member.name, e.args)
			r.at = e.at
			return apply(r, r.resolve(target), a)
		}
		r.at = e.at
		callee = r.resolve(r.attribute(target, member.name, member.target))
	} else {
		callee = r.value(e.callee)
	}
	var callable func(*renderer, arguments) Value
	switch callee := callee.(type) {
	case *object:
		callable = callee.call
	case *loop:
		callable = callee.recurse
	}
	r.at = e.at
	if callable == nil {
		panic(failure("%s is not a function", describe(e.callee, callee)))
	}
	a := r.arguments(TypeName(callee), e.args)
	if caller != nil {
		a.name("caller", caller)
	}
	r.at = e.at
	return callable(r, a)
}

func (e *filterExpression) eval(r *renderer) Value {
	input := e.input.eval(r)
	a := r.arguments(e.name, e.args)
	r.at = e.at
	r.tick(1)
	return e.apply(r, input, a)
}

func (e *testExpression) eval(r *renderer) Value {
	input := e.input.eval(r)
	a := r.arguments(e.name, e.args)
	r.at = e.at
	r.tick(1)
	return e.test(r, input, a)
}

func (e *block) eval(r *renderer) Value {
	return r.capture(func() { r.runIn(&frame{parent: r.scope}, e.body) })
}
