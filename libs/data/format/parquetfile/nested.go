package parquetfile

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

const (
	maxDepth = 64
	// maxNestedBytes is the most that one list, map or struct may come to as JSON.
	maxNestedBytes = 64 << 20
)

// A field is a column of the schema, at any depth.
type field struct {
	name       string
	repetition format.FieldRepetitionType
	logical    format.LogicalTypeValue
	// definition and repeats are the levels at which it is there, and has a further item.
	definition, repeats uint32
	// A field has children, or else is its one leaf. leaves has all that are beneath it.
	children []*field
	leaves   []*leaf
}

// readField takes a field from the front of a schema, in which each group is followed by its children.
func readField(schema *[]format.SchemaElement, parent *field, depth int) (*field, error) {
	if len(*schema) == 0 || depth > maxDepth {
		return nil, damaged("its schema is cut short, or nested too deeply")
	}
	element := &(*schema)[0]
	*schema = (*schema)[1:]
	f := &field{name: element.Name, logical: logicalTypeOf(element)}
	if parent != nil {
		f.repetition, f.definition, f.repeats = element.RepetitionType.V, parent.definition, parent.repeats
	}
	if f.repetition != format.Required {
		f.definition++
	}
	if f.repetition == format.Repeated {
		f.repeats++
	}
	if _, isVariant := f.logical.(*format.VariantType); isVariant {
		return nil, &rows.Error{Column: f.name, Cause: "it is a variant, which Sluice cannot read; write it as JSON text"}
	}
	if element.NumChildren.V <= 0 && parent != nil {
		stored, err := typeOf(element)
		if err != nil || !element.Type.Valid {
			return nil, &rows.Error{Column: f.name, Cause: fmt.Sprintf("its type cannot be read: %v", err)}
		}
		f.leaves = []*leaf{{storedType: stored, maxDefinition: f.definition, maxRepetition: f.repeats, text: []byte{}}}
	}
	for range element.NumChildren.V {
		child, err := readField(schema, f, depth+1)
		if err != nil {
			return nil, err
		}
		f.children = append(f.children, child)
		f.leaves = append(f.leaves, child.leaves...)
	}
	return f, nil
}

func (f *field) isNested() bool { return f.children != nil || f.repetition == format.Repeated }

// skipIfAbsent reports whether the field is null or has no items, and if so moves past the one entry that each leaf has for that.
func (f *field) skipIfAbsent() (isAbsent bool, _ error) {
	first := f.leaves[0]
	if err := first.peek(); err != nil || first.definition >= f.definition {
		return false, err
	}
	for _, l := range f.leaves {
		if _, err := l.take(); err != nil {
			return false, err
		}
	}
	return true, nil
}

// appendJSON appends the field's next value.
func (f *field) appendJSON(dst []byte) ([]byte, error) {
	if f.repetition == format.Repeated {
		return f.appendItems(dst, "[]", f.appendPresent)
	}
	isAbsent, err := f.skipIfAbsent()
	if err != nil || isAbsent {
		return append(dst, "null"...), err
	}
	return f.appendPresent(dst)
}

// appendItems appends those of a repeated field, between a pair of brackets.
func (f *field) appendItems(dst []byte, brackets string, appendItem func([]byte) ([]byte, error)) ([]byte, error) {
	isEmpty, err := f.skipIfAbsent()
	if err != nil || isEmpty {
		return append(dst, brackets...), err
	}
	first := f.leaves[0]
	for separator := brackets[0]; ; separator = ',' {
		dst, err = appendItem(append(dst, separator))
		if err == nil && first.hasMore() {
			err = first.peek()
		}
		switch {
		case err != nil:
			return dst, err
		case len(dst) > maxNestedBytes:
			return dst, fmt.Errorf("a nested value is over the limit of %d MiB", maxNestedBytes>>20)
		case !first.hasMore() || first.repetition < f.repeats:
			return append(dst, brackets[1]), nil
		}
	}
}

// appendPresent appends a value that is not null, or one item.
func (f *field) appendPresent(dst []byte) ([]byte, error) {
	if f.children == nil {
		value, err := f.leaves[0].take()
		if err != nil {
			return dst, err
		}
		return rows.AppendJSON(dst, value, f.leaves[0].rowType)
	}
	inner := f.children[0]
	wrapsItems := len(f.children) == 1 && inner.repetition == format.Repeated
	_, isList := f.logical.(*format.ListType)
	_, isMap := f.logical.(*format.MapType)
	switch {
	case wrapsItems && isMap && len(inner.children) == 2:
		return inner.appendItems(dst, "{}", inner.appendPair)
	case wrapsItems && (isList || isMap) && f.hasThreeLevels():
		return inner.appendItems(dst, "[]", inner.children[0].appendJSON)
	case wrapsItems && isList:
		return inner.appendJSON(dst)
	default:
		return f.appendObject(dst)
	}
}

// hasThreeLevels reports whether a list's repeated field only wraps each item. In those of older writers it is the item.
func (f *field) hasThreeLevels() bool {
	inner := f.children[0]
	isNamedAsAnItem := inner.name == "array" || inner.name == f.name+"_tuple"
	return len(inner.children) == 1 && inner.children[0].repetition != format.Repeated && !isNamedAsAnItem
}

// appendPair appends an entry of a map. A key that is no text becomes that.
func (f *field) appendPair(dst []byte) ([]byte, error) {
	key, err := f.children[0].appendJSON(nil)
	if err == nil && key[0] != '"' {
		key, err = rows.AppendJSON(nil, key, rows.Text)
	}
	if err != nil {
		return dst, err
	}
	return f.children[1].appendJSON(append(append(dst, key...), ':'))
}

func (f *field) appendObject(dst []byte) (_ []byte, err error) {
	separator := byte('{')
	for _, child := range f.children {
		var nameErr error
		dst, nameErr = rows.AppendJSON(append(dst, separator), []byte(child.name), rows.Text)
		dst, err = child.appendJSON(append(dst, ':'))
		if err := errors.Join(nameErr, err); err != nil {
			return dst, err
		}
		separator = ','
	}
	return append(dst, '}'), nil
}
