package template

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/timezone"
)

// A TimeKind says which parts of a time.Time a template's date has.
type TimeKind int

// The kinds of date.
const (
	// Date is a day, given as its midnight in UTC.
	Date TimeKind = iota
	// NaiveTime is a day and a time without a zone, given in UTC.
	NaiveTime
	// ZonedTime is an instant with its zone.
	ZonedTime
	// timeOfDay is Python's time, on 1 January 1900.
	timeOfDay
)

// A dateTime is a date, a datetime or a time, to the microsecond.
type dateTime struct {
	time.Time
	kind TimeKind
	// pendulum is set for the run's own dates, which add a timedelta as elapsed time
	// and subtract to an Interval. Python's own go by the wall clock.
	pendulum bool
}

// AsTime returns the date that v is, if it is one.
func AsTime(v Value) (t time.Time, kind TimeKind, ok bool) {
	if m, ok := v.(dateTime); ok && m.kind != timeOfDay {
		return m.Time, m.kind, true
	}
	return time.Time{}, Date, false
}

func (m dateTime) typeName() string {
	return [...]string{"a date", "a datetime without a zone", "a datetime", "a time of day"}[m.kind]
}

// wall returns m's wall-clock time as a time in UTC, where every day has 24 hours.
func (m dateTime) wall() time.Time {
	_, offset := m.Zone()
	return m.Time.Add(time.Duration(offset) * time.Second).UTC()
}

func (m dateTime) withKind(kind TimeKind) dateTime {
	m.Time = m.wall()
	m.kind = kind
	switch kind {
	case Date:
		m.Time = m.Truncate(24 * time.Hour)
	case timeOfDay:
		m.Time = time.Date(1900, 1, 1, m.Hour(), m.Minute(), m.Second(), m.Nanosecond(), time.UTC)
	case NaiveTime, ZonedTime:
	}
	return m
}

func (m dateTime) at(t time.Time) dateTime {
	if year := t.Year(); year < 1 || year > 9999 {
		panic(failure("a date is outside the years 1 to 9999"))
	}
	m.Time = t
	return m
}

// atWall returns the instant with that wall-clock time in m's zone. A time that daylight saving skips moves
// forward. For a time that occurs twice, later chooses the second.
func (m dateTime) atWall(wall time.Time, later bool) dateTime {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(m.Location()).Zone()
		return time.Duration(seconds) * time.Second
	}
	before := offsetAt(wall.Add(-24 * time.Hour))
	after := offsetAt(wall.Add(24 * time.Hour))
	offset := before
	if offsetAt(wall.Add(-after)) == after && (later || offsetAt(wall.Add(-before)) != before) {
		offset = after
	}
	return m.at(wall.Add(-offset).In(m.Location()))
}

// folded reports whether m is the second occurrence of a repeated wall-clock time, like Python's fold=1.
func (m dateTime) folded() bool { return !m.atWall(m.wall(), false).Equal(m.Time) }

func (m dateTime) in(location *time.Location) dateTime {
	m.kind = ZonedTime
	return m.at(m.In(location))
}

func addMicros(t time.Time, micros int64) time.Time {
	return time.UnixMicro(t.UnixMicro() + micros).In(t.Location())
}

func daysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// addMonths adds months to a wall-clock time, and clamps the day to the length of the resulting month.
func addMonths(wall time.Time, months int) time.Time {
	const mostMonths = 12 * 10_000
	first := wall.AddDate(0, min(max(months, -mostMonths), mostMonths), 1-wall.Day())
	return first.AddDate(0, 0, min(wall.Day(), daysIn(first.Year(), first.Month()))-1)
}

// weekday counts from Monday, which is 0.
func weekday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

// iso writes Python's isoformat.
func (m dateTime) iso(separator string) string {
	clock := "15:04:05"
	if m.Nanosecond() != 0 {
		clock = "15:04:05.000000"
	}
	return m.isoWith(separator, clock)
}

