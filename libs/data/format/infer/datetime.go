package infer

import (
	"bytes"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// dateOrder is how to read a date that is all small numbers.
type dateOrder uint8

const (
	unknownOrder dateOrder = iota
	dayFirst
	monthFirst
	yearFirst
)

var dateOrders = [2]dateOrder{dayFirst, monthFirst}

// dateStyle holds the settings needed to read an ambiguous date.
type dateStyle struct {
	order      dateOrder
	shortYears bool // 69 to 99 are 1969 to 1999, and 00 to 68 are 2000 to 2068
	compact    bool // no separators, as in 20260304
}

// dateTime is a date, perhaps with a time of day, perhaps with a zone.
type dateTime struct {
	year, month, day     int
	hour, minute, second int
	fraction             []byte // of a second, without trailing zeros
	offset               int    // minutes east of UTC

	kind      rows.Type // Date, Timestamp or TimestampTZ
	swappable bool      // day and month differ and both could be the month, so the style's order decided
	dotted    bool      // written as 04.03.2026
	joined    bool      // written as 04MAR2026, after which a colon may start the time
	shortYear bool
}

// parseDateTime reads the usual spellings of dates and times. It refuses a time
// finer than a microsecond, which databases would round.
func parseDateTime(text []byte, style dateStyle) (dateTime, bool) {
	m, c := dateTime{kind: rows.Date}, cursor{rest: text}
	weekday, hasWeekday := c.weekday()
	if style.compact && countDigits(text) >= 6 {
		m.readCompact(&c, style)
	} else {
		m.readDate(&c, style)
	}
	if len(c.rest) > 0 && !c.failed {
		m.readTime(&c)
	}
	isMonth := m.year > 0 && m.month >= 1 && m.month <= 12
	isDay := m.day >= 1 && (m.day <= 28 || m.day <= time.Date(m.year, time.Month(m.month)+1, 0, 0, 0, 0, 0, time.UTC).Day())
	isTime := m.hour < 24 && m.minute < 60 && m.second < 60 && len(m.fraction) <= 6
	isAllRead := !c.failed && len(c.rest) == 0
	ok := isAllRead && isMonth && isDay && isTime
	if ok && hasWeekday {
		ok = time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC).Weekday() == weekday
	}
	return m, ok
}

// isPlainDateTime reports whether text is like 2026-03-04 or 2026-03-04 10:20:30, on a day that every month has.
func isPlainDateTime(text []byte) bool {
	const form = "0000-00-00 00:00:00"
	for i, c := range text {
		if c != form[i] && (form[i] != '0' || !isDigit(c)) {
			return false
		}
	}
	pair := func(at int) int { return 10*int(text[at]-'0') + int(text[at+1]-'0') }
	isDate := pair(0) > 0 && pair(5) >= 1 && pair(5) <= 12 && pair(8) >= 1 && pair(8) <= 28
	return isDate && (len(text) == len(time.DateOnly) || pair(11) < 24 && pair(14) < 60 && pair(17) < 60)
}

func (m *dateTime) readDate(c *cursor, style dateStyle) {
	first := c.datePart()
	// A month's name needs no separator from the numbers around it, as in SAS's 04MAR2026.
	m.joined = first.digits > 0 && len(c.rest) > 0 && c.rest[0]|0x20-'a' < 26
	separate := func() byte {
		if m.joined {
			return 0
		}
		return c.dateSeparator()
	}
	separator := separate()
	second := c.datePart()
	sameSeparator := separate() == separator
	third := c.datePart()
	m.dotted = separator == '.'
	if m.dotted {
		c.take('.')
	}
	named := first.digits == 0 || second.digits == 0
	c.require(named || sameSeparator && separator != ' ')

	year := third
	month := second
	day := first
	switch {
	case first.digits == 4 || style.order == yearFirst && third.digits != 4 && first.digits != 0:
		year = first
		day = third
	case first.digits == 0:
		month = first
		day = second
	case !named:
		if style.order == monthFirst {
			month = first
			day = second
		}
		m.swappable = day.value != month.value
		c.require(!m.swappable || style.order == dayFirst || style.order == monthFirst)
	}
	c.require(day.digits > 0 && day.digits <= 2 && month.digits <= 2)
	m.month = month.value
	m.day = day.value
	m.setYear(c, year, style)
}

func (m *dateTime) setYear(c *cursor, year datePart, style dateStyle) {
	m.year = year.value
	m.shortYear = year.digits == 2
	c.require(year.digits == 4 || m.shortYear && style.shortYears)
	if m.shortYear {
		m.year = 1969 + (year.value+31)%100
	}
}

func (m *dateTime) readCompact(c *cursor, style dateStyle) {
	year := datePart{digits: 4}
	if style.shortYears {
		year.digits = 2
	}
	switch style.order {
	case dayFirst:
		m.day = c.number(2, 2)
		m.month = c.number(2, 2)
		year.value = c.number(year.digits, year.digits)
	case monthFirst:
		m.month = c.number(2, 2)
		m.day = c.number(2, 2)
		year.value = c.number(year.digits, year.digits)
	default:
		year.value = c.number(year.digits, year.digits)
		m.month = c.number(2, 2)
		m.day = c.number(2, 2)
	}
	m.setYear(c, year, style)
	if countDigits(c.rest) == 6 {
		m.kind = rows.Timestamp
		m.hour = c.number(2, 2)
		m.minute = c.number(2, 2)
		m.second = c.number(2, 2)
		c.require(len(c.rest) == 0)
	}
}

