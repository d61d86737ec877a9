package template

import (
	"slices"
	"strings"
	"time"
)

func pendulumDateMethods() map[string]method {
	return map[string]method{
		"add":                      shiftMethod(1),
		"subtract":                 shiftMethod(-1),
		"set":                      on(replaceFields),
		"start_of":                 on(func(r *renderer, m dateTime, a arguments) Value { return m.startOf(r.unit(a)) }),
		"end_of":                   on(func(r *renderer, m dateTime, a arguments) Value { return m.endOf(r.unit(a)) }),
		"first_of":                 on(firstOf),
		"last_of":                  on(lastOf),
		"nth_of":                   on(nthOf),
		"next":                     weekdayMethod(1),
		"previous":                 weekdayMethod(-1),
		"diff":                     on(diff),
		"diff_for_humans":          on(diffForHumans),
		"to_date_string":           layout(time.DateOnly),
		"to_formatted_date_string": layout("Jan 02, 2006"),
		"for_json":                 getter(func(m dateTime) string { return m.iso("T") }),
		"is_leap_year":             getter(func(m dateTime) bool { return daysIn(m.Year(), time.February) == 29 }),
		"is_past":                  getter(func(m dateTime) bool { return m.Before(time.Now()) }),
		"is_future":                getter(func(m dateTime) bool { return m.After(time.Now()) }),
		"is_same_day": on(func(r *renderer, m dateTime, a arguments) Value {
			return m.stamp("ds") == r.asDateTime(r.bind(a, 1, "dt")[0], "dt").stamp("ds")
		}),
	}
}

func pendulumDateTimeMethods() map[string]method {
	return map[string]method{
		"in_timezone": on(inTimezone),
		"in_tz":       on(inTimezone),
		"naive":       getter(func(m dateTime) dateTime { return m.withKind(NaiveTime) }),
		"is_dst":      getter(func(m dateTime) bool { return m.IsDST() }),
		"is_utc":      getter(func(m dateTime) bool { return m.kind == ZonedTime && m.offset() == 0 }),
		"on": on(func(r *renderer, m dateTime, a arguments) Value {
			return m.atWall(r.withFields(m, 0, r.bind(a, 3, fieldNames[:3]...)), m.folded())
		}),
		"at": on(func(r *renderer, m dateTime, a arguments) Value {
			return m.atWall(r.withFields(m, 3, a.match(int64(0), 1, fieldNames[3:]...)), m.folded())
		}),
		"to_time_string":         layout(time.TimeOnly),
		"to_datetime_string":     layout(time.DateTime),
		"to_day_datetime_string": layout("Mon, Jan 2, 2006 3:04 PM"),
		"to_atom_string":         layout("2006-01-02T15:04:05-07:00"),
		"to_w3c_string":          layout("2006-01-02T15:04:05-07:00"),
		"to_cookie_string":       layout("Monday, 02-Jan-2006 15:04:05 MST"),
		"to_rfc822_string":       layout("Mon, 02 Jan 06 15:04:05 -0700"),
		"to_rfc1123_string":      layout(time.RFC1123Z),
		"to_rfc2822_string":      layout(time.RFC1123Z),
		"to_rss_string":          layout(time.RFC1123Z),
		"to_rfc3339_string":      getter(func(m dateTime) string { return m.iso("T") }),
		"to_iso8601_string": getter(func(m dateTime) string {
			if m.Location().String() == "UTC" {
				return strings.Replace(m.iso("T"), "+00:00", "Z", 1)
			}
			return m.iso("T")
		}),
	}
}

func layout(layout string) method { return getter(func(m dateTime) string { return m.Format(layout) }) }

func inTimezone(r *renderer, m dateTime, a arguments) Value {
	moved := m.in(r.zone(r.bind(a, 1, "tz")[0]))
	if m.kind == NaiveTime {
		return moved.atWall(m.wall(), true)
	}
	return moved
}

// shiftMethod makes add and subtract. They go by the wall clock if any unit is a day or
// longer, and by elapsed time otherwise.
func shiftMethod(sign int64) method {
	return on(func(r *renderer, m dateTime, a arguments) Value {
		names := []string{"years", "months", "weeks", "days", "hours", "minutes", "seconds", "microseconds"}
		if m.kind == Date {
			names = names[:4]
		}
		p := r.bind(a, 0, names...)
		r.integerOr(p[0], "years", 0)
		r.integerOr(p[1], "months", 0)
		months := sign * r.sumOf(p[:2], 12, 1).micros
		micros := sign * r.sumOf(p[2:], 7*microsPerDay, microsPerDay, microsPerHour, microsPerMinute, microsPerSecond, 1).micros
		if !slices.ContainsFunc(p[:4], Truthy) {
			return m.at(addMicros(m.Time, micros))
		}
		moved := m.atWall(addMicros(addMonths(m.wall(), int(months)), micros), true)
		if m.kind == Date {
			return moved.withKind(Date)
		}
		return moved
	})
}

func (r *renderer) unit(a arguments) string { return r.text(r.bind(a, 1, "unit")[0], "unit") }

