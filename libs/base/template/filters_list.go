package template

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func listFilters() map[string]filter {
	return map[string]filter{
		"length":     simple(length),
		"count":      simple(length),
		"list":       simple(func(r *renderer, v Value) Value { return NewList(r.ownItems(v)...) }),
		"first":      pickFilter("first", func(int) int { return 0 }),
		"last":       pickFilter("last", func(n int) int { return n - 1 }),
		"random":     pickFilter("random", rand.IntN),
		"reverse":    simple(reverseFilter),
		"items":      itemsFilter,
		"join":       joinFilter,
		"sort":       sortFilter,
		"dictsort":   dictsortFilter,
		"unique":     uniqueFilter,
		"min":        extreme("<"),
		"max":        extreme(">"),
		"sum":        sumFilter,
		"map":        mapFilter,
		"select":     selectFilter(true, 0),
		"reject":     selectFilter(false, 0),
		"selectattr": selectFilter(true, 1),
		"rejectattr": selectFilter(false, 1),
		"groupby":    groupbyFilter,
		"batch":      batchFilter,
		"slice":      sliceFilter,
	}
}

// ownItems is items, in a slice that the caller may change.
func (r *renderer) ownItems(v Value) []Value {
	items := r.items(v)
	r.charge(len(items) * itemSize)
	return slices.Clone(items)
}

func (r *renderer) mapItems(v Value, apply func(item Value) Value) *List {
	items := r.ownItems(v)
	for i, item := range items {
		r.tick(1)
		items[i] = apply(item)
	}
	return NewList(items...)
}

func length(r *renderer, v Value) Value {
	switch v := v.(type) {
	case string:
		r.tick(len(v) / bytesPerStep)
		return int64(utf8.RuneCountInString(v))
	case *List:
		return int64(len(v.items))
	case *Dict:
		return int64(v.Len())
	default:
		panic(failure("%s has no length", TypeName(v)))
	}
}

func (r *renderer) noItem(which string) Value {
	return &undefined{r.offset(r.at), func() string { return "there is no " + which + " item, since the list is empty" }}
}

func pickFilter(which string, index func(length int) int) filter {
	return simple(func(r *renderer, v Value) Value {
		if items := r.items(v); len(items) > 0 {
			return items[index(len(items))]
		}
		return r.noItem(which)
	})
}

func reverseFilter(r *renderer, v Value) Value {
	if isA[string](v) {
		return r.slice(v, nil, nil, int64(-1))
	}
	items := r.ownItems(v)
	slices.Reverse(items)
	return NewList(items...)
}

func itemsFilter(r *renderer, input Value, a arguments) Value {
	r.bind(a, 0)
	if !isDefined(input) {
		return NewList()
	}
	return NewList(r.pairs(r.mapping(input, "the input of items"))...)
}

func (r *renderer) pairs(d *Dict) []Value {
	r.charge(d.Len() * itemSize)
	return d.pairs()
}

// reader returns the function that reads a dotted attribute, such as "owner.name" or
// "0", from an item. A nil attribute reads the item itself.
func (r *renderer) reader(attribute, fallback Value) func(item Value) Value {
	var path []Value
	if text, ok := attribute.(string); ok {
		r.charge(len(text) * itemSize)
		for part := range strings.SplitSeq(text, ".") {
			if n, err := strconv.ParseUint(part, 10, 63); err == nil {
				path = append(path, int64(n))
			} else {
				path = append(path, part)
			}
		}
	} else if attribute != nil {
		path = []Value{attribute}
	}
	return func(item Value) Value {
		for _, step := range path {
			item = r.item(r.resolve(item), step, nil)
			if fallback != nil && !isDefined(item) {
				item = fallback
			}
		}
		return item
	}
}

// keyReader is reader for comparing items: resolved, and in lower case unless caseSensitive.
func (r *renderer) keyReader(attribute, fallback, caseSensitive Value) func(item Value) Value {
	read := r.reader(attribute, fallback)
	return func(item Value) Value {
		key := r.resolve(read(item))
		if text, ok := key.(string); ok && !Truthy(caseSensitive) {
			return r.chargeText(strings.ToLower(text))
		}
		return key
	}
}

