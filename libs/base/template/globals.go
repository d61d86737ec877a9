package template

import "fmt"

// maxRange is the longest range, as in Jinja's sandbox.
const maxRange = 100_000

func globalFunctions() []*object {
	return []*object{
		function("range", rangeFunction),
		function("dict", func(r *renderer, a arguments) Value { return r.update(NewDict(), a) }),
		function("namespace", func(r *renderer, a arguments) Value { return &namespace{r.update(NewDict(), a)} }),
		function("cycler", cycler),
		function("joiner", joiner),
	}
}

func rangeFunction(r *renderer, a arguments) Value {
	a.onlyPositional()
	p := r.bind(a, 1, "stop", "end", "step")
	from := 0
	to := r.integer(p[0], "a range's bound")
	by := r.integerOr(p[2], "a range's step", 1)
	if len(a.positional) > 1 {
		from = to
		to = r.integer(p[1], "a range's bound")
	}
	if by == 0 {
		panic(failure("a range's step cannot be 0"))
	}
	count := countSteps(from, to, by)
	if count > maxRange {
		panic(failure("a range of %d items is over the limit of 100,000", count))
	}
	r.charge(2 * count * itemSize) // each number is a new value too
	items := make([]Value, count)
	for i := range items {
		items[i] = int64(from + i*by)
	}
	text := fmt.Sprintf("range(%d, %d)", from, to)
	if by != 1 {
		text = fmt.Sprintf("range(%d, %d, %d)", from, to, by)
	}
	return &List{items, &shape{text: text}}
}

// update adds to d what Python's dict takes: a mapping or pairs, and then named values.
func (r *renderer) update(d *Dict, a arguments) *Dict {
	if len(a.positional) > 1 {
		panic(a.tooMany(1))
	}
	for _, source := range a.positional {
		if from, ok := r.resolve(source).(*Dict); ok {
			source = NewList(r.pairs(from)...)
		}
		for _, pair := range r.items(source) {
			items := r.items(pair)
			if len(items) != 2 {
				panic(failure("%s needs pairs of a key and a value, not %d items", a.callee, len(items)))
			}
			r.charge(itemSize)
			r.setKey(d, items[0], items[1])
		}
	}
	for i, name := range a.named.Keys() {
		r.setKey(d, name, a.named.values[i])
	}
	return d
}

func cycler(_ *renderer, a arguments) Value {
	items, at := a.onlyPositional(), 0
	if len(items) == 0 {
		panic(failure("cycler needs something to cycle through"))
	}
	current := func(_ *renderer, name string) (Value, bool) { return items[at], name == "current" }
	return &object{name: "a cycler", lookup: current, members: DictOf(
		"reset", function("reset", func(*renderer, arguments) Value {
			at = 0
			return nil
		}),
		"next", function("next", func(*renderer, arguments) Value {
			item := items[at]
			at = (at + 1) % len(items)
			return item
		}),
	)}
}

func joiner(_ *renderer, a arguments) Value {
	separator, used := a.match(", ", 0, "sep")[0], false
	return function("joiner", func(*renderer, arguments) Value {
		if used {
			return separator
		}
		used = true
		return omitted{}
	})
}
