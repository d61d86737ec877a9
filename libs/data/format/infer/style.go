package infer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A Style is how the author says that numbers and dates are spelled. With the zero value, the values must show it.
type Style struct {
	// Mark is the decimal mark, or 0.
	Mark  byte
	dates dateStyle
}

// ParseStyle reads a task's `decimal` and `date_format`, either of which may be empty.
func ParseStyle(decimal, dateFormat string) (Style, error) {
	dates, err := parseDateFormat(dateFormat)
	if err != nil {
		return Style{}, err
	}
	switch decimal {
	case "":
		return Style{dates: dates}, nil
	case ".", ",":
		return Style{Mark: decimal[0], dates: dates}, nil
	default:
		return Style{}, rows.Errorf(`decimal must be "." or ",", not %q`, decimal)
	}
}

// dateFormatPart matches a year, month or day, in strftime's spelling or SQL's.
var dateFormatPart = regexp.MustCompile(`%-?[YymbBde]|(?i:yyyy|yy|month|mon|m{1,4}|dd?)`)

// parseDateFormat extracts from a format what the dates themselves cannot show: the order of day, month and year,
// whether the year has two digits, and whether there are no separators.
func parseDateFormat(format string) (dateStyle, error) {
	var style dateStyle
	if format == "" {
		return style, nil
	}
	var order strings.Builder
	parts := dateFormatPart.FindAllStringIndex(format, 3)
	for _, at := range parts {
		part := format[at[0]:at[1]]
		style.shortYears = style.shortYears || part == "%y" || strings.EqualFold(part, "yy")
		letter := strings.ToLower(strings.TrimLeft(part, "%-"))[:1]
		order.WriteString(strings.NewReplacer("b", "m", "e", "d").Replace(letter))
	}
	known := slices.Index([]string{dayFirst: "dmy", monthFirst: "mdy", yearFirst: "ymd"}, order.String())
	if known <= 0 {
		return style, rows.Errorf("date_format %q must start with a day, month and year, as in DD/MM/YYYY, MM/DD/YY or %%Y%%m%%d", format)
	}
	style.order = dateOrder(known)
	style.compact = parts[0][1] == parts[1][0] && !strings.ContainsFunc(format[parts[1][0]:parts[1][1]], isMonthNameLetter)
	return style, nil
}

func isMonthNameLetter(r rune) bool {
	return unicode.ToLower(r) == 'b' || unicode.ToLower(r) == 'o'
}
