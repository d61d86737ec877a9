package template

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A formatSpec is a parsed Python format specification. A % format is converted to one too.
type formatSpec struct {
	fill, sign, group string
	align, verb       byte
	alternate         bool
	// precision is -1 when none is given.
	width, precision int
}

var specPattern = regexp.MustCompile(`(?s)^(?:(.)?([<>=^]))?([-+ ]?)(#?)(0?)(\d*)([,_]?)(?:\.(\d+))?([a-zA-Z%]?)$`)

func formatSize(digits string) int {
	n, _ := strconv.Atoi(digits) // no digits are 0, and too many are the largest int
	checkSize(n)
	return n
}

// formatValue is Python's format(v, text).
func (r *renderer) formatValue(v Value, text string) string {
	if text == "" {
		return r.str(v)
	}
	if m, ok := v.(dateTime); ok {
		if m.pendulum && !strings.Contains(text, "%") {
			return r.formatTokens(m, text)
		}
		return r.strftime(m, text)
	}
	r.tick(len(text))
	parts := specPattern.FindStringSubmatch(text)
	n, isNumber := asNumber(v)
	unfit := func() *Error { return failure("cannot format %s with %s", TypeName(v), quote(text)) }
	if parts == nil {
		panic(unfit())
	}
	fill := parts[1]
	align := parts[2]
	sign := parts[3]
	zero := parts[5]
	precision := parts[8]
	verb := parts[9]
	spec := formatSpec{
		fill: cmp.Or(fill, zero, " "), sign: strings.TrimPrefix(sign, "-"), group: parts[7], verb: (verb + "\x00")[0],
		alternate: parts[4] != "", width: formatSize(parts[6]), precision: -1,
	}
	if precision != "" {
		spec.precision = formatSize(precision)
	}
	spec.align = (align + ">")[0]
	if align == "" && !isNumber {
		spec.align = '<'
	} else if align == "" && zero != "" {
		spec.align = '='
	}
	onlyForNumbers := sign+parts[4]+spec.group != "" || align == "="
	switch {
	case isA[string](v) && (verb == "" || verb == "s") && !onlyForNumbers:
		return r.formatText(spec, v.(string))
	case isWhole(n) && strings.Trim(verb, "dbcoxXn") == "" && precision == "":
		return r.formatWhole(spec, n)
	case isNumber && strings.Trim(verb, "eEfFgG%") == "" && (verb != "" || !isWhole(n)):
		return r.formatFraction(spec, n)
	default:
		panic(unfit())
	}
}

func (r *renderer) formatText(spec formatSpec, text string) string {
	if spec.precision >= 0 && len(text) > spec.precision {
		characters := r.characters(text)
		text = string(characters[:min(spec.precision, len(characters))])
	}
	return r.pad(spec, "", text)
}

// pad fills a sign and a body out to the width.
func (r *renderer) pad(spec formatSpec, sign, body string) string {
	r.charge(len(body))
	missing := spec.width - len(sign) - utf8.RuneCountInString(body)
	switch spec.align {
	case '<':
		return sign + body + r.repeat(spec.fill, missing)
	case '^':
		return r.repeat(spec.fill, missing/2) + sign + body + r.repeat(spec.fill, missing-missing/2)
	case '=':
		return sign + r.repeat(spec.fill, missing) + body
	default:
		return r.repeat(spec.fill, missing) + sign + body
	}
}

// padNumber pads a number and groups the digits before the point, including any padding zeros.
func (r *renderer) padNumber(spec formatSpec, sign, digits, rest string, groupSize int) string {
	if spec.group == "" || digits == "" {
		return r.pad(spec, sign, digits+rest)
	}
	if room := spec.width - len(sign) - len(rest); spec.fill == "0" && spec.align == '=' {
		digits = r.repeat("0", room-(room-1)/(groupSize+1)-len(digits)) + digits
	}
	r.charge(len(digits))
	first := (len(digits)-1)%groupSize + 1
	grouped := []byte(digits[:first])
	for i := first; i < len(digits); i += groupSize {
		grouped = append(append(grouped, spec.group...), digits[i:i+groupSize]...)
	}
	return r.pad(spec, sign, string(grouped)+rest)
}

// formatWhole formats an integer. A precision, which only % formats can give, is the minimum number of digits.
func (r *renderer) formatWhole(spec formatSpec, n Value) string {
	base, groupSize := 10, 3
	switch spec.verb {
	case 'c':
		code := r.integer(n, "a character's code")
		if code < 0 || code > utf8.MaxRune {
			panic(failure("%d is not a character's code", code))
		}
		return r.pad(spec, "", string(rune(code)))
	case 'b':
		base = 2
		groupSize = 4
	case 'o':
		base = 8
		groupSize = 4
	case 'x', 'X':
		base = 16
		groupSize = 4
	}
	r.tick(exactSteps)
	digits, negative := strings.CutPrefix(toExact(n).BigInt().Text(base), "-")
	sign := spec.sign
	if negative {
		sign = "-"
	}
	if spec.alternate && base != 10 {
		sign += "0" + string(spec.verb)
	}
	if spec.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return r.padNumber(spec, sign, r.repeat("0", spec.precision-len(digits))+digits, "", groupSize)
}

func (r *renderer) formatFraction(spec formatSpec, n Value) string {
	if spec.precision > maxDigits {
		panic(tooManyDigits())
	}
	r.tick(exactSteps + spec.precision)
	suffix := ""
	if spec.verb == '%' {
		n = r.arithmetic("*", n, int64(100))
		spec.verb = 'f'
		suffix = "%"
	}
	text, negative := strings.CutPrefix(fractionText(spec, n), "-")
	if spec.verb >= 'A' && spec.verb <= 'Z' {
		text = strings.ToUpper(text)
	}
	rest := strings.TrimLeft(text, "0123456789")
	digits, sign := text[:len(text)-len(rest)], spec.sign
	if negative {
		sign = "-"
	}
	if spec.alternate && digits != "" && !strings.HasPrefix(rest, ".") {
		rest = "." + rest
	}
	return r.padNumber(spec, sign, digits, rest+suffix, 3)
}

func fractionText(spec formatSpec, n Value) string {
	precision := spec.precision
	switch {
	case !isFinite(n) || spec.verb == 0 && precision < 0:
		return string((&renderer{unlimited: true}).appendRepr(nil, n))
	case precision < 0:
		precision = 6
	}
	switch spec.verb {
	case 'f', 'F':
		if !isA[Decimal](n) {
			return strconv.FormatFloat(toFloat(n), 'f', precision, 64)
		}
		return toExact(n).StringFixedBank(int32(precision))
	case 'e', 'E':
		return strconv.FormatFloat(toFloat(n), 'e', precision, 64)
	default:
		return generalText(spec, toFloat(n), max(precision, 1))
	}
}

// generalText writes the g format, or that of a precision with no type, which keeps a decimal place.
func generalText(spec formatSpec, f float64, digits int) string {
	text, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', digits-1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	fixed := -4 <= exponent && exponent < digits-boolInt(spec.verb == 0)
	if fixed {
		text = strconv.FormatFloat(f, 'f', digits-1-exponent, 64)
	}
	if !spec.alternate && strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	switch {
	case !fixed:
		return text + "e" + power
	case spec.verb == 0 && !strings.Contains(text, "."):
		return text + ".0"
	default:
		return text
	}
}
