package rows

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// AppendFloat appends a float of 32 or 64 bits in the form of [Float].
func AppendFloat(dst []byte, number float64, bits int) []byte {
	switch {
	case math.IsInf(number, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(number, -1):
		return append(dst, "-Infinity"...)
	default:
		return strconv.AppendFloat(dst, number, 'f', -1, bits)
	}
}

// maxExponent keeps a number such as 1e999999999 from being written out.
const maxExponent = 1000

// safeDigits is how many digits always fit in 64 bits.
const safeDigits = 18

// numberParser reads digits with a point, a sign and an exponent. What would lose something
// as a number, as 007 and +44 would, is taken only if allowCodes is set.
func numberParser(t Type, allowCodes bool) parser {
	return func(dst, value []byte) ([]byte, string) {
		if len(value) <= safeDigits && isDigits(value) && value[0] != '0' { // as most are
			return append(dst, value...), ""
		}
		value = bytes.TrimSpace(value)
		if !isPlainNumber(value) {
			if isCode(value) && !allowCodes {
				return dst, "looks like a code, and would change if stored as " + t.String() + "; give the column a type in `columns`"
			}
			var ok bool
			value, ok = PlainNumber(value)
			if !ok {
				return dst, "is not a number; " + nullsAdvice
			}
		}
		if t != Integer {
			return append(dst, value...), ""
		}
		whole, ok := WholeNumber(value)
		if !ok {
			return dst, "is not an integer of up to 64 bits; round it first, or make the column decimal"
		}
		return append(dst, whole...), ""
	}
}

// isPlainNumber reports whether text is a finite number in the form of [Decimal].
func isPlainNumber(text []byte) bool {
	whole, fraction, hasPoint := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	hasLeadingZero := len(whole) > 1 && whole[0] == '0'
	return isDigits(whole) && !hasLeadingZero && (!hasPoint || isDigits(fraction))
}

// isCode reports whether text is more likely a name than an amount, as 007, +44 and 1E5 are.
func isCode(text []byte) bool {
	unsigned := bytes.TrimLeft(text, "+-")
	if len(unsigned) > 1 && unsigned[0] == '0' && isDigit(unsigned[1]) {
		return true
	}
	if digits, hasPlus := bytes.CutPrefix(text, []byte("+")); hasPlus {
		return isDigits(digits)
	}
	before, after, _ := bytes.Cut(bytes.ToLower(unsigned), []byte("e"))
	return isDigits(before) && isDigits(after)
}

// PlainNumber returns any other spelling of a number in the form of [Decimal].
func PlainNumber(text []byte) (_ []byte, ok bool) {
	if number, err := decimal.NewFromString(string(text)); err == nil {
		if max(number.Exponent(), -number.Exponent()) > maxExponent {
			return nil, false
		}
		return []byte(number.StringFixed(max(0, -number.Exponent()))), true
	}
	special, err := strconv.ParseFloat(string(text), 64)
	return AppendFloat(nil, special, 64), err == nil && (math.IsNaN(special) || math.IsInf(special, 0))
}

// WholeNumber returns a [Decimal] as an [Integer], if its fraction is all zeros and the rest fits in 64 bits.
func WholeNumber(number []byte) (_ []byte, ok bool) {
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	if len(bytes.TrimRight(fraction, "0")) > 0 || IsSpecial(Decimal, whole) {
		return nil, false
	}
	if len(whole) > safeDigits {
		if _, err := strconv.ParseInt(string(whole), 10, 64); err != nil {
			return nil, false
		}
	}
	return whole, true
}

// FractionDigits counts the digits after the point, less trailing zeros.
func FractionDigits(value []byte) (count int) {
	_, fraction, _ := bytes.Cut(value, []byte("."))
	for i := 0; i < len(fraction) && isDigit(fraction[i]); i++ {
		if fraction[i] != '0' {
			count = i + 1
		}
	}
	return count
}

// SurvivesFloat reports whether a float of 32 or 64 bits gives back all the digits of a number.
func SurvivesFloat(number []byte, bits int) bool {
	const safeIn32, safeIn64 = 6, 15
	if len(number) <= safeIn32 || bits == 64 && len(number) <= safeIn64 || IsSpecial(Float, number) {
		return true
	}
	significant := func(text string) string { return strings.Trim(strings.Replace(text, ".", "", 1), "-0") }
	digits := significant(string(number))
	if digits == "" {
		return true
	}
	parsed, err := strconv.ParseFloat(string(number), bits)
	if err != nil {
		return false
	}
	for _, precision := range []int{-1, len(digits) - 1} {
		mantissa, _, _ := strings.Cut(strconv.FormatFloat(parsed, 'e', precision, bits), "e")
		if significant(mantissa) == digits {
			return true
		}
	}
	return false
}

// DigitsFitInt64 reports whether a number's digits, less its point and the zeros at their ends, make a 64-bit integer.
func DigitsFitInt64(number []byte) bool {
	if len(number) <= safeDigits {
		return true
	}
	_, err := strconv.ParseInt("0"+strings.Replace(string(bytes.Trim(number, "-0.")), ".", "", 1), 10, 64)
	return err == nil
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isDigits(text []byte) bool {
	for _, c := range text {
		if !isDigit(c) {
			return false
		}
	}
	return len(text) > 0
}
