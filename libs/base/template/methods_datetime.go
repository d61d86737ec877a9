package template

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template/internal/dateformat"
)

var dateTimeAttributes = map[string]func(m dateTime) Value{
	"day_of_week": func(m dateTime) Value { return int64(weekday(m.Time)) },
	"day_of_year": func(m dateTime) Value { return int64(m.YearDay()) },
	"week_of_year": func(m dateTime) Value {
		_, week := m.ISOWeek()
		return int64(week)
	},
	"week_of_month":   func(m dateTime) Value { return int64((m.Day()+weekday(m.wall().AddDate(0, 0, 1-m.Day()))-1)/7 + 1) },
	"days_in_month":   func(m dateTime) Value { return int64(daysIn(m.Year(), m.Month())) },
	"quarter":         func(m dateTime) Value { return int64(m.Month()+2) / 3 },
	"int_timestamp":   func(m dateTime) Value { return m.Unix() },
	"float_timestamp": func(m dateTime) Value { return m.timestamp() },
	"tzinfo":          ofZone(func(m dateTime) Value { return zone{m.Location()} }),
	"timezone":        ofZone(func(m dateTime) Value { return zone{m.Location()} }),
	"tz":              ofZone(func(m dateTime) Value { return zone{m.Location()} }),
	"timezone_name":   ofZone(func(m dateTime) Value { return m.Location().String() }),
	"offset":          ofZone(func(m dateTime) Value { return m.offset() }),
	"offset_hours":    ofZone(func(m dateTime) Value { return float64(m.offset()) / 3600 }),
}

// ofZone makes something that is none for a date without a zone.
func ofZone(get func(m dateTime) Value) func(m dateTime) Value {
	return func(m dateTime) Value {
		if m.kind != ZonedTime {
			return nil
		}
		return get(m)
	}
}

func (m dateTime) offset() int64 {
	_, seconds := m.Zone()
	return int64(seconds)
}

func (m dateTime) timestamp() float64 { return float64(m.UnixMicro()) / float64(microsPerSecond) }

// hasField reports whether m's kind has the field at an index of fieldNames.
func (m dateTime) hasField(i int) bool {
	return (i >= 3 || m.kind != timeOfDay) && (i < 3 || m.kind != Date)
}

func (m dateTime) attribute(name string) (Value, bool) {
	if i := slices.Index(fieldNames, name); i >= 0 {
		return int64(m.fields()[i]), m.hasField(i)
	}
	if get, ok := dateTimeAttributes[name]; ok && m.kind != timeOfDay {
		return get(m), true
	}
	return nil, false
}

var clockMethods, dateMethods, dateTimeMethods map[string]method

func (m dateTime) methods() map[string]method {
	switch m.kind {
	case timeOfDay:
		return clockMethods
	case Date:
		return dateMethods
	default:
		return dateTimeMethods
	}
}

// Each kind has the methods of the one before it. Pendulum's work on Python's own dates too.
func init() {
	clockMethods = map[string]method{
		"isoformat": on(isoformat),
		"replace":   on(replaceFields),
		"strftime": on(func(r *renderer, m dateTime, a arguments) Value {
			return r.strftime(m, r.text(r.bind(a, 1, "format")[0], "a date's format"))
		}),
		"format": on(func(r *renderer, m dateTime, a arguments) Value {
			return r.formatTokens(m, r.text(r.bind(a, 1, "fmt")[0], "a date's format"))
		}),
	}
	dateMethods = map[string]method{
		"weekday":     getter(func(m dateTime) int64 { return int64(weekday(m.Time)) }),
		"isoweekday":  getter(func(m dateTime) int64 { return int64(weekday(m.Time) + 1) }),
		"isocalendar": getter(isoCalendar),
		"ctime":       getter(func(m dateTime) string { return m.Format(time.ANSIC) }),
		"toordinal": getter(func(m dateTime) int64 {
			return (m.wall().UnixMicro()-time.Time{}.UnixMicro())/microsPerDay + 1
		}),
	}
	dateTimeMethods = map[string]method{
		"date":      getter(func(m dateTime) dateTime { return m.withKind(Date) }),
		"time":      getter(func(m dateTime) dateTime { return m.withKind(timeOfDay) }),
		"timestamp": getter(dateTime.timestamp),
		"tzname":    getter(ofZone(func(m dateTime) Value { return m.Format("MST") })),
		"utcoffset": getter(ofZone(func(m dateTime) Value { return duration{micros: m.offset() * microsPerSecond} })),
		"astimezone": on(func(r *renderer, m dateTime, a arguments) Value {
			return m.in(r.zoneOr(r.bind(a, 0, "tz")[0], time.UTC))
		}),
	}
	maps.Copy(dateMethods, clockMethods)
	maps.Copy(dateMethods, pendulumDateMethods())
	maps.Copy(dateTimeMethods, dateMethods)
	maps.Copy(dateTimeMethods, pendulumDateTimeMethods())
}

