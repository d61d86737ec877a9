package infer

import (
	"bytes"
	"slices"
	"strconv"
)

var decimalMarks = [2]byte{'.', ','}

// numberForm records how a number was written.
type numberForm uint8

const (
	// fractional: it has a decimal mark or an exponent.
	fractional numberForm = 1 << iota
	// punctuated: it has a point or a comma, so the decimal mark matters.
	punctuated
	// decorated: reading it as a number would lose something that matters in a code, as in 007, +44, (12) and 1E5.
	decorated
	// long: it is a whole number of 19 digits or more, so most likely an id.
	long
	// codeLike: it is three or more groups of digits, as phone numbers and IP
	// addresses also are.
	codeLike
)

// maxExponent is large enough for any float, and limits how many digits one value can expand to.
const maxExponent = 400

// appendNumber reads text with the given decimal mark, and appends its plain
// spelling to dst: an optional minus, digits, and any fraction after a point.
func appendNumber(dst, text []byte, mark byte) ([]byte, numberForm, bool) {
	text, sign := cutSign(text)
	if sign == '-' || sign == '(' {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst, text, form, ok := appendWholePart(dst, text, mark)
	whole := len(dst) - start
	if whole == 0 {
		dst = append(dst, '0')
	}
	if len(text) > 1 && text[0] == mark && isDigit(text[1]) {
		n := 1 + countDigits(text[1:])
		dst = append(append(dst, '.'), text[1:n]...)
		text = text[n:]
		form = form&^codeLike | fractional | punctuated
	} else if whole == 0 {
		return dst, 0, false
	}
	hasLeadingZero := whole > 1 && dst[start] == '0'
	mayBePhoneCode := (sign == '+' || sign == '(') && form&punctuated == 0
	if hasLeadingZero || mayBePhoneCode {
		form |= decorated
	}
	if form&decorated != 0 {
		zeros := len(dst[start:]) - len(bytes.TrimLeft(dst[start:], "0"))
		dst = slices.Delete(dst, start, start+min(zeros, max(whole-1, 0)))
	}
	if len(text) == 0 {
		if form&fractional == 0 && whole > 18 {
			form |= long
		}
		return dst, form, ok
	}
	if len(text) < 2 || text[0]|0x20 != 'e' {
		return dst, 0, false
	}
	exponent, err := strconv.Atoi(string(text[1:]))
	if err != nil || exponent < -maxExponent || exponent > maxExponent {
		return dst, 0, false
	}
	if form&fractional == 0 && isDigit(text[1]) {
		form |= decorated
	}
	return append(dst[:start], shiftPoint(dst[start:], exponent)...), form | fractional, ok
}

// isPlainNumber reports whether text is a short number with no sign, leading zero or separator.
func isPlainNumber(text []byte, allowFraction bool) bool {
	whole := countDigits(text)
	if whole == 0 || whole > 18 || whole > 1 && text[0] == '0' {
		return false
	}
	fraction := text[min(whole+1, len(text)):]
	return whole == len(text) || allowFraction && text[whole] == '.' && len(fraction) > 0 && countDigits(fraction) == len(fraction)
}

// cutSign removes a sign and returns it: '+', '-', 0 for none, or '(' for the accounting negatives (12.50) and
// 12.50-.
func cutSign(text []byte) ([]byte, byte) {
	last := len(text) - 1
	switch {
	case last < 1:
		return text, 0
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[0]
	case text[0] == '(' && text[last] == ')':
		return text[1:last], '('
	case text[last] == '-':
		return text[:last], '('
	case !isDigit(text[0]) && bytes.HasPrefix(text, []byte("−")):
		return text[len("−"):], '-'
	}
	return text, 0
}

// appendWholePart appends the digits before the decimal mark, less thousands
// separators. Groups are of three digits, or as in India's 12,34,567.
func appendWholePart(dst, text []byte, mark byte) (_, rest []byte, form numberForm, ok bool) {
	n := countDigits(text)
	dst = append(dst, text[:n]...)
	rest = text[n:]
	mayBeFirstGroup := n > 0 && n <= 3 && text[0] != '0'
	if len(rest) == 0 || rest[0] == mark || !mayBeFirstGroup {
		return dst, rest, 0, true
	}
	separator := groupSeparator(rest)
	if separator == nil {
		return dst, rest, 0, true
	}
	groups := 1
	for ; bytes.HasPrefix(rest, separator); groups++ {
		rest = rest[len(separator):]
		previous := n
		n = countDigits(rest)
		if n != 3 && (n != 2 || separator[0] != ',' || previous > 2) {
			return dst, rest, 0, false
		}
		dst = append(dst, rest[:n]...)
		rest = rest[n:]
	}
	if separator[0] == '.' || separator[0] == ',' {
		form |= punctuated
	}
	if groups > 2 && (separator[0] == '.' || separator[0] == ' ') {
		form |= codeLike
	}
	return dst, rest, form, n == 3
}

func groupSeparator(text []byte) []byte {
	for _, separator := range [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "’"} {
		if len(text) >= len(separator) && string(text[:len(separator)]) == separator {
			return text[:len(separator)]
		}
	}
	return nil
}

// shiftPoint multiplies an unsigned plain number by a power of ten.
func shiftPoint(number []byte, exponent int) []byte {
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	point := len(whole) + exponent
	digits := bytes.Repeat([]byte("0"), max(0, 1-point))
	point += len(digits)
	digits = append(append(digits, whole...), fraction...)
	for len(digits) < point {
		digits = append(digits, '0')
	}
	for point > 1 && digits[0] == '0' {
		digits = digits[1:]
		point--
	}
	if point == len(digits) {
		return digits
	}
	return bytes.Join([][]byte{digits[:point], digits[point:]}, []byte("."))
}

func isDigit(c byte) bool { return c-'0' < 10 }

func countDigits(text []byte) int {
	for i, c := range text {
		if !isDigit(c) {
			return i
		}
	}
	return len(text)
}

// isBoolean reports whether text is true or false, in any letter case. Words such as yes and no count only in a
// column known to be boolean, since "no" may be Norway.
func isBoolean(text []byte) bool {
	return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
}
