package rows

import (
	"bytes"
	"strings"
	"time"
)

// The layouts of the types of time.
const (
	timeLayout        = "15:04:05.999999999"
	timestampLayout   = time.DateOnly + " " + timeLayout
	timestampTZLayout = timestampLayout + "-07:00"
)

// AppendTime appends a time in the form of t, which is [Date], [Timestamp], [TimestampTZ] or [Time].
func AppendTime(dst []byte, instant time.Time, t Type) []byte {
	switch t {
	case Date:
		return instant.AppendFormat(dst, time.DateOnly)
	case Time:
		return instant.AppendFormat(dst, timeLayout)
	case TimestampTZ:
		return instant.AppendFormat(dst, timestampTZLayout)
	default:
		return instant.AppendFormat(dst, timestampLayout)
	}
}

// isoLayouts are the spellings of ISO 8601 that are read, with a space for the T. Each takes a fraction after its seconds.
var isoLayouts = []struct {
	layout  string
	hasZone bool
}{
	{time.DateTime, false},
	{time.DateTime + "Z07:00", true},
	{time.DateTime + "Z07:00:00", true}, // a zone's offset before it had standard time
	{time.DateTime + "Z07", true},
	{time.DateOnly + " 15:04", false},
}

// parseISO reads nothing but ISO 8601, since a server would read 03/04/2026 by its own settings.
func parseISO(value []byte) (_ time.Time, hasZone, ok bool) {
	const finest = 9 // digits of a second
	text := string(value)
	if len(text) == len(time.DateOnly) {
		day, err := time.Parse(time.DateOnly, text)
		return day, false, err == nil && day.Year() > 0
	}
	if FractionDigits(value) > finest || strings.Contains(text, ",") {
		return time.Time{}, false, false
	}
	text = strings.Replace(text, "T", " ", 1)
	for _, form := range isoLayouts {
		instant, err := time.Parse(form.layout, text)
		if err == nil {
			return instant, form.hasZone, instant.Year() > 0
		}
	}
	return time.Time{}, false, false
}

var timeExamples = map[Type]string{Date: "2026-03-04", Timestamp: "2026-03-04 10:20:30", TimestampTZ: "2026-03-04 10:20:30+01:00", Time: "10:20:30"}

func notATime(t Type) string {
	return "is not a " + t.String() + " such as " + timeExamples[t] + "; " + nullsAdvice + ", or else convert it first or make the column text"
}

func wouldBeCut(t Type) string {
	return "would be cut or guessed at to fit a " + t.String() + ", such as " + timeExamples[t] + "; convert it in SQL first"
}

// isInForm reports whether a value is a [Date] or a [Timestamp] just as [AppendTime] would spell it.
func isInForm(value []byte, t Type) bool {
	_, form, ok := ReadInstant(value)
	hasSpareZero := len(value) > len(time.DateTime) && value[len(value)-1] == '0'
	return ok && form == t && !hasSpareZero
}

func parseDate(dst, value []byte) ([]byte, string) {
	if isInForm(value, Date) {
		return append(dst, value...), ""
	}
	instant, hasZone, ok := parseISO(value)
	switch {
	case !ok:
		return dst, notATime(Date)
	case hasZone || !instant.Equal(instant.Truncate(24*time.Hour)):
		return dst, wouldBeCut(Date)
	}
	return append(dst, value[:len(time.DateOnly)]...), ""
}

func parseTimestamp(dst, value []byte) ([]byte, string) {
	if isInForm(value, Timestamp) {
		return append(dst, value...), ""
	}
	instant, hasZone, ok := parseISO(value)
	switch {
	case !ok:
		return dst, notATime(Timestamp)
	case hasZone:
		return dst, wouldBeCut(Timestamp)
	}
	return AppendTime(dst, instant, Timestamp), ""
}

func parseTimestampTZ(dst, value []byte) ([]byte, string) {
	instant, hasZone, ok := parseISO(value)
	switch {
	case !ok:
		return dst, notATime(TimestampTZ)
	case !hasZone:
		return dst, wouldBeCut(TimestampTZ)
	}
	if _, offset := instant.Zone(); offset%60 != 0 {
		instant = instant.UTC()
	}
	return AppendTime(dst, instant, TimestampTZ), ""
}

// appendUTC appends a [TimestampTZ] at the offset +00:00. It leaves one with no zone, or a special one, as it is.
func appendUTC(dst, value []byte) []byte {
	if bytes.HasSuffix(value, []byte("+00:00")) {
		return append(dst, value...)
	}
	instant, hasZone, ok := parseISO(value)
	if !ok || !hasZone {
		return append(dst, value...)
	}
	return AppendTime(dst, instant.UTC(), TimestampTZ)
}

// withoutUTC has parse read a time without its offset of +00:00.
func withoutUTC(parse parser) parser {
	return func(dst, value []byte) ([]byte, string) {
		return parse(dst, bytes.TrimSuffix(value, []byte("+00:00")))
	}
}

var clockLayouts = []string{time.TimeOnly, "15:04", "3:04:05PM", "3:04PM"}

func parseTime(dst, value []byte) ([]byte, string) {
	const endOfDay = "24:00:00"
	text := strings.ToUpper(strings.ReplaceAll(string(value), " ", ""))
	if strings.HasPrefix(text, endOfDay) && strings.Trim(text[len(endOfDay):], ".0") == "" {
		return append(dst, endOfDay...), ""
	}
	for _, layout := range clockLayouts {
		instant, err := time.Parse(layout, text)
		if err == nil && FractionDigits(value) <= 9 {
			return AppendTime(dst, instant, Time), ""
		}
	}
	return dst, notATime(Time)
}
