package template

import (
	"fmt"
	"slices"
	"strings"
)

// A Value is nil, a bool, int64, float64, string, Decimal, *List, *Dict, Table, Failure
// or Lazy, or a date or duration made by a template (see AsTime).
type Value = any

// A Decimal is a number that neither int64 nor float64 would give back as it was
// written, such as 12.50 or a 20-digit integer. Its text is a JSON number.
type Decimal string

// A Table is a table that a task made. In SQL it becomes a name, and in text its Name.
type Table struct {
	Connection, Name string
	RowCount         int64
	// counts has what else the task tells of its write. It may be nil.
	counts *Dict
}

// WithCount returns the table with a further key, such as the number of rejected rows.
func (t Table) WithCount(key string, count Value) Table {
	counts := NewDict()
	t.copyCounts(counts)
	counts.Set(key, count)
	t.counts = counts
	return t
}

func (t Table) copyCounts(into *Dict) {
	if t.counts == nil {
		return
	}
	for _, key := range t.counts.Keys() {
		count, _ := t.counts.Get(key)
		into.Set(key, count)
	}
}

func (t Table) dict() *Dict {
	all := DictOf("connection", t.Connection, "table", t.Name, "row_count", t.RowCount)
	t.copyCounts(all)
	return all
}

// A Failure stands for a value that is unavailable. Reading it raises its error.
type Failure struct{ Err error }

// A Lazy stands for a value that is fetched when it is read. It is called at each
// read, perhaps concurrently, so one that costs anything should keep its result.
// Its time does not count towards the limit.
type Lazy func() (Value, error)

// A List is a sequence of values.
type List struct {
	items []Value
	// shape is nil for Python's list.
	shape *shape
}

// A shape makes a List behave as one of Python's immutable sequences, such as a tuple.
type shape struct {
	// open and end stand around the items in print, unless there is a fixed text.
	open, end, text string
	tuple           bool
	// fields name the items of a named tuple.
	fields []string
}

var tupleShape = &shape{open: "(", end: ")", tuple: true}

// NewList makes a list that keeps the slice.
func NewList(items ...Value) *List { return &List{items: items} }

func newTuple(items ...Value) *List { return &List{items: items, shape: tupleShape} }

// Items returns the list's own slice, which the caller must not change.
func (l *List) Items() []Value { return l.items }

func (l *List) isTuple() bool { return l.shape != nil && l.shape.tuple }

// markup is text that is already escaped for HTML, and is not escaped again.
type markup string

// omitted is the result of an inline if without else. It prints as nothing.
type omitted struct{}

// An undefined is what a missing name, key or attribute evaluates to. Any use but a
// test or a default raises it, so its message is only built then.
type undefined struct {
	at      int
	message func() string
}

// An object is a function, a module or any other thing that is not data.
type object struct {
	name string
	// members, if not nil, are the attributes. Those that it lacks come from lookup.
	members *Dict
	lookup  func(r *renderer, name string) (Value, bool)
	call    func(r *renderer, a arguments) Value
	// text is how the object prints. Without it, printing is an error.
	text string
}

func function(name string, call func(r *renderer, a arguments) Value) *object {
	return &object{name: name, call: call}
}

// Truthy reports whether Python would take v for true. What cannot be read is false.
func Truthy(v Value) bool {
	switch v := v.(type) {
	case nil, Failure:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case Decimal:
		digits, _, _ := strings.Cut(strings.ToLower(string(v)), "e")
		return strings.ContainsAny(digits, "123456789")
	case *List:
		return len(v.items) > 0
	case *Dict:
		return v.Len() > 0
	case duration:
		return v.micros != 0
	case Lazy:
		resolved, err := v()
		return err == nil && Truthy(resolved)
	default:
		return true
	}
}

// TypeName describes v's type for a message, as in "expected text, not a list".
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "none"
	case bool:
		return "a boolean"
	case int64:
		return "a whole number"
	case float64, Decimal:
		return "a number"
	case string, markup, *fragment:
		return "text"
	case *List:
		if v.isTuple() {
			return "a tuple"
		}
		return "a list"
	case *Dict:
		return "a mapping"
	case Table:
		return "a table"
	case dateTime:
		return v.typeName()
	case duration:
		return "a duration"
	case *relativeDelta:
		return "a relativedelta"
	case zone:
		return "a time zone"
	case *object:
		return v.name
	case *namespace:
		return "a namespace"
	case *loop:
		return "loop"
	default:
		return fmt.Sprintf("a %T", v)
	}
}

// rewrite applies change to each item, and copies the slice only if one changes.
func rewrite(items []Value, change func(Value) (Value, bool)) (result []Value, changed bool) {
	result = items
	for i, item := range items {
		if item, differs := change(item); differs {
			if !changed {
				result = slices.Clone(items)
				changed = true
			}
			result[i] = item
		}
	}
	return result, changed
}

func listOf[T any](items []T) *List {
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = item
	}
	return NewList(values...)
}

// export converts a value for callers outside the package, to only the types that Value lists.
func (r *renderer) export(v Value) Value {
	v, _ = r.exportChanged(v)
	return v
}

func (r *renderer) exportChanged(raw Value) (Value, bool) {
	r.tick(1)
	r.exported++
	changed := false
	switch v := raw.(type) {
	case nil, bool, int64, float64, Table, dateTime, duration:
	case string:
		r.exported += len(v)
	case Decimal:
		r.exported += len(v)
	case *List:
		current := r.resolve(raw).(*List)
		r.descend()
		items, differs := rewrite(current.items, r.exportChanged)
		r.depth--
		changed = differs || current != v || v.shape != nil
		if changed {
			raw = NewList(items...)
		}
	case *Dict:
		current := r.resolve(raw).(*Dict)
		r.descend()
		values, differs := rewrite(current.values, r.exportChanged)
		r.depth--
		for _, key := range current.keys {
			r.exported += len(key)
		}
		changed = differs || current != v || v.typedKeys != nil
		if changed {
			raw = r.withTextKeys(current.withValues(values))
		}
	case Lazy, Failure, markup, omitted, *fragment, *undefined:
		raw = r.export(r.resolve(v))
		changed = true
	default:
		raw = r.str(v)
		changed = true
	}
	checkSize(r.exported)
	return raw, changed
}
