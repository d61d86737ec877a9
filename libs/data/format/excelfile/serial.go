package excelfile

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A workbook stores a date or a time as a serial number: the days since its epoch, with the time as their fraction.
const (
	day           = 24 * time.Hour
	secondsPerDay = 24 * 60 * 60
	// unixSerial is that of 1970-01-01, and lastSerial that of 9999-12-31.
	unixSerial = 25569
	lastSerial = 2958465
	// firstSerial is that of 0001-01-01. Excel has no date before 1900, but LibreOffice has.
	firstSerial = -693593
	// leapSerial is that of 1900-02-29, a day that only Excel has. Those before it are one short.
	leapSerial = 60
	// daysTo1904 is what a workbook that counts from 1904 has less.
	daysTo1904 = 1462
	// fullSerialSize is the length of a serial number with all 17 digits. Only that tells microseconds from noise.
	fullSerialSize = 18
	// coarseSerial, a day in 2079, is the first whose float is too coarse for microseconds.
	coarseSerial = 1 << 16
)

// splitSerial returns the whole days, and the time rounded to that unit.
func splitSerial(serial float64, unit time.Duration) (days int64, clock time.Duration) {
	whole := math.Floor(serial)
	clock = time.Duration(math.Round((serial-whole)*float64(day/unit))) * unit
	return int64(whole) + int64(clock/day), clock % day
}

// appendSerial appends a stored number as the date, time or duration that its format makes of it. The number has the
// last word, so a format that hides the time of day or the date does not lose it.
func (w *workbook) appendSerial(dst, stored []byte, f numberFormat) (_ []byte, _ rows.Type, ok bool) {
	const longestClock = 366 // days: a larger number in a format of only the time is a date too
	serial, err := strconv.ParseFloat(string(stored), 64)
	if err != nil || !(math.Abs(serial) <= lastSerial+1) {
		return dst, 0, false
	}
	unit := time.Millisecond
	if f.showsFraction && len(stored) >= fullSerialSize && serial < coarseSerial {
		unit = time.Microsecond
	}
	days, clock := splitSerial(serial, unit)
	switch {
	case f.kind == durationFormat, f.kind == timeFormat && days != 0 && days <= longestClock:
		return appendDuration(dst, serial, unit), rows.Interval, true
	case days == 0 && (f.kind == timeFormat || clock > 0 && !w.from1904):
		return appendClock(dst, 0, clock), rows.Time, true
	case w.from1904:
		days += daysTo1904
	case days == 0 || days == leapSerial:
		return dst, 0, false
	case days > 0 && days < leapSerial:
		days++
	}
	if days < firstSerial || days > lastSerial {
		return dst, 0, false
	}
	dst = appendDay(dst, days)
	if f.kind == dateFormat && clock == 0 {
		return dst, rows.Date, true
	}
	dst = appendClock(append(dst, ' '), 0, clock)
	if f.kind == utcFormat {
		return append(dst, "+00:00"...), rows.TimestampTZ, true
	}
	return dst, rows.Timestamp, true
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func appendDay(dst []byte, days int64) []byte {
	year, month, dayOfMonth := time.Unix((days-unixSerial)*secondsPerDay, 0).UTC().Date()
	dst = appendPair(appendPair(dst, year/100), year%100)
	dst = appendPair(append(dst, '-'), int(month))
	return appendPair(append(dst, '-'), dayOfMonth)
}

// appendClock appends a time as 10:20:30.5, with the days among the hours.
func appendClock(dst []byte, days int64, clock time.Duration) []byte {
	hours := 24*days + int64(clock/time.Hour)
	if hours < 10 {
		dst = append(dst, '0')
	}
	dst = strconv.AppendInt(dst, hours, 10)
	dst = appendPair(append(dst, ':'), int(clock/time.Minute%60))
	dst = appendPair(append(dst, ':'), int(clock/time.Second%60))
	if clock%time.Second == 0 {
		return dst
	}
	return bytes.TrimRight(fmt.Appendf(dst, ".%06d", (clock%time.Second).Microseconds()), "0")
}

func appendDuration(dst []byte, serial float64, unit time.Duration) []byte {
	if serial < 0 {
		dst = append(dst, '-')
	}
	days, clock := splitSerial(math.Abs(serial), unit)
	return appendClock(dst, days, clock)
}

// appendISO appends a date or a time that is stored as ISO 8601, as the strict variant of the format has them.
func appendISO(dst, stored []byte, f numberFormat) (_ []byte, _ rows.Type, ok bool) {
	for _, form := range []struct {
		layout string
		kind   rows.Type
	}{
		{time.DateOnly, rows.Date}, {"2006-01-02T15:04:05", rows.Timestamp}, {"2006-01-02T15:04:05Z", rows.Timestamp},
		{time.RFC3339, rows.TimestampTZ}, {time.TimeOnly, rows.Time}, {"T15:04:05", rows.Time},
	} {
		instant, err := time.Parse(form.layout, string(stored))
		if err != nil || form.kind != rows.Time && instant.Year() == 0 {
			continue
		}
		instant = instant.Round(time.Millisecond)
		isMidnight := instant.Equal(instant.Truncate(day))
		if form.kind == rows.Timestamp && f.kind == dateFormat && isMidnight {
			form.kind = rows.Date
		}
		return rows.AppendTime(dst, instant, form.kind), form.kind, true
	}
	return dst, 0, false
}

// serialOf returns the serial number of a time in UTC, and whether Excel can hold that time.
func serialOf(instant time.Time) (serial float64, ok bool) {
	midnight := instant.Truncate(day)
	days, clock := midnight.Unix()/secondsPerDay+unixSerial, instant.Sub(midnight)
	serial = float64(days) + float64(clock)/float64(day)
	unit := time.Millisecond
	if serial < coarseSerial {
		unit = time.Microsecond
	}
	_, readBack := splitSerial(serial, unit)
	return serial, days > leapSerial && days <= lastSerial && readBack == clock
}