// sorted is stable in both directions, as Python's is.
func (r *renderer) sorted(v Value, key func(item Value) Value, reverse bool) *List {
	type keyed struct {
		key, item Value
		index     int
	}
	items := r.ownItems(v)
	entries := make([]keyed, len(items))
	for i, item := range items {
		entries[i] = keyed{key(item), item, i}
	}
	slices.SortFunc(entries, func(a, b keyed) int {
		order, _ := r.compare(a.key, b.key)
		switch {
		case order == 0:
			return a.index - b.index
		case reverse:
			return -order
		default:
			return order
		}
	})
	for i, entry := range entries {
		items[i] = entry.item
	}
	return NewList(items...)
}

func sortFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "reverse", "case_sensitive", "attribute")
	key := r.keyReader(nil, nil, p[1])
	if p[2] != nil {
		attributes := NewList(p[2])
		if text, ok := p[2].(string); ok {
			r.charge(len(text) * itemSize)
			attributes = listOf(strings.Split(text, ","))
		}
		var readers []func(Value) Value
		for _, attribute := range attributes.items {
			readers = append(readers, r.keyReader(attribute, nil, p[1]))
		}
		key = func(item Value) Value {
			r.charge(len(readers) * itemSize)
			keys := make([]Value, len(readers))
			for i, read := range readers {
				keys[i] = read(item)
			}
			return NewList(keys...)
		}
	}
	return r.sorted(input, key, Truthy(p[0]))
}

func dictsortFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "case_sensitive", "by", "reverse")
	by := slices.Index([]string{"key", "value"}, r.textOr(p[1], "by", "key"))
	if by < 0 {
		panic(failure("dictsort sorts by key or by value"))
	}
	pairs := NewList(r.pairs(r.mapping(input, "the input of dictsort"))...)
	return r.sorted(pairs, r.keyReader(int64(by), nil, p[0]), Truthy(p[2]))
}

func uniqueFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "case_sensitive", "attribute")
	key, seen := r.keyReader(p[1], nil, p[0]), map[string]bool{}
	return NewList(slices.DeleteFunc(r.ownItems(input), func(item Value) bool {
		r.tick(1)
		hash := r.hashKey(key(item))
		repeated := seen[hash]
		seen[hash] = true
		return repeated
	})...)
}

func extreme(better string) filter {
	return func(r *renderer, input Value, a arguments) Value {
		p := r.bind(a, 0, "case_sensitive", "attribute")
		key := r.keyReader(p[1], nil, p[0])
		best := r.noItem(a.callee)
		var bestKey Value
		for i, item := range r.items(input) {
			if own := key(item); i == 0 || r.holds(better, own, bestKey) {
				best = item
				bestKey = own
			}
		}
		return best
	}
}

func sumFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "attribute", "start")
	read, total := r.reader(p[0], nil), p[1]
	if total == nil {
		total = int64(0)
	}
	for _, item := range r.items(input) {
		r.tick(1)
		total = r.operate("+", total, r.resolve(read(item)))
	}
	return total
}

// joinFilter gives one value, unless it joins fragments, such as identifiers. Those keep
// their pieces, and a separator that is written out in the template is the author's text.
func joinFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 0, "d", "attribute")
	separator := ""
	if p[0] != nil {
		separator = r.str(p[0])
	}
	items := r.mapItems(input, r.reader(p[1], nil)).items
	if !slices.ContainsFunc(items, isA[*fragment]) {
		return r.join(items, separator, r.str)
	}
	byAuthor := a.writtenOut("d")
	var out output
	for i, item := range items {
		if i > 0 && (byAuthor || separator == "") {
			r.writeLiteral(&out, separator, r.at)
		} else if i > 0 {
			r.write(&out, separator, r.at)
		}
		r.write(&out, item, r.at)
	}
	return r.finish(out)
}

func (r *renderer) join(items []Value, separator string, text func(Value) string) string {
	var out []byte
	for i, item := range items {
		if i > 0 {
			out = append(out, separator...)
		}
		out = append(out, text(item)...)
		r.chargeItem(out)
	}
	return r.chargeText(string(out))
}

