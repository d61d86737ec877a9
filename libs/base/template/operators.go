package template

import (
	"cmp"
	"slices"
	"strings"
)

// operate applies an arithmetic operator to resolved values.
func (r *renderer) operate(op string, a, b Value) Value {
	if x, ok := asNumber(a); ok {
		if y, ok := asNumber(b); ok {
			return r.arithmetic(op, x, y)
		}
		if op == "*" {
			a, b = b, a
		}
	}
	if result, ok := r.operateOnSequence(op, a, b); ok {
		return result
	}
	if result, ok := r.operateOnTime(op, a, b); ok {
		return result
	}
	advice := ""
	if op == "+" && (isA[string](a) || isA[string](b)) {
		advice = "; join text with ~, or convert it with | int"
	}
	panic(failure("cannot apply %s to %s and %s%s", op, TypeName(a), TypeName(b), advice))
}

func isA[T any](v Value) bool {
	_, ok := v.(T)
	return ok
}

func (r *renderer) operateOnSequence(op string, a, b Value) (Value, bool) {
	times, repeats := b.(int64)
	if flag, ok := b.(bool); ok {
		times = int64(boolInt(flag))
		repeats = true
	}
	count := int(min(max(times, 0), maxSize+1))
	switch x := a.(type) {
	case string:
		switch y, isText := b.(string); {
		case op == "+" && isText:
			r.charge(len(x) + len(y))
			return x + y, true
		case op == "*" && repeats:
			return r.repeat(x, count), true
		case op == "%":
			return r.percentFormat(x, b), true
		}
	case *List:
		result := &List{}
		if x.isTuple() {
			result.shape = tupleShape
		}
		switch y, isList := b.(*List); {
		case op == "+" && isList && x.isTuple() == y.isTuple():
			r.charge((len(x.items) + len(y.items)) * itemSize)
			result.items = slices.Concat(x.items, y.items)
			return result, true
		case op == "*" && repeats:
			r.charge(len(x.items) * count * itemSize)
			result.items = slices.Repeat(x.items, count)
			return result, true
		}
	}
	return nil, false
}

func boolInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (r *renderer) repeat(text string, count int) string {
	count = min(max(count, 0), maxSize+1)
	r.charge(len(text) * count)
	return strings.Repeat(text, count)
}

func (r *renderer) negate(v Value) Value {
	switch v := v.(type) {
	case float64:
		return -v
	case duration, *relativeDelta:
		return r.operate("*", v, int64(-1))
	}
	if n, ok := asNumber(v); ok {
		return r.arithmetic("-", int64(0), n)
	}
	panic(failure("cannot negate %s", TypeName(v)))
}

// holds applies one of == != < <= > >= in and `not in`.
func (r *renderer) holds(op string, a, b Value) bool {
	switch op {
	case "==":
		return r.equal(a, b)
	case "!=":
		return !r.equal(a, b)
	case "in":
		return r.contains(b, a)
	case "not in":
		return !r.contains(b, a)
	}
	order, ordered := r.compare(a, b)
	switch {
	case !ordered:
		return false
	case order < 0:
		return op[0] == '<'
	case order > 0:
		return op[0] == '>'
	}
	return op == "<=" || op == ">="
}

func (r *renderer) equal(a, b Value) bool {
	r.tick(1)
	a = r.resolve(a)
	b = r.resolve(b)
	switch x := a.(type) {
	case string:
		r.tick(len(x) / bytesPerStep)
		return a == b
	case bool, int64, float64, Decimal:
		if _, ok := asNumber(b); !ok {
			return false
		}
		order, ordered := r.compare(a, b)
		return ordered && order == 0
	case *List:
		y, ok := b.(*List)
		r.descend()
		same := ok && x.isTuple() == y.isTuple() && slices.EqualFunc(x.items, y.items, r.equal)
		r.depth--
		return same
	case *Dict:
		y, ok := b.(*Dict)
		return ok && r.equalDicts(x, y)
	case dateTime:
		y, ok := b.(dateTime)
		return ok && x.kind == y.kind && x.Equal(y.Time)
	case duration:
		y, ok := b.(duration)
		return ok && x.micros == y.micros
	case nil, Table, zone, *object, *namespace, *loop, *relativeDelta:
		return a == b
	default:
		panic(failure("cannot compare %s", TypeName(a)))
	}
}

func (r *renderer) equalDicts(x, y *Dict) bool {
	r.descend()
	same := x.Len() == y.Len()
	for i := 0; same && i < len(x.keys); i++ {
		j := y.find(x.keys[i])
		same = j >= 0 && r.equal(x.values[i], y.values[j])
	}
	r.depth--
	return same
}

// compare orders two values, unless one is NaN.
func (r *renderer) compare(a, b Value) (order int, ordered bool) {
	r.tick(1)
	a = r.resolve(a)
	b = r.resolve(b)
	switch x := a.(type) {
	case bool, int64, float64, Decimal:
		if y, ok := asNumber(b); ok {
			n, _ := asNumber(a)
			r.tick(exactSteps * boolInt(isA[Decimal](a) || isA[Decimal](b)))
			return compareNumbers(n, y)
		}
	case string:
		if y, ok := b.(string); ok {
			r.tick(len(x) / bytesPerStep)
			return strings.Compare(x, y), true
		}
	case *List:
		if y, ok := b.(*List); ok && x.isTuple() == y.isTuple() {
			for i := range min(len(x.items), len(y.items)) {
				if !r.equal(x.items[i], y.items[i]) {
					r.descend()
					order, ordered = r.compare(x.items[i], y.items[i])
					r.depth--
					return order, ordered
				}
			}
			return cmp.Compare(len(x.items), len(y.items)), true
		}
	case dateTime:
		if y, ok := b.(dateTime); ok && x.kind == y.kind {
			return x.Compare(y.Time), true
		}
	case duration:
		if y, ok := b.(duration); ok {
			return cmp.Compare(x.micros, y.micros), true
		}
	}
	panic(failure("cannot compare %s with %s", TypeName(a), TypeName(b)))
}

func (r *renderer) contains(container, item Value) bool {
	switch c := r.resolve(container).(type) {
	case string:
		r.tick(len(c) / bytesPerStep)
		return strings.Contains(c, r.text(item, "what is sought in text"))
	case *List:
		return slices.ContainsFunc(c.items, func(own Value) bool { return r.equal(own, item) })
	case *Dict:
		return c.match(r.hashKey(item)) >= 0
	default:
		panic(failure("cannot look for something in %s", TypeName(c)))
	}
}
