package rows

import (
	"bytes"
	"strconv"
	"time"
	"unicode/utf8"
)

// Limits say which values of its type a column keeps as they are. The zero value keeps all but the special ones.
type Limits struct {
	// Min and Max bound an integer, unless both are 0.
	Min, Max int64
	// Scale is how many digits stay after the point of a number or a second, if HasScale. A negative one rounds to tens, and so on.
	Scale    int
	HasScale bool
	// Precision, if not 0, is how many digits a number may have in all.
	Precision int
	// FloatBits is 32 or 64 where a number is stored as a binary float.
	FloatBits int
	// Length, if not 0, is how many characters or bytes fit.
	Length int
	// UTC says that a time's zone is not stored, so that the time must be given in UTC.
	UTC bool
	// Special says that the values of which [IsSpecial] is true are kept.
	Special bool
	// Keeps, if set, is a further test of a value.
	Keeps func(value []byte) bool
}

// IsSpecial reports whether a value is one that few databases keep: NaN, an infinity, or a date outside the years 1 to 9999.
func IsSpecial(t Type, value []byte) bool {
	switch {
	case t.IsNumber():
		return string(value) == "NaN" || bytes.HasSuffix(value, []byte("Infinity"))
	case t.HasDate():
		hasShortYear := len(value) >= len(time.DateOnly) && value[len("2006")] == '-'
		return !hasShortYear || bytes.HasSuffix(value, []byte(" BC")) || bytes.HasPrefix(value, []byte("0000"))
	default:
		return false
	}
}

// testFor returns the test that a value must pass in a column of type to, or nil if all values of type from do.
func (l Limits) testFor(from, to Type) func(value []byte) bool {
	var tests []func([]byte) bool
	add := func(applies bool, test func([]byte) bool) {
		if applies {
			tests = append(tests, test)
		}
	}
	mayBeSpecial := from == Decimal || from == Float || from.HasDate() || from == Text && to.IsNumber()
	isSameFloat := from == Float && l.FloatBits == 64
	add(mayBeSpecial && to != Text && !l.Special, func(v []byte) bool { return !IsSpecial(to, v) })
	add(to == Integer && l.Min < l.Max, l.withinRange)
	add(l.HasScale, l.withinScale)
	add(l.Precision > 0, l.withinPrecision)
	add(l.FloatBits > 0 && !isSameFloat, func(v []byte) bool { return SurvivesFloat(v, l.FloatBits) })
	add(l.Length > 0 && to == Bytes, func(v []byte) bool { return len(v) <= len(bytesPrefix)+2*l.Length })
	add(l.Length > 0 && to != Bytes, func(v []byte) bool { return len(v) <= l.Length || utf8.RuneCount(v) <= l.Length })
	add(l.Keeps != nil, l.Keeps)
	switch len(tests) {
	case 0:
		return nil
	case 1:
		return tests[0]
	}
	return func(value []byte) bool {
		for _, test := range tests {
			if !test(value) {
				return false
			}
		}
		return true
	}
}

func (l Limits) withinRange(value []byte) bool {
	number, err := strconv.ParseInt(string(value), 10, 64)
	return err == nil && l.Min <= number && number <= l.Max
}

func (l Limits) withinScale(value []byte) bool {
	if l.Scale >= 0 {
		return FractionDigits(value) <= l.Scale
	}
	whole := wholeDigits(value)
	rounded := whole[max(0, len(whole)+l.Scale):]
	return FractionDigits(value) == 0 && len(bytes.Trim(rounded, "0")) == 0
}

func (l Limits) withinPrecision(value []byte) bool {
	return len(wholeDigits(value)) <= max(0, l.Precision-l.Scale) || IsSpecial(Decimal, value)
}

// wholeDigits returns the digits before a number's point, less leading zeros.
func wholeDigits(number []byte) []byte {
	whole, _, _ := bytes.Cut(number, []byte("."))
	return bytes.TrimLeft(whole, "-0")
}

// A Size is how large the values of a column are, for a database whose types need to know.
type Size struct {
	// Whole and Fraction are the most digits before and after a number's point.
	Whole, Fraction int
	// BeyondFloat says that a 64-bit float would change one of the numbers.
	BeyondFloat bool
	// BeyondInt64 says that one of them fails [DigitsFitInt64].
	BeyondInt64 bool
	// Length is the most bytes in a value that is no number. They are never fewer than its characters.
	Length int
}

// Add makes room for a value of type t.
func (s *Size) Add(t Type, value []byte) {
	if t == Bytes {
		s.Length = max(s.Length, (len(value)-len(bytesPrefix))/2)
		return
	}
	if !t.IsNumber() {
		s.Length = max(s.Length, len(value))
		return
	}
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(value, []byte("-")), []byte("."))
	s.Whole = max(s.Whole, len(whole))
	s.Fraction = max(s.Fraction, len(fraction))
	s.BeyondInt64 = s.BeyondInt64 || !DigitsFitInt64(value)
	s.BeyondFloat = s.BeyondFloat || !SurvivesFloat(value, 64)
}
