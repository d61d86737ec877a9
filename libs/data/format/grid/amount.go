package grid

import (
	"bytes"
	"math"

	"github.com/sluice-workflows/sluice/libs/data/format/infer"
)

// A class is a quick, rough idea of what a cell holds. It is found for every row, before the types are known.
type class uint8

const (
	blank  class = iota
	word         // starts with a letter
	figure       // starts with a digit, but is no number: mostly a date or a time
	number       // with any currency sign or unit, since a total of such text does the same harm
)

// An amount is a number as it is added up to find a total. It is never stored.
type amount struct {
	// byMark has its value with a decimal point, and with a decimal comma. They differ only for the likes of 1,250.
	byMark [2]float64
	// digits is all its digits, as one whole number.
	digits uint64
}

// classify returns the class of a cell and, for a number, sets a.
func classify(cell *infer.Value, a *amount) class {
	const longestSign, longestUnit, mostDigits = 7, 5, 19
	text := infer.Trim(cell.Text)
	if len(text) == 0 {
		return blank
	}
	start := 0
	for ; start < len(text) && !isDigit(text[start]); start++ {
		if start == longestSign || text[start]-'a' < 26 {
			return word
		}
	}
	if start == len(text) || start > 0 && text[start-1]-'A' < 26 {
		return word
	}
	var digits uint64
	var separator byte // the last point or comma
	count, countBefore, repeats, end := 0, 0, false, start
	for at := start; at < len(text); at++ {
		switch c := text[at]; {
		case isDigit(c):
			digits = 10*digits + uint64(c-'0')
			count++
			end = at + 1
		case c == '.' || c == ',':
			repeats = c == separator
			separator = c
			countBefore = count
		case c == ' ' || c == '\'' || c >= 0x80: // between groups, or in a unit
		case len(text)-end > longestUnit || bytes.ContainsAny(text[at:], "0123456789"):
			return figure
		}
	}
	fraction := count - countBefore
	if count > mostDigits || repeats && fraction != 3 {
		return figure
	}
	whole := float64(digits)
	if start > 0 && bytes.ContainsAny(text[:start], "-(−") || text[len(text)-1] == '-' {
		whole = -whole
	}
	a.byMark[0] = whole
	a.byMark[1] = whole
	a.digits = digits
	if separator != 0 && !repeats {
		a.placeMark(separator, fraction, fraction == 3 && countBefore <= 3 && !cell.Type.IsNumber())
	}
	return number
}

// placeMark moves the last digits behind the decimal mark. If the separator may be one of thousands, it is a mark in only one reading.
func (a *amount) placeMark(separator byte, fraction int, mayBeThousands bool) {
	scaled := a.byMark[0] / math.Pow10(fraction)
	if separator == '.' || !mayBeThousands {
		a.byMark[0] = scaled
	}
	if separator == ',' || !mayBeThousands {
		a.byMark[1] = scaled
	}
}

// significantDigits counts the digits, less the zeros at their ends.
func (a *amount) significantDigits() (count int) {
	for rest := a.digits; rest > 0; rest /= 10 {
		if count > 0 || rest%10 != 0 {
			count++
		}
	}
	return count
}

func isDigit(c byte) bool { return c-'0' < 10 }
