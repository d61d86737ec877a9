package wire

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Decimal is Mantissa × 10^Exponent. So 18 digits always fit, and 19 sometimes.
type Decimal struct {
	Mantissa int64
	Exponent int8
}

// ParseDecimal reads a number such as -12.50, .5 or 1e3. It refuses one that it would have to round.
func ParseDecimal(text string) (Decimal, error) {
	number, exponent := text, 0
	var err error
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		number = text[:i]
		exponent, err = strconv.Atoi(text[i+1:])
	}
	sign := ""
	if strings.HasPrefix(number, "-") || strings.HasPrefix(number, "+") {
		sign = number[:1]
		number = number[1:]
	}
	whole, fraction, _ := strings.Cut(number, ".")
	all := whole + fraction
	if err != nil || all == "" || strings.ContainsFunc(all, func(r rune) bool { return r < '0' || r > '9' }) {
		return Decimal{}, fmt.Errorf("%.40q is not a number", text)
	}
	digits := strings.TrimRight(all, "0")
	exponent -= len(fraction)
	if digits == "" {
		return Decimal{Exponent: int8(max(min(exponent, 0), math.MinInt8))}, nil
	}
	exponent += len(all) - len(digits)
	mantissa, err := strconv.ParseInt(sign+digits, 10, 64)
	if err != nil || exponent != int(int8(exponent)) {
		return Decimal{}, fmt.Errorf("%.40s has more digits than a decimal of IRIS holds", text)
	}
	return Decimal{mantissa, int8(exponent)}, nil
}

// Format writes the number with scale digits after the point, or more if it needs them.
func (d Decimal) Format(scale int) string {
	mantissa, places := d.Mantissa, -int(d.Exponent)
	for places > 0 && mantissa%10 == 0 {
		mantissa /= 10
		places--
	}
	if mantissa == 0 {
		places = 0
	}
	digits, isNegative := strings.CutPrefix(strconv.FormatInt(mantissa, 10), "-")
	scale = max(min(scale, -math.MinInt8), places, 0)
	digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits + strings.Repeat("0", scale-places)
	if point := len(digits) - scale; scale > 0 {
		digits = digits[:point] + "." + digits[point:]
	}
	if isNegative {
		return "-" + digits
	}
	return digits
}
