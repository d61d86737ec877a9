package rows

import (
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// A Target is a column that takes values.
type Target struct {
	Column
	Limits Limits
	// Declared says that the author chose the type, so that a code such as 007 may become a number.
	Declared bool
}

// Convert returns the rows with each value in the form of its target's type. A value that is not of
// that type, or that the target would round, cut or drop a part of, ends them with an [Error].
func Convert(source Reader, targets []Target) Reader { return ConvertOrReject(source, targets, nil) }

// ConvertOrReject is Convert, but gives the row of such a value to reject, if that is not nil, and goes on.
func ConvertOrReject(source Reader, targets []Target, reject Rejecter) Reader {
	r := &converted{Reader: source, reject: reject, values: make([][]byte, len(targets))}
	for i, from := range source.Columns() {
		target := targets[i]
		if from.Type == Integer && target.Type == Boolean && target.Limits.Max > 1 {
			target.Type = Integer // MySQL's boolean is a small integer, and some tables use it as one
		}
		r.columns = append(r.columns, target.Column)
		step := conversion{index: i, from: from, target: target, parse: parserFor(from, target), fits: target.Limits.testFor(from.Type, target.Type)}
		step.toUTC = target.Type == TimestampTZ && target.Limits.UTC
		if step.parse != nil || step.fits != nil || step.toUTC {
			r.steps = append(r.steps, step)
		}
	}
	if r.steps == nil {
		return WithColumns(source, r.columns)
	}
	return r
}

// Verify returns the rows with each value in the form of its own column's type, and every zoned time in UTC if inUTC is set.
func Verify(source Reader, inUTC bool) Reader {
	targets := make([]Target, len(source.Columns()))
	for i, c := range source.Columns() {
		targets[i] = Target{Column: Column{Name: c.Name, Type: c.Type}, Limits: Limits{Special: true, UTC: inUTC}}
	}
	return Convert(source, targets)
}

// A conversion takes the values of one column to their target.
type conversion struct {
	index  int
	from   Column
	target Target
	parse  parser
	toUTC  bool
	fits   func(value []byte) bool
	// The buffers back the current value.
	parsed, moved []byte
}

// parserFor returns nil if every value is in the target's form already.
func parserFor(from Column, to Target) parser {
	isSameNative := from.Native != "" && from.Native == to.Native && from.Type == to.Type
	hasSameForm := from.Type == to.Type || to.Type == Text || from.Type.IsNumber() && to.Type.Inferred() == Decimal
	switch {
	case isSameNative, hasSameForm && from.Verified:
		return nil
	case from.Type == Boolean && to.Type.IsNumber():
		return booleanAsNumber
	case from.ImpliedUTC && (to.Type == Timestamp || to.Type == Date):
		return withoutUTC(parsers[to.Type])
	case to.Type.IsNumber():
		return numberParser(to.Type, to.Declared)
	default:
		return parsers[to.Type]
	}
}

// apply returns the value as its target takes it, or else why it cannot.
func (c *conversion) apply(original []byte) ([]byte, *Error) {
	value := original
	if c.parse != nil {
		var complaint string
		c.parsed, complaint = c.parse(c.parsed[:0], value)
		if complaint != "" {
			return nil, &Error{Cause: rowdata.Excerpt(original) + " " + complaint, WrongType: c.from.Type != c.target.Type}
		}
		if len(value) > 0 || len(c.parsed) > 0 { // or it would become NULL
			value = c.parsed
		}
	}
	if c.toUTC {
		c.moved = appendUTC(c.moved[:0], value)
		value = c.moved
	}
	if c.fits != nil && !c.fits(value) {
		return nil, &Error{Cause: c.wouldChange(original, value)}
	}
	return value, nil
}

func (c *conversion) wouldChange(original, value []byte) string {
	typeName := c.target.Native
	if typeName == "" {
		typeName = c.target.Type.String()
	}
	if IsSpecial(c.target.Type, value) {
		return fmt.Sprintf("%s is beyond what this database keeps as %s; list it in `nulls`, or make the column text", rowdata.Excerpt(original), typeName)
	}
	return fmt.Sprintf("%s would be rounded or cut to fit %s; give the column a wider type, or change the value first", rowdata.Excerpt(original), typeName)
}

type converted struct {
	Reader
	columns []Column
	steps   []conversion
	values  [][]byte
	err     error

	reject Rejecter
	given  int
	// gaps has, for each rejected row, how many had been given before it.
	gaps []int
}

func (r *converted) Columns() []Column { return r.columns }
func (r *converted) Values() [][]byte  { return r.values }

func (r *converted) Next() bool {
	for r.err == nil && r.Reader.Next() {
		refusal := r.convertRow()
		switch {
		case refusal == nil:
			r.given++
			return true
		case r.reject == nil:
			r.err = refusal
		default:
			r.gaps = append(r.gaps, r.given)
			r.err = r.reject(refusal, AsText(r.Reader.Values()))
		}
	}
	return false
}

func (r *converted) PositionOf(row int) (Position, error) {
	rejectedBefore, _ := slices.BinarySearch(r.gaps, row)
	return r.Reader.PositionOf(row + rejectedBefore)
}

func (r *converted) convertRow() *Error {
	copy(r.values, r.Reader.Values())
	for i := range r.steps {
		step := &r.steps[i]
		if r.values[step.index] == nil {
			continue
		}
		value, refusal := step.apply(r.values[step.index])
		if refusal != nil {
			refusal.Position = r.Position()
			refusal.Column = step.target.Name
			return refusal
		}
		r.values[step.index] = value
	}
	return nil
}

func (r *converted) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.Reader.Err()
}