func (m dateTime) isoWith(separator, clock string) string {
	switch m.kind {
	case Date:
		return m.Format(time.DateOnly)
	case timeOfDay:
		return m.Format(clock)
	case NaiveTime:
		return m.Format(time.DateOnly) + separator + m.Format(clock)
	default:
		return m.Format(time.DateOnly) + separator + m.Format(clock) + strings.TrimSuffix(m.Format("-07:00:00"), ":00")
	}
}

var stampFormats = []string{"ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz"}

// stamp writes one of stampFormats.
func (m dateTime) stamp(format string) string {
	switch format {
	case "ds":
		return m.Format(time.DateOnly)
	case "ds_nodash":
		return m.Format("20060102")
	case "ts":
		return m.iso("T")
	case "ts_nodash":
		return m.Format("20060102T150405")
	default:
		// Keep the minus sign of a negative UTC offset when the dashes are removed.
		day, clock, _ := strings.Cut(m.iso("T"), "T")
		return strings.TrimSuffix(strings.ReplaceAll(day, "-", "")+"T"+strings.ReplaceAll(clock, ":", ""), "T")
	}
}

// fields lists the year, month, day, hour, minute, second and microsecond.
func (m dateTime) fields() []int {
	return []int{m.Year(), int(m.Month()), m.Day(), m.Hour(), m.Minute(), m.Second(), m.Nanosecond() / 1000}
}

var fieldNames = []string{"year", "month", "day", "hour", "minute", "second", "microsecond"}

// wallFrom checks fields in the order of fieldNames, and makes them a wall time.
func wallFrom(f []int) time.Time {
	for i, most := range []int{9999, 12, daysIn(f[0], time.Month(f[1])), 23, 59, 59, 999_999} {
		if least := boolInt(i < 3); f[i] < least || f[i] > most {
			panic(failure("%s must be from %d to %d here, not %d", fieldNames[i], least, most, f[i]))
		}
	}
	return time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], f[5], f[6]*1000, time.UTC)
}

func (m dateTime) repr() string {
	fields := m.fields()
	least := 5
	name := "DateTime"
	switch m.kind {
	case Date:
		fields = fields[:3]
		name = "Date"
	case timeOfDay:
		fields = fields[3:]
		least = 2
		name = "Time"
	case NaiveTime, ZonedTime:
	}
	for len(fields) > least+boolInt(m.pendulum) && fields[len(fields)-1] == 0 {
		fields = fields[:len(fields)-1]
	}
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(fields), "[]"), " ", ", ")
	switch {
	case m.kind != ZonedTime:
	case !m.pendulum && m.Location() == time.UTC:
		text += ", tzinfo=datetime.timezone.utc"
	default:
		text += ", tzinfo=Timezone('" + m.Location().String() + "')"
	}
	if !m.pendulum {
		name = "datetime." + strings.ToLower(name)
	}
	return name + "(" + text + ")"
}

// A zone is a tzinfo.
type zone struct{ *time.Location }

var fixedOffset = regexp.MustCompile(`^([-+])([01]\d|2[0-3]):?([0-5]\d)$`)

func (r *renderer) zone(v Value) *time.Location {
	if z, ok := v.(zone); ok {
		return z.Location
	}
	name := r.text(v, "a time zone")
	if strings.EqualFold(name, "utc") {
		return time.UTC
	}
	if parts := fixedOffset.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + parts[3])
		return fixedZone(hours*3600 + minutes*60)
	}
	// Refuse other paths to the same zone file, which would fill the cache, and Local, which differs between workers.
	isMachineZone := name == "Local" || name == "localtime"
	isOddPath := strings.Contains(name, "//") || strings.Contains(name, ".")
	if name != "" && !isMachineZone && !isOddPath {
		if location, err := timezone.Load(name); err == nil {
			return location
		}
	}
	panic(failure("unknown time zone %s; write one such as Europe/Budapest", quote(name)))
}

func fixedZone(seconds int) *time.Location {
	if seconds == 0 {
		return time.UTC
	}
	return time.FixedZone(time.Unix(0, 0).In(time.FixedZone("", seconds)).Format("-07:00"), seconds)
}
