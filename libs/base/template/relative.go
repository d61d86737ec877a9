package template

import (
	"slices"
	"time"
)

// A relativeDelta is dateutil's step through the calendar.
type relativeDelta struct {
	months, days, micros int64
	// fixed replaces the fields, in the order of fieldNames, that are not nil.
	fixed []Value
	// nth, unless 0, then moves to that occurrence of weekday, counting the day itself.
	weekday, nth int
}

var weekdayNames = []string{"MO", "TU", "WE", "TH", "FR", "SA", "SU"}

func weekdayValue(day, nth int) *object {
	return &object{
		name: weekdayNames[day], members: DictOf("weekday", int64(day), "n", int64(nth)),
		call: func(r *renderer, a arguments) Value {
			const mostWeeks = 1_000_000
			n := r.integer(r.bind(a, 1, "n")[0], "n")
			return weekdayValue(day, min(max(n, -mostWeeks), mostWeeks))
		},
	}
}

func relativeDeltaModule() *object {
	members := DictOf("relativedelta", function("relativedelta", newRelativeDelta))
	for day, name := range weekdayNames {
		members.Set(name, weekdayValue(day, 1))
	}
	return &object{name: "macros.dateutil.relativedelta", members: members}
}

func newRelativeDelta(r *renderer, a arguments) Value {
	p := r.bind(a, 0, slices.Concat(
		[]string{"dt1", "dt2", "years", "months", "weeks", "days", "hours", "minutes", "seconds", "microseconds", "weekday"}, fieldNames)...)
	if p[0] != nil || p[1] != nil {
		return relativeDifference(r.asDateTime(p[0], "dt1"), r.asDateTime(p[1], "dt2"))
	}
	r.integerOr(p[2], "years", 0)
	r.integerOr(p[3], "months", 0)
	clock := r.sumOf(p[4:10], 7*microsPerDay, microsPerDay, microsPerHour, microsPerMinute, microsPerSecond, 1).micros
	d := &relativeDelta{months: r.sumOf(p[2:4], 12, 1).micros, days: clock / microsPerDay, micros: clock % microsPerDay, fixed: p[11:]}
	for i, v := range d.fixed {
		if v != nil {
			d.fixed[i] = r.integer(v, fieldNames[i])
		}
	}
	if day, ok := p[10].(*object); ok && slices.Contains(weekdayNames, day.name) && day.members != nil {
		d.weekday = slices.Index(weekdayNames, day.name)
		d.nth = r.integer(day.members.values[1], "n")
		d.nth += boolInt(d.nth == 0)
	} else if p[10] != nil {
		d.weekday = r.weekday(p[10])
		d.nth = 1
	}
	return d
}

func (r *renderer) weekday(v Value) int {
	day := r.integer(v, "a weekday")
	if day < 0 || day > 6 {
		panic(failure("a weekday must be from 0 for Monday to 6 for Sunday, not %d", day))
	}
	return day
}

func (r *renderer) asDateTime(v Value, what string) dateTime {
	v = r.resolve(v)
	if m, ok := v.(dateTime); ok && m.kind != timeOfDay {
		return m
	}
	panic(mismatch(what, "a date", v))
}

// monthsBetween counts the whole months from one wall time to another.
func monthsBetween(from, to time.Time) int {
	months := (to.Year()-from.Year())*12 + int(to.Month()-from.Month())
	if reached := addMonths(from, months); months > 0 && reached.After(to) {
		months--
	} else if months < 0 && reached.Before(to) {
		months++
	}
	return months
}

func relativeDifference(to, from dateTime) *relativeDelta {
	if (to.kind == ZonedTime) != (from.kind == ZonedTime) {
		panic(failure("cannot compare %s with %s", to.typeName(), from.typeName()))
	}
	to.Time = to.In(from.Location())
	months := monthsBetween(from.wall(), to.wall())
	rest := to.wall().UnixMicro() - addMonths(from.wall(), months).UnixMicro()
	return &relativeDelta{months: int64(months), days: rest / microsPerDay, micros: rest % microsPerDay}
}

func (d *relativeDelta) times(r *renderer, n int64) *relativeDelta {
	scaled := *d
	clock := durationOf(r.arithmetic("*", d.days*microsPerDay+d.micros, n)).micros
	scaled.months = durationOf(r.arithmetic("*", d.months, n)).micros
	scaled.days = clock / microsPerDay
	scaled.micros = clock % microsPerDay
	return &scaled
}

func (d *relativeDelta) attribute(name string) (Value, bool) {
	i := slices.Index([]string{"years", "months", "weeks", "days", "hours", "minutes", "seconds"}, name)
	seconds := d.micros / microsPerSecond
	return []int64{d.months / 12, d.months % 12, d.days / 7, d.days, seconds / 3600, seconds / 60 % 60, seconds % 60}[max(i, 0)], i >= 0
}

func (d *relativeDelta) addTo(m dateTime) dateTime {
	fields, hasClock := m.fields(), d.micros != 0
	for i, v := range d.fixed {
		if v != nil {
			fields[i] = v.(int)
			hasClock = hasClock || i > 2
		}
	}
	if m.kind == Date && hasClock {
		m.kind = NaiveTime
	}
	day := fields[2]
	fields[2] = min(day, 1)
	wall := addMonths(wallFrom(fields), int(d.months))
	wall = wall.AddDate(0, 0, min(day, daysIn(wall.Year(), wall.Month()))-1)
	wall = addMicros(wall, d.days*microsPerDay+d.micros)
	if d.nth > 0 {
		wall = wall.AddDate(0, 0, 7*(d.nth-1)+(d.weekday-weekday(wall)+7)%7)
	} else if d.nth < 0 {
		wall = wall.AddDate(0, 0, 7*(d.nth+1)-(weekday(wall)-d.weekday+7)%7)
	}
	return m.atWall(wall, m.pendulum)
}
