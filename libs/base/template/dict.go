package template

import (
	"maps"
	"slices"
	"strings"
)

// indexedFrom is the number of keys from which a map index is faster than a linear scan.
const indexedFrom = 16

// A Dict is a mapping that keeps its keys in order. A nil *Dict reads as empty.
// It is safe for concurrent reading.
type Dict struct {
	keys   []string
	values []Value
	index  map[string]int
	// sharedKeys is set when another Dict has the same keys and index, as rows do.
	sharedKeys bool
	foldCase   bool
	// typedKeys holds the keys that are not text, which only a template can make,
	// under their hashKey.
	typedKeys map[string]Value
	// missing, if set, gives the message for a key that it lacks.
	missing func(key string) string
}

// NewDict makes an empty mapping.
func NewDict() *Dict { return &Dict{} }

// DictOf makes a mapping from alternating keys, which must be strings, and values.
func DictOf(pairs ...Value) *Dict {
	d := &Dict{keys: make([]string, 0, len(pairs)/2), values: make([]Value, 0, len(pairs)/2)}
	for pair := range slices.Chunk(pairs, 2) {
		d.Set(pair[0].(string), pair[1])
	}
	return d
}

// Set adds a key at the end, or replaces its value in place.
func (d *Dict) Set(key string, v Value) {
	if i := d.find(key); i >= 0 {
		d.values[i] = v
		return
	}
	if d.sharedKeys {
		d.keys = slices.Clone(d.keys)
		d.index = maps.Clone(d.index)
		d.sharedKeys = false
	}
	d.keys = append(d.keys, key)
	d.values = append(d.values, v)
	if d.index != nil {
		d.index[key] = len(d.keys) - 1
	} else {
		d.reindex()
	}
}

// Get returns a key's value as it was set, so a Lazy is not resolved.
func (d *Dict) Get(key string) (Value, bool) {
	if i := d.match(key); i >= 0 {
		return d.values[i], true
	}
	return nil, false
}

// Keys returns the mapping's own slice, in order, which the caller must not change.
func (d *Dict) Keys() []string {
	if d == nil {
		return nil
	}
	return slices.Clip(d.keys)
}

// Len counts the keys.
func (d *Dict) Len() int { return len(d.Keys()) }

// FoldCase makes Get, and templates, match a key in any letter case when none matches exactly.
func (d *Dict) FoldCase() { d.foldCase = true }

func (d *Dict) find(key string) int {
	if d.index == nil {
		return slices.Index(d.keys, key)
	}
	if i, ok := d.index[key]; ok {
		return i
	}
	return -1
}

func (d *Dict) match(key string) int {
	if d == nil {
		return -1
	}
	i := d.find(key)
	if i < 0 && d.foldCase {
		return slices.IndexFunc(d.keys, func(own string) bool { return strings.EqualFold(own, key) })
	}
	return i
}

func (d *Dict) reindex() {
	d.index = nil
	if len(d.keys) >= indexedFrom {
		d.index = make(map[string]int, len(d.keys))
		for i, key := range d.keys {
			d.index[key] = i
		}
	}
}

// withValues copies the mapping with other values, and never writes to d.
func (d *Dict) withValues(values []Value) *Dict {
	return &Dict{
		keys: slices.Clone(d.keys), values: slices.Clone(values), index: maps.Clone(d.index),
		foldCase: d.foldCase, typedKeys: maps.Clone(d.typedKeys),
	}
}

func (d *Dict) remove(i int) {
	d.keys = slices.Delete(d.keys, i, i+1)
	d.values = slices.Delete(d.values, i, i+1)
	d.reindex()
}

func (d *Dict) keyAt(i int) Value {
	if key, ok := d.typedKeys[d.keys[i]]; ok {
		return key
	}
	return d.keys[i]
}

func (d *Dict) keyValues() []Value {
	keys := make([]Value, len(d.keys))
	for i := range keys {
		keys[i] = d.keyAt(i)
	}
	return keys
}

func (d *Dict) pairs() []Value {
	pairs := make([]Value, len(d.keys))
	for i := range pairs {
		pairs[i] = newTuple(d.keyAt(i), d.values[i])
	}
	return pairs
}

// hashKey returns a map key that is the same for equal values. A string is its own key. Any other key starts with
// a byte that is invalid in UTF-8, so the two cannot collide.
func (r *renderer) hashKey(key Value) string {
	key = r.resolve(key)
	switch key := key.(type) {
	case string:
		r.tick(len(key) / bytesPerStep)
		return key
	case bool, int64, float64, Decimal:
		return "\xff" + canonicalNumber(key)
	case dateTime:
		key.Time = key.UTC()
		return "\xff" + key.iso("T")
	case *List:
		if !key.isTuple() {
			break
		}
		r.descend()
		text := []byte("\xff(")
		for _, item := range key.items {
			text = append(appendRepr(text, r.hashKey(item)), ',')
			r.chargeItem(text)
		}
		r.depth--
		return r.chargeText(string(text))
	case nil, duration, Table:
		return "\xff" + r.repr(key)
	}
	panic(failure("%s cannot be a key", TypeName(key)))
}

func (r *renderer) setKey(d *Dict, key, v Value) {
	key = r.resolve(key)
	hash := r.hashKey(key)
	if _, isText := key.(string); !isText && d.find(hash) < 0 {
		if d.typedKeys == nil {
			d.typedKeys = map[string]Value{}
		}
		d.typedKeys[hash] = key
	}
	d.Set(hash, v)
	checkSize(d.Len() * itemSize)
}

// withTextKeys writes the keys that are not text as Python's json module does.
func (r *renderer) withTextKeys(d *Dict) *Dict {
	if d.typedKeys == nil {
		return d
	}
	converted := NewDict()
	for i, v := range d.values {
		switch key := d.keyAt(i).(type) {
		case string:
			converted.Set(key, v)
		case nil, bool, int64, float64, Decimal:
			converted.Set(r.dumps(key, pythonJSON), v)
		default:
			panic(failure("%s cannot be a key in JSON", TypeName(key)))
		}
	}
	return converted
}
