package excelfile

import (
	"bytes"
	"math"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// excelDigits is how many digits of a number Excel shows, and keeps of one that is typed in.
const excelDigits = 15

// appendNumber appends a stored number in the form of its type, which is Integer or Decimal.
func appendNumber(dst, stored []byte) (_ []byte, _ rows.Type, ok bool) {
	isPlain, hasPoint := plainness(stored)
	switch {
	case isPlain && !hasPoint:
		return append(dst, stored...), wholeType(stored), true
	case isPlain && len(stored) <= excelDigits+1 && stored[len(stored)-1] != '0':
		return append(dst, stored...), rows.Decimal, true
	}
	number, err := strconv.ParseFloat(string(stored), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return dst, 0, false
	}
	start := len(dst)
	dst = appendWithoutNoise(dst, number)
	if bytes.IndexByte(dst[start:], '.') >= 0 {
		return dst, rows.Decimal, true
	}
	return dst, wholeType(dst[start:]), true
}

// plainness reports whether text is digits, with at most a minus and a point, and no needless zero at its start.
func plainness(text []byte) (isPlain, hasPoint bool) {
	if len(text) > 1 && text[0] == '-' && text[1] != '0' {
		text = text[1:]
	}
	for i, c := range text {
		if c == '.' && !hasPoint && i > 0 && i+1 < len(text) {
			hasPoint = true
		} else if c-'0' > 9 {
			return false, false
		}
	}
	return len(text) == 1 || len(text) > 1 && (text[0] != '0' || text[1] == '.'), hasPoint
}

func wholeType(number []byte) rows.Type {
	if len(number) > excelDigits {
		if _, fits := rows.WholeNumber(number); !fits {
			return rows.Decimal
		}
	}
	return rows.Integer
}

// appendWithoutNoise appends the shortest digits that give the number. If those are too many for Excel to show, and
// what it shows is far shorter, the rest is the noise of binary arithmetic: 274.65999999999997 is 274.66.
func appendWithoutNoise(dst []byte, number float64) []byte {
	const farShorter = 12
	if number == 0 {
		return append(dst, '0')
	}
	start := len(dst)
	dst = rows.AppendFloat(dst, number, 64)
	if significantDigits(dst[start:]) <= excelDigits || math.Abs(number) >= 1e15 {
		return dst
	}
	var room [32]byte
	shown := strconv.AppendFloat(room[:0], number, 'e', excelDigits-1, 64)
	mantissa, _, _ := bytes.Cut(shown, []byte("e"))
	if significantDigits(mantissa) > farShorter {
		return dst
	}
	rounded, _ := strconv.ParseFloat(string(shown), 64) // which was just formatted
	return rows.AppendFloat(dst[:start], rounded, 64)
}

// significantDigits counts the digits of a plain number, less the zeros at its ends.
func significantDigits(number []byte) int {
	digits := bytes.Trim(number, "-0.")
	return len(digits) - bytes.Count(digits, []byte("."))
}
