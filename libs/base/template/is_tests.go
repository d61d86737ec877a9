package template

import "strings"

// A test is what follows `is`. Its input is not resolved.
type test func(r *renderer, input Value, a arguments) bool

var tests map[string]test

// One test looks up the others, so declaring the table's value would be an initialization cycle.
func init() {
	tests = map[string]test{
		"defined": func(r *renderer, v Value, a arguments) bool {
			r.bind(a, 0)
			return isDefined(v)
		},
		"undefined": func(r *renderer, v Value, a arguments) bool {
			r.bind(a, 0)
			return !isDefined(v)
		},
		"escaped": func(r *renderer, v Value, a arguments) bool {
			r.bind(a, 0)
			return isA[markup](v)
		},
		"none":    typeTest(func(v Value) bool { return v == nil }),
		"true":    typeTest(func(v Value) bool { return v == true }),
		"false":   typeTest(func(v Value) bool { return v == false }),
		"boolean": typeTest(isA[bool]),
		"string":  typeTest(isA[string]),
		"mapping": typeTest(isA[*Dict]),
		"integer": typeTest(isWhole),
		"float":   typeTest(func(v Value) bool { return isA[float64](v) || isA[Decimal](v) && !isWhole(v) }),
		"number": typeTest(func(v Value) bool {
			_, ok := asNumber(v)
			return ok
		}),
		"sequence": typeTest(isIterable),
		"iterable": typeTest(isIterable),
		"callable": typeTest(func(v Value) bool {
			o, ok := v.(*object)
			return ok && o.call != nil
		}),
		"lower":  textTest(isLower),
		"upper":  textTest(isUpper),
		"filter": textTest(func(name string) bool { return filters[name] != nil }),
		"test":   textTest(func(name string) bool { return tests[name] != nil }),
		"even": func(r *renderer, v Value, a arguments) bool {
			r.bind(a, 0)
			return r.leaves(v, int64(2), 0)
		},
		"odd": func(r *renderer, v Value, a arguments) bool {
			r.bind(a, 0)
			return r.leaves(v, int64(2), 1)
		},
		"divisibleby": func(r *renderer, v Value, a arguments) bool {
			return r.leaves(v, r.bind(a, 1, "num")[0], 0)
		},
		"sameas": func(r *renderer, v Value, a arguments) bool {
			other := r.bind(a, 1, "other")[0]
			return isDefined(v) && r.resolve(v) == other
		},
	}
	for op, names := range map[string]string{
		"==": "== eq equalto", "!=": "!= ne", "<": "< lt lessthan", "<=": "<= le", ">": "> gt greaterthan", ">=": ">= ge", "in": "in",
	} {
		for name := range strings.FieldsSeq(names) {
			tests[name] = func(r *renderer, v Value, a arguments) bool { return r.holds(op, v, r.bind(a, 1, "other")[0]) }
		}
	}
}

// typeTest makes a test that an undefined fails without an error, as in Jinja.
func typeTest(passes func(v Value) bool) test {
	return func(r *renderer, v Value, a arguments) bool {
		r.bind(a, 0)
		return isDefined(v) && passes(r.resolve(v))
	}
}

func textTest(passes func(text string) bool) test {
	return func(r *renderer, v Value, a arguments) bool {
		r.bind(a, 0)
		return passes(r.chargeText(r.str(v)))
	}
}

func isIterable(v Value) bool { return isA[string](v) || isA[*List](v) || isA[*Dict](v) }

func (r *renderer) leaves(v, divisor Value, remainder int64) bool {
	return r.equal(r.arithmetic("%", r.number(v, "what is divided"), r.number(divisor, "the divisor")), remainder)
}

func isLower(text string) bool { return text == strings.ToLower(text) && text != strings.ToUpper(text) }

func isUpper(text string) bool { return text == strings.ToUpper(text) && text != strings.ToLower(text) }