// named looks up the filter or test that an argument names, and returns the arguments after it.
func named[T any](r *renderer, what string, table map[string]T, a arguments, at int) (T, arguments) {
	name := r.text(a.positional[at], "the name of a "+what)
	found, ok := table[name]
	if !ok {
		panic(failure("%s", unknown(what, name, table)))
	}
	return found, arguments{callee: name, positional: a.positional[at+1:], named: a.named}
}

// orEmpty lets map and select treat None as an empty list, as Jinja's do.
func (r *renderer) orEmpty(input Value) Value {
	if v := r.resolve(input); Truthy(v) {
		return v
	}
	return NewList()
}

func mapFilter(r *renderer, input Value, a arguments) Value {
	if len(a.positional) == 0 {
		p := r.bind(a, 1, "attribute", "default")
		return r.mapItems(r.orEmpty(input), r.reader(p[0], p[1]))
	}
	apply, rest := named(r, "filter", filters, a, 0)
	// Only the author may turn off escaping, so the filter's name cannot come from a value.
	pastes := rest.callee == "raw" || rest.callee == "identifier" || rest.callee == "safe" && r.forHTML
	if pastes && !a.writtenOut("") {
		panic(failure("map can only apply %s if that name is written out in the template", rest.callee))
	}
	r.descend()
	mapped := r.mapItems(r.orEmpty(input), func(item Value) Value { return apply(r, item, rest) })
	r.depth--
	return mapped
}

// selectFilter makes a filter whose argument at testAt names the test. An attribute may come before it.
func selectFilter(keep bool, testAt int) filter {
	return func(r *renderer, input Value, a arguments) Value {
		if len(a.positional) < testAt {
			panic(failure("%s needs the name of an attribute", a.callee))
		}
		read := r.reader(nil, nil)
		if testAt > 0 {
			read = r.reader(r.resolve(a.positional[0]), nil)
		}
		passes := func(v Value) bool { return Truthy(r.resolve(v)) }
		if len(a.positional) > testAt {
			apply, rest := named(r, "test", tests, a, testAt)
			passes = func(v Value) bool { return apply(r, v, rest) }
		}
		return NewList(slices.DeleteFunc(r.ownItems(r.orEmpty(input)), func(item Value) bool {
			r.tick(1)
			return passes(read(item)) != keep
		})...)
	}
}

var groupShape = &shape{open: "(", end: ")", tuple: true, fields: []string{"grouper", "list"}}

func groupbyFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 1, "attribute", "default", "case_sensitive")
	key := r.keyReader(p[0], p[1], p[2])
	label := r.keyReader(p[0], p[1], true)
	groups := NewList()
	var members *List
	for _, item := range r.sorted(input, key, false).items {
		if members == nil || !r.equal(key(item), key(members.items[0])) {
			members = NewList()
			groups.items = append(groups.items, &List{[]Value{label(item), members}, groupShape})
		}
		members.items = append(members.items, item)
	}
	return groups
}

func (r *renderer) partCount(v Value, what string) int {
	count := r.integer(v, what)
	if count < 1 {
		panic(failure("%s must be at least 1, not %d", what, count))
	}
	return count
}

func batchFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 1, "linecount", "fill_with")
	size := r.partCount(p[0], "the size of a batch")
	batches := NewList()
	for items := range slices.Chunk(r.ownItems(input), size) {
		batch := Value(NewList(items...))
		if p[1] != nil {
			batch = r.operate("+", batch, r.operate("*", NewList(p[1]), int64(size-len(items))))
		}
		batches.items = append(batches.items, batch)
	}
	return batches
}

func sliceFilter(r *renderer, input Value, a arguments) Value {
	p := r.bind(a, 1, "slices", "fill_with")
	count := r.partCount(p[0], "the number of slices")
	items := r.ownItems(input)
	r.charge(min(count, maxSize) * itemSize)
	each, longer := len(items)/count, len(items)%count
	parts := make([]Value, count)
	for i := range parts {
		size := each + boolInt(i < longer)
		part := NewList(items[:size:size]...)
		if p[1] != nil && i >= longer {
			part.items = append(part.items, p[1])
		}
		parts[i] = part
		items = items[size:]
	}
	return NewList(parts...)
}
