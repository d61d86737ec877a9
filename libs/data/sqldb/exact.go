package sqldb

import (
	"bytes"
	"strconv"
	"strings"
)

// FractionDigits counts the digits after the point, less trailing zeros.
func FractionDigits(value []byte) (count int) {
	_, fraction, _ := bytes.Cut(value, []byte("."))
	for i := 0; i < len(fraction) && fraction[i]-'0' < 10; i++ {
		if fraction[i] != '0' {
			count = i + 1
		}
	}
	return count
}

// SurvivesFloat reports whether a float gives back all the digits of a number.
func SurvivesFloat(number []byte, bits int) bool {
	if len(number) <= 6 || bits == 64 && len(number) <= 15 {
		return true
	}
	significant := func(text string) string { return strings.Trim(strings.Replace(text, ".", "", 1), "-0") }
	digits := significant(string(number))
	parsed, err := strconv.ParseFloat(string(number), bits)
	if err != nil || digits == "" {
		return true // the server refuses what is out of range
	}
	for _, precision := range []int{-1, len(digits) - 1} {
		if mantissa, _, _ := strings.Cut(strconv.FormatFloat(parsed, 'e', precision, bits), "e"); significant(mantissa) == digits {
			return true
		}
	}
	return false
}