func (m *dateTime) readTime(c *cursor) {
	c.take(',')
	c.require(c.spaces() || c.take('T') || m.joined && c.take(':'))
	m.kind = rows.Timestamp
	m.hour = c.number(1, 2)
	c.require(c.take(':'))
	m.minute = c.number(2, 2)
	if c.take(':') {
		m.second = c.number(2, 2)
		if c.take('.') || c.take(',') {
			n := countDigits(c.rest)
			c.require(n > 0)
			m.fraction = bytes.TrimRight(c.rest[:n], "0")
			c.rest = c.rest[n:]
		}
	}
	if len(c.rest) == 0 {
		return
	}
	c.spaces()
	if afternoon := c.word("pm"); afternoon || c.word("am") {
		c.require(m.hour >= 1 && m.hour <= 12)
		m.hour %= 12
		if afternoon {
			m.hour += 12
		}
		c.spaces()
	}
	m.readZone(c)
}

func (m *dateTime) readZone(c *cursor) {
	if c.word("z") || c.word("utc") || c.word("gmt") {
		m.kind = rows.TimestampTZ
		return
	}
	west := c.take('-')
	if !west && !c.take('+') {
		return
	}
	hours, minutes := c.number(2, 2), 0
	if c.take(':') || len(c.rest) > 0 {
		minutes = c.number(2, 2)
	}
	c.require(hours < 16 && minutes < 60)
	m.kind = rows.TimestampTZ
	m.offset = 60*hours + minutes
	if west {
		m.offset = -m.offset
	}
}

func (m *dateTime) isMidnight() bool {
	return m.hour == 0 && m.minute == 0 && m.second == 0 && len(m.fraction) == 0
}

// appendAs appends the date or time in the canonical text form of type t.
func (m *dateTime) appendAs(dst []byte, t rows.Type) []byte {
	pair := func(dst []byte, before byte, n int) []byte {
		return append(dst, before, digit(n/10), digit(n))
	}
	dst = append(dst, digit(m.year/1000), digit(m.year/100), digit(m.year/10), digit(m.year))
	dst = pair(pair(dst, '-', m.month), '-', m.day)
	if t == rows.Date {
		return dst
	}
	dst = pair(pair(pair(dst, ' ', m.hour), ':', m.minute), ':', m.second)
	if len(m.fraction) > 0 {
		dst = append(append(dst, '.'), m.fraction...)
	}
	switch {
	case m.kind != rows.TimestampTZ:
		return dst
	case m.offset < 0:
		return pair(pair(dst, '-', -m.offset/60), ':', -m.offset%60)
	default:
		return pair(pair(dst, '+', m.offset/60), ':', m.offset%60)
	}
}

func digit(n int) byte { return "0123456789"[n%10] }

// cursor reads through a value. A step that does not find what it needs sets
// failed, so that the caller checks once, at the end.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) require(condition bool) { c.failed = c.failed || !condition }

func (c *cursor) take(b byte) bool {
	found := len(c.rest) > 0 && c.rest[0] == b
	if found {
		c.rest = c.rest[1:]
	}
	return found
}

func (c *cursor) spaces() (found bool) {
	for c.take(' ') || len(c.rest) > 0 && c.rest[0] > 0x7f && c.word("\u202f") {
		found = true
	}
	return found
}

func (c *cursor) word(word string) bool {
	found := len(c.rest) >= len(word) && bytes.EqualFold(c.rest[:len(word)], []byte(word))
	if found {
		c.rest = c.rest[len(word):]
	}
	return found
}

func (c *cursor) number(fewest, most int) (value int) {
	n := 0
	for ; n < most && n < len(c.rest) && isDigit(c.rest[n]); n++ {
		value = 10*value + int(c.rest[n]-'0')
	}
	c.require(n >= fewest)
	c.rest = c.rest[n:]
	return value
}

// weekday consumes the English name of a day of the week, as in "Wed, 4 Mar 2026".
func (c *cursor) weekday() (time.Weekday, bool) {
	if len(c.rest) == 0 || isDigit(c.rest[0]) {
		return 0, false
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		if name := day.String(); c.word(name) || c.word(name[:3]) {
			c.take(',')
			c.require(c.spaces())
			return day, true
		}
	}
	return 0, false
}

// datePart is a number, or a month's English name when it has no digits.
type datePart struct{ value, digits int }

func (c *cursor) datePart() datePart {
	if before := len(c.rest); before > 0 && isDigit(c.rest[0]) {
		value := c.number(1, 4)
		part := datePart{value: value, digits: before - len(c.rest)}
		if len(c.rest) > 0 && c.rest[0] >= 'a' {
			_ = c.word("st") || c.word("nd") || c.word("rd") || c.word("th")
		}
		return part
	}
	for month := time.January; month <= time.December && !c.failed; month++ {
		if name := month.String(); c.word(name) || month == time.September && c.word("sept") || c.word(name[:3]) {
			return datePart{value: int(month)}
		}
	}
	c.failed = true
	return datePart{}
}

func (c *cursor) dateSeparator() byte {
	if len(c.rest) == 0 || strings.IndexByte("-/., ", c.rest[0]) < 0 {
		c.failed = true
		return 0
	}
	separator := c.rest[0]
	c.rest = c.rest[1:]
	c.spaces()
	if separator == ',' {
		return ' '
	}
	return separator
}