func (r *renderer) zoneOr(v Value, fallback *time.Location) *time.Location {
	if v == nil {
		return fallback
	}
	return r.zone(v)
}

// formatCost is the most bytes that one character of a date format can expand to.
const formatCost = 16

func (r *renderer) strftime(m dateTime, format string) string {
	r.charge(len(format) * formatCost)
	text, err := dateformat.Strftime(m.Time, m.kind == ZonedTime, format)
	check(err)
	return text
}

func (r *renderer) formatTokens(m dateTime, format string) string {
	r.charge(len(format) * formatCost)
	return r.chargeText(dateformat.Tokens(m.Time, m.kind == ZonedTime, format))
}

var timespecs = map[string]string{
	"hours": "15", "minutes": "15:04", "seconds": "15:04:05", "milliseconds": "15:04:05.000", "microseconds": "15:04:05.000000",
}

func isoformat(r *renderer, m dateTime, a arguments) Value {
	var separator, timespec Value
	if m.kind == timeOfDay {
		timespec = r.bind(a, 0, "timespec")[0]
	} else {
		p := r.bind(a, 0, "sep", "timespec")
		separator = p[0]
		timespec = p[1]
	}
	between := r.textOr(separator, "sep", "T")
	name := r.textOr(timespec, "timespec", "auto")
	if name == "auto" {
		return r.chargeText(m.iso(between))
	}
	if timespecs[name] == "" {
		panic(failure("%s", unknown("timespec", name, timespecs)))
	}
	return r.chargeText(m.isoWith(between, timespecs[name]))
}

func isoCalendar(m dateTime) *List {
	year, week := m.ISOWeek()
	day := weekday(m.Time) + 1
	return &List{[]Value{int64(year), int64(week), int64(day)}, &shape{
		text:  fmt.Sprintf("datetime.IsoCalendarDate(year=%d, week=%d, weekday=%d)", year, week, day),
		tuple: true, fields: []string{"year", "week", "weekday"},
	}}
}

// withFields replaces the fields, from the one at an index of fieldNames, for which values are not none.
func (r *renderer) withFields(m dateTime, first int, values []Value) time.Time {
	fields := m.fields()
	for i, v := range values {
		i += first
		if v != nil && !m.hasField(i) {
			panic(failure("%s has no %s", m.typeName(), fieldNames[i]))
		}
		fields[i] = r.integerOr(v, fieldNames[i], fields[i])
	}
	return wallFrom(fields)
}

// replaceFields is Python's replace, and pendulum's set.
func replaceFields(r *renderer, m dateTime, a arguments) Value {
	zoneName := "tzinfo"
	if a.callee == "set" {
		zoneName = "tz"
	}
	first := 3 * boolInt(m.kind == timeOfDay)
	p := r.bind(a, 0, slices.Concat(fieldNames[first:], []string{zoneName})...)
	wall := r.withFields(m, first, p[:len(p)-1])
	location := p[len(p)-1]
	folded := m.folded()
	switch {
	case location != nil && m.hasField(0) && m.hasField(3):
		m = m.in(r.zone(location))
	case location != nil:
		panic(failure("%s cannot have a zone", m.typeName()))
	case a.named.match("tzinfo") >= 0 && m.kind == ZonedTime:
		m = m.withKind(NaiveTime)
	}
	return m.atWall(wall, folded)
}
