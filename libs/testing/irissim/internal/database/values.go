package database

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

const clockLayout = "15:04:05.999999999"

func asText(value any) string {
	if data, ok := value.([]byte); ok {
		return string(data)
	}
	return wire.FormatValue(value)
}

// asBytes undoes the reading of an item as Latin-1.
func asBytes(value any) []byte {
	data, ok := value.([]byte)
	if !ok {
		data = []byte{}
		for _, r := range asText(value) {
			data = append(data, byte(r))
		}
	}
	return data
}

// asDecimal reports whether a value is a number. Anything else counts as 0, as it does in IRIS.
func asDecimal(value any) (decimal.Decimal, bool) {
	if n, ok := value.(int64); ok {
		return decimal.NewFromInt(n), true
	}
	number, err := decimal.NewFromString(strings.TrimSpace(asText(value)))
	if err != nil || number.Exponent() < -400 || number.Exponent() > 400 {
		return decimal.Zero, false
	}
	return number, true
}

func asInt(value any) int64 {
	number, _ := asDecimal(value)
	return number.IntPart()
}

func asFloat(value any) (float64, bool) {
	if f, ok := value.(float64); ok {
		return f, true
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(asText(value)), 64)
	return f, err == nil
}

// spellDecimal rounds a number to the digits that IRIS keeps.
func spellDecimal(number decimal.Decimal) string {
	for number = number.Round(min(-number.Exponent(), math.MaxInt8)); !number.Coefficient().IsInt64(); {
		number = number.Round(-number.Exponent() - int32(max(1, number.NumDigits()-19)))
	}
	return number.String()
}

var momentLayouts = []string{time.DateOnly, wire.TimestampLayout, "2006-01-02T15:04:05.999999999", "2006-01-02 15:04"}

// asMoment reads text, or a number in a stored form.
func asMoment(value any) (time.Time, bool) {
	spelled := strings.TrimSpace(asText(value))
	if len(spelled) >= len(time.DateOnly) && spelled[4] == '-' {
		for _, layout := range momentLayouts[min(1, len(spelled)-len(time.DateOnly)):] {
			if moment, err := time.Parse(layout, spelled); err == nil {
				return moment, true
			}
		}
	}
	const lastDay = 2_980_013 // 9999-12-31
	stored, err := strconv.ParseInt(spelled, 10, 64)
	moment := wire.FromPosix(stored)
	if stored >= -lastDay && stored <= lastDay {
		moment = wire.FromDay(stored)
	}
	return moment, err == nil && moment.Year() >= 1 && moment.Year() <= 9999
}

func asClock(value any) (time.Time, bool) {
	spelled := asText(value)
	if seconds, err := time.ParseDuration(spelled + "s"); err == nil {
		return time.Time{}.Add(seconds), seconds >= 0 && seconds < 24*time.Hour
	}
	for _, layout := range []string{clockLayout, "15:04", wire.TimestampLayout} {
		if moment, err := time.Parse(layout, spelled); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

// convert gives a value that is not NULL the form of a class, and reports whether it is one of that class.
func (c class) convert(value any) (_ any, ok bool) {
	switch c {
	case text:
		return asText(value), true
	case binary:
		return asBytes(value), true
	case whole:
		if _, ok := value.(int64); ok {
			return value, true
		}
		number, ok := asDecimal(value)
		return number.IntPart(), ok && number.BigInt().IsInt64()
	case exact:
		number, ok := asDecimal(value)
		return spellDecimal(number), ok
	case double:
		return asFloat(value)
	case timeOfDay:
		moment, ok := asClock(value)
		return moment.Format(clockLayout), ok
	case day:
		moment, ok := asMoment(value)
		return moment.Format(time.DateOnly), ok
	case timestamp:
		moment, ok := asMoment(value)
		return moment.Format(wire.TimestampLayout), ok
	}
	return value, true
}

var wholeBits = map[wire.Type]int{wire.TinyInt: 8, wire.SmallInt: 16, wire.Integer: 32, wire.BigInt: 64}

// fit returns a value as a column of the type stores it, and whether the column takes it.
func (t sqlType) fit(value any) (_ any, ok bool) {
	if t.class() == exact {
		number, ok := asDecimal(value)
		number = number.Round(int32(t.scale))
		return spellDecimal(number), ok && (number.IsZero() || number.NumDigits() <= t.precision)
	}
	value, ok = t.class().convert(value)
	if !ok {
		return nil, false
	}
	switch v := value.(type) {
	case int64:
		if t.code == wire.Bit {
			return v, v == 0 || v == 1
		}
		rest := v >> (wholeBits[t.code] - 1)
		return v, rest == 0 || rest == -1
	case []byte:
		return v, len(v) <= t.precision
	case string:
		if t.code == wire.PosixTime && len(v) > t.precision || t.code == wire.Time && strings.Contains(v, ".") {
			whole, fraction, _ := strings.Cut(v, ".")
			return strings.TrimSuffix(whole+"."+strings.TrimRight(fraction[:min(t.scale, len(fraction))], "0"), "."), true
		}
		return v, t.class() != text || len(v) <= t.precision || wire.Length(v) <= t.precision
	}
	return value, true
}

// compareNumbers orders two results of spellDecimal.
func compareNumbers(a, b string) int {
	a, aNegative := strings.CutPrefix(a, "-")
	b, bNegative := strings.CutPrefix(b, "-")
	aWhole, _, _ := strings.Cut(a, ".")
	bWhole, _, _ := strings.Cut(b, ".")
	order := 1
	if aNegative == bNegative {
		order = cmp.Or(cmp.Compare(len(aWhole), len(bWhole)), strings.Compare(a, b))
	}
	if aNegative {
		return -order
	}
	return order
}

func fold(s string) string { return strings.ToUpper(strings.TrimRight(s, " ")) }

// compareFolded is the collation SQLUPPER, which ignores case and trailing blanks.
func compareFolded(a, b string) int { return strings.Compare(fold(a), fold(b)) }

// like matches a pattern of % and _, in which escape makes the next character plain.
func like(s, pattern, escape string) bool {
	retryText := ""
	retryPattern := ""
	canRetry := false
	for s != "" || pattern != "" {
		if rest, ok := strings.CutPrefix(pattern, "%"); ok {
			pattern = rest
			retryText = s
			retryPattern = rest
			canRetry = true
			continue
		}
		rest := strings.TrimPrefix(pattern, escape)
		wanted, size := utf8.DecodeRuneInString(rest)
		got, gotSize := utf8.DecodeRuneInString(s)
		switch {
		case size > 0 && gotSize > 0 && (got == wanted || wanted == '_' && rest == pattern):
			s = s[gotSize:]
			pattern = rest[size:]
		case canRetry && retryText != "":
			_, size = utf8.DecodeRuneInString(retryText)
			retryText = retryText[size:]
			s = retryText
			pattern = retryPattern
		default:
			return false
		}
	}
	return true
}
