package excelfile

import (
	"regexp"
	"slices"
	"strings"
)

// A numberFormat is what a cell's format says about the meaning of its number.
type numberFormat struct {
	kind formatKind
	// showsFraction says that it shows a part of a second.
	showsFraction bool
	// pattern is for a code: a 0 for each digit, and the marks between them.
	pattern string
}

type formatKind uint8

const (
	plainFormat formatKind = iota
	textFormat
	codeFormat // digits with leading zeros, as in 00000
	dateFormat
	timestampFormat
	utcFormat // a timestamp that ends in the word UTC, as Sluice writes one that has a zone
	timeFormat
	durationFormat // hours that go on past 24
)

// builtInFormats has the ids of the formats that a workbook does not spell out. Those from 27 to 36 and
// from 50 on are East Asian and Thai.
var builtInFormats = map[formatKind][]int{
	textFormat:      {49},
	dateFormat:      {14, 15, 16, 17, 27, 28, 29, 30, 31, 34, 35, 36, 50, 51, 52, 53, 54, 55, 56, 57, 58, 71, 72, 73, 74, 81},
	timestampFormat: {22, 77},
	timeFormat:      {18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80},
	durationFormat:  {46, 79},
}

func builtInFormat(id int) numberFormat {
	for kind, ids := range builtInFormats {
		if slices.Contains(ids, id) {
			return numberFormat{kind: kind}
		}
	}
	return numberFormat{}
}

var (
	// literal matches what a format shows as it is, and its colours, conditions and locales.
	literal     = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p`)
	elapsed     = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	fraction    = regexp.MustCompile(`s[.,]0+`)
	codePattern = regexp.MustCompile(`^0[0 -]*0$`)
)

// parseNumberFormat reads a format's code, of which the first section is for positive numbers.
func parseNumberFormat(code string) numberFormat {
	lower := strings.ToLower(code)
	first, _, _ := strings.Cut(lower, ";")
	if pattern := strings.NewReplacer(`\`, "", `"`, "").Replace(first); codePattern.MatchString(pattern) {
		return numberFormat{kind: codeFormat, pattern: pattern}
	}
	symbols, _, _ := strings.Cut(literal.ReplaceAllString(lower, ""), ";")
	f := numberFormat{showsFraction: fraction.MatchString(symbols)}
	symbols = fraction.ReplaceAllString(symbols, "s")
	hasDate, hasTime := strings.ContainsAny(symbols, "yd"), strings.ContainsAny(symbols, "hs")
	switch {
	case symbols == "@":
		f.kind = textFormat
	case strings.ContainsAny(symbols, "0#?"):
	case elapsed.MatchString(first):
		f.kind = durationFormat
	case hasDate && hasTime && strings.HasSuffix(strings.ReplaceAll(first, `"`, ""), "utc"):
		f.kind = utcFormat
	case hasDate && hasTime:
		f.kind = timestampFormat
	case hasTime:
		f.kind = timeFormat
	case hasDate || strings.Contains(symbols, "m"):
		f.kind = dateFormat
	}
	return f
}

// appendCode appends a whole number's digits as the pattern shows them.
func appendCode(dst, digits []byte, pattern string) []byte {
	places := strings.Count(pattern, "0")
	surplus := max(0, len(digits)-places)
	dst = append(dst, digits[:surplus]...)
	for i := range len(pattern) {
		c := pattern[i]
		if c == '0' {
			if places <= len(digits) {
				c = digits[len(digits)-places]
			}
			places--
		}
		dst = append(dst, c)
	}
	return dst
}
