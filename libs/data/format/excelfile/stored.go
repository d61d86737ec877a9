package excelfile

import (
	"bytes"
	"strconv"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// appendStored appends the number that a cell stores for a number, a date or a time, and returns the cell's style.
// isExact is false if Excel would change the value.
func appendStored(dst, value []byte, t rows.Type) (_ []byte, _ style, isExact bool) {
	switch t {
	case rows.Date:
		return appendStoredTime(dst, value, time.DateOnly, dateStyle)
	case rows.Timestamp:
		return appendStoredTime(dst, value, time.DateTime, timestampStyle)
	case rows.TimestampTZ:
		return appendStoredTime(dst, value, time.DateTime+"Z07:00", utcStyle)
	case rows.Time:
		return appendStoredTime(dst, value, time.TimeOnly, timeStyle)
	default:
		return appendStoredNumber(dst, value, t)
	}
}

func appendStoredNumber(dst, value []byte, t rows.Type) (_ []byte, _ style, isExact bool) {
	const longest = 300 // characters, which keeps a number within the exponents of Excel
	isPlain, _ := plainness(bytes.TrimPrefix(value, []byte("-")))
	isExact = isPlain && len(value) <= longest && (t == rows.Float || significantDigits(value) <= excelDigits)
	_, places, _ := bytes.Cut(value, []byte("."))
	shown := len(places)
	if shown > excelDigits {
		shown = rows.FractionDigits(value)
	}
	if t == rows.Float && shown > 0 || shown > excelDigits {
		return append(dst, value...), generalStyle, isExact
	}
	return append(dst, value...), wholeStyle + style(shown), isExact
}

func appendStoredTime(dst, value []byte, layout string, s style) (_ []byte, _ style, isExact bool) {
	instant, err := time.Parse(layout, string(value))
	if err != nil {
		return dst, s, false
	}
	serial, isExact := serialOf(instant.UTC())
	if s == timeStyle {
		serial = float64(instant.Sub(instant.Truncate(day))) / float64(day)
		isExact = instant.Nanosecond()%int(time.Microsecond) == 0
	}
	if instant.Nanosecond() == 0 {
		return strconv.AppendFloat(dst, serial, 'f', -1, 64), s, isExact
	}
	return strconv.AppendFloat(dst, serial, 'f', fullSerialSize-1, 64), s + 1, isExact
}