var (
	unitMonths = map[string]int{"month": 1, "quarter": 3, "year": 12, "decade": 120}
	unitLength = map[string]time.Duration{
		"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
)

// span returns the wall times at which m's unit starts, and the next one does.
func (m dateTime) span(unit string) (start, next time.Time) {
	if length, ok := unitLength[unit]; ok {
		start = m.wall().Truncate(length) // time starts on a Monday
		return start, start.Add(length)
	}
	months, ok := unitMonths[unit]
	if !ok {
		panic(failure("the unit must be second, minute, hour, day, week, month, quarter, year or decade, not %s", quote(unit)))
	}
	start = time.Date(0, time.Month((m.Year()*12+int(m.Month())-1)/months*months+1), 1, 0, 0, 0, 0, time.UTC)
	return start, start.AddDate(0, months, 0)
}

func isClockUnit(unit string) bool { return unit == "second" || unit == "minute" || unit == "hour" }

func (m dateTime) startOf(unit string) dateTime {
	start, _ := m.span(unit)
	return m.atWall(start, isClockUnit(unit) && m.folded())
}

func (m dateTime) endOf(unit string) dateTime {
	_, next := m.span(unit)
	end := m.atWall(next.Add(-time.Microsecond), !isClockUnit(unit) || m.folded())
	if m.kind == Date {
		return end.withKind(Date)
	}
	return end
}

// toWeekday moves a wall time by whole days, in a direction, until it is on the weekday, if one is given.
func (r *renderer) toWeekday(wall time.Time, day Value, direction int) time.Time {
	for day != nil && weekday(wall) != r.weekday(day) {
		wall = wall.AddDate(0, 0, direction)
	}
	return wall
}

func (r *renderer) calendarSpan(m dateTime, unit Value) (start, next time.Time) {
	name := r.text(unit, "unit")
	if unitMonths[name] == 0 {
		panic(failure("the unit must be month, quarter or year, not %s", quote(name)))
	}
	return m.span(name)
}

func firstOf(r *renderer, m dateTime, a arguments) Value {
	p := r.bind(a, 1, "unit", "day_of_week")
	start, _ := r.calendarSpan(m, p[0])
	return m.atWall(r.toWeekday(start, p[1], 1), false)
}

func lastOf(r *renderer, m dateTime, a arguments) Value {
	p := r.bind(a, 1, "unit", "day_of_week")
	_, next := r.calendarSpan(m, p[0])
	return m.atWall(r.toWeekday(next.AddDate(0, 0, -1), p[1], -1), false)
}

func nthOf(r *renderer, m dateTime, a arguments) Value {
	p := r.bind(a, 3, "unit", "nth", "day_of_week")
	start, next := r.calendarSpan(m, p[0])
	nth := r.partCount(p[1], "nth")
	day := r.toWeekday(start, p[2], 1).AddDate(0, 0, 7*min(nth-1, 1000))
	if !day.Before(next) {
		panic(failure("the %s does not have %d of that weekday", p[0], nth))
	}
	return m.atWall(day, false)
}

func weekdayMethod(direction int) method {
	return on(func(r *renderer, m dateTime, a arguments) Value {
		p := r.bind(a, 0, "day_of_week", "keep_time")
		wall, day := m.wall(), p[0]
		if day == nil {
			day = int64(weekday(wall))
		}
		if !Truthy(p[1]) {
			wall, _ = m.span("day")
		}
		return m.atWall(r.toWeekday(wall.AddDate(0, 0, direction), day, direction), true)
	})
}

func now(kind TimeKind, location *time.Location) dateTime {
	m := dateTime{Time: time.Now().Truncate(time.Microsecond).In(location), kind: ZonedTime}
	if kind != ZonedTime {
		return m.withKind(kind)
	}
	return m
}

// until returns the Interval from m to other, or to the present if other is none.
func (r *renderer) until(m dateTime, other Value) duration {
	if other == nil {
		other = now(m.kind, m.Location())
	}
	m.pendulum = true
	return r.operate("-", r.asDateTime(other, "the other date"), m).(duration)
}

func (d duration) forwards() duration {
	if d.micros < 0 {
		return duration{-d.micros, &[2]dateTime{d.between[1], d.between[0]}}
	}
	return d
}

func diff(r *renderer, m dateTime, a arguments) Value {
	p := r.bind(a, 0, "dt", "abs")
	if interval := r.until(m, p[0]); p[1] != nil && !Truthy(p[1]) {
		return interval
	}
	return r.until(m, p[0]).forwards()
}

func diffForHumans(r *renderer, m dateTime, a arguments) Value {
	p := r.bind(a, 0, "other", "absolute")
	interval := r.until(m, p[0])
	switch amount, ahead := interval.forwards().approximate(), interval.micros < 0; {
	case Truthy(p[1]):
		return amount
	case p[0] == nil && ahead:
		return "in " + amount
	case p[0] == nil:
		return amount + " ago"
	case ahead:
		return amount + " after"
	default:
		return amount + " before"
	}
}

// approximate names an Interval that runs forwards in its largest unit, rounded as pendulum does.
func (d duration) approximate() string {
	rest := relativeDifference(d.between[1], d.between[0])
	years := rest.months / 12
	months := rest.months % 12
	days := rest.days
	seconds := rest.micros / microsPerSecond
	if rest.months == 0 && d.micros < microsPerDay {
		days = 0
		seconds = d.micros / microsPerSecond
	}
	roundUp := func(n int64, up bool) int64 { return n + int64(boolInt(up)) }
	switch {
	case years > 0:
		return counted(roundUp(years, months > 6), "year")
	case months == 11 && days > 15:
		return "1 year"
	case months > 0:
		return counted(roundUp(months, days >= 27), "month")
	case days >= 7:
		return counted(roundUp(days/7, days%7 > 3), "week")
	case days > 0:
		return counted(roundUp(days, seconds/3600 >= 22), "day")
	case seconds >= 3600:
		return counted(seconds/3600, "hour")
	case seconds >= 60:
		return counted(seconds/60, "minute")
	case seconds > 10:
		return counted(seconds, "second")
	default:
		return "a few seconds"
	}
}
