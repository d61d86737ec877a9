package csvfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	xunicode "golang.org/x/text/encoding/unicode"

	"github.com/sluice-workflows/sluice/libs/data/format"
)

// settings are the options, checked and parsed.
type settings struct {
	ReadOptions
	format.Options
	delimiter byte // 0: work it out
	mark      byte // the decimal mark; 0: work it out
	dates     dateStyle
	charset   encoding.Encoding
}

func (o ReadOptions) settings() (*settings, error) {
	s := &settings{ReadOptions: o}
	var err error
	s.delimiter, err = parseDelimiter(o.Delimiter)
	if err != nil {
		return nil, err
	}
	s.dates, err = parseDateFormat(o.DateFormat)
	if err != nil {
		return nil, err
	}
	s.charset, err = parseEncoding(o.Encoding)
	if err != nil {
		return nil, err
	}
	switch o.Decimal {
	case "":
	case ".", ",":
		s.mark = o.Decimal[0]
	default:
		return nil, errorAt(0, "", `decimal must be "." or ",", not %q`, o.Decimal)
	}
	if o.HeaderLine < 0 || o.HeaderLine > 0 && o.NoHeader {
		return nil, errorAt(0, "", "header_line counts from 1, and cannot go with no_header")
	}
	if o.UnitRows != nil && (*o.UnitRows < 0 || *o.UnitRows > 0 && o.NoHeader) {
		return nil, errorAt(0, "", "unit_rows cannot be negative, or go with no_header")
	}
	if o.FooterRows != nil && (*o.FooterRows < 0 || *o.FooterRows > maxFooterRows) {
		return nil, errorAt(0, "", "footer_rows must be between 0 and %d", maxFooterRows)
	}
	return s, nil
}

func parseDelimiter(text string) (byte, error) {
	switch {
	case text == "":
		return 0, nil
	case text == "tab" || text == `\t`:
		return '\t', nil
	case len(text) == 1 && text[0] < utf8.RuneSelf && !strings.ContainsAny(text, "\x00\"\r\n"):
		return text[0], nil
	}
	return 0, errorAt(0, "", `delimiter must be "tab" or one ASCII character other than a quote, not %q`, text)
}

func parseEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	charset, err := htmlindex.Get(name)
	if err != nil {
		return nil, errorAt(0, "", "encoding %q is unknown; use a name such as utf-8, windows-1252, latin1 or shift_jis", name)
	}
	if charset == xunicode.UTF8 {
		return encoding.Nop, nil // its decoder would replace bad bytes, which must be reported
	}
	return charset, nil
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
		return style, errorAt(0, "", "date_format %q must start with a day, month and year, as in DD/MM/YYYY, MM/DD/YY or %%Y%%m%%d", format)
	}
	style.order = dateOrder(known)
	style.compact = parts[0][1] == parts[1][0] && !strings.ContainsFunc(format[parts[1][0]:parts[1][1]], isMonthNameLetter)
	return style, nil
}

func isMonthNameLetter(r rune) bool {
	return unicode.ToLower(r) == 'b' || unicode.ToLower(r) == 'o'
}

// isNull reports whether a trimmed field means "no value".
func (s *settings) isNull(trimmed []byte) bool {
	return slices.ContainsFunc(s.Nulls, func(null string) bool { return string(trimmed) == null })
}
