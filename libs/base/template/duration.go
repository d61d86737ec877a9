package template

import (
	"fmt"
	"math"
	"strings"
)

const (
	microsPerSecond int64 = 1_000_000
	microsPerMinute       = 60 * microsPerSecond
	microsPerHour         = 60 * microsPerMinute
	microsPerDay          = 24 * microsPerHour
	// maxMicros exceeds the time between any two dates, and is small enough to add without overflow.
	maxMicros = 10_000_000 * microsPerDay
)

// A duration is a timedelta.
type duration struct {
	micros int64
	// between is set for pendulum's Interval, the difference of two of the run's dates.
	between *[2]dateTime
}

// durationOf rounds a number of microseconds.
func durationOf(micros Value) duration {
	if !isFinite(micros) || math.Abs(toFloat(micros)) > float64(maxMicros) {
		panic(failure("a duration is longer than %d days", maxMicros/microsPerDay))
	}
	return duration{micros: truncate(round(micros, 0)).(int64)}
}

// sumOf adds up amounts, of which any may be none, each in its unit of microseconds.
func (r *renderer) sumOf(amounts []Value, units ...int64) duration {
	total := Value(int64(0))
	for i, amount := range amounts {
		if amount != nil {
			total = r.arithmetic("+", total, r.arithmetic("*", r.number(amount, "a duration's length"), units[i]))
		}
	}
	return durationOf(total)
}

func timedelta(r *renderer, a arguments) Value {
	amounts := r.bind(a, 0, "days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")
	return r.sumOf(amounts, microsPerDay, microsPerSecond, 1, 1000, microsPerMinute, microsPerHour, 7*microsPerDay)
}

// parts splits the duration as Python's timedelta does: only the days can be negative.
func (d duration) parts() (days, seconds, micros int64) {
	rest := floorMod(d.micros, microsPerDay)
	return floorDiv(d.micros, microsPerDay), rest / microsPerSecond, rest % microsPerSecond
}

func (d duration) String() string {
	if d.between != nil {
		return "<Interval [" + d.between[0].iso(" ") + " -> " + d.between[1].iso(" ") + "]>"
	}
	days, seconds, micros := d.parts()
	text := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if micros != 0 {
		text += fmt.Sprintf(".%06d", micros)
	}
	if days != 0 {
		text = counted(days, "day") + ", " + text
	}
	return text
}

func counted(n int64, unit string) string {
	if n != 1 && n != -1 {
		unit += "s"
	}
	return fmt.Sprint(n, " ", unit)
}

func (d duration) repr() string {
	if d.between != nil {
		return d.String()
	}
	days, seconds, micros := d.parts()
	var named []string
	for i, n := range []int64{days, seconds, micros} {
		if n != 0 {
			named = append(named, fmt.Sprint([]string{"days=", "seconds=", "microseconds="}[i], n))
		}
	}
	if named == nil {
		named = []string{"0"}
	}
	return "datetime.timedelta(" + strings.Join(named, ", ") + ")"
}

// iso writes the duration in seconds, since ISO 8601's days need not have 24 hours.
func (d duration) iso() string {
	sign, micros := "", d.micros
	if micros < 0 {
		sign = "-"
		micros = -micros
	}
	fraction := strings.TrimRight(fmt.Sprintf(".%06d", micros%microsPerSecond), ".0")
	return fmt.Sprintf("%sPT%d%sS", sign, micros/microsPerSecond, fraction)
}

func (d duration) attribute(name string) (Value, bool) {
	days, seconds, micros := d.parts()
	if d.between != nil {
		// An Interval gives each of its parts the sign of the whole.
		days = d.micros / microsPerDay
		seconds = d.micros % microsPerDay / microsPerSecond
		micros = d.micros % microsPerSecond
		switch name {
		case "start":
			return d.between[0], true
		case "end":
			return d.between[1], true
		case "hours":
			return seconds / 3600, true
		case "minutes":
			return seconds / 60 % 60, true
		case "remaining_seconds":
			return seconds % 60, true
		}
	}
	switch name {
	case "days":
		return days, true
	case "seconds":
		return seconds, true
	case "microseconds":
		return micros, true
	default:
		return nil, false
	}
}

// calendarDays counts the dates that an Interval crosses, as pendulum's in_days does.
func (d duration) calendarDays() int64 {
	if d.between == nil {
		return d.micros / microsPerDay
	}
	from, to := d.ends()
	return (to.withKind(Date).UnixMicro() - from.withKind(Date).UnixMicro()) / microsPerDay
}

// ends returns an Interval's ends in one zone.
func (d duration) ends() (from, to dateTime) {
	if d.between == nil {
		panic(failure("only the difference of two of the run's dates has months and years"))
	}
	from = d.between[0]
	to = d.between[1]
	if from.Location().String() != to.Location().String() {
		from.Time = from.UTC()
		to.Time = to.UTC()
	}
	return from, to
}

func (d duration) months() int64 {
	from, to := d.ends()
	return int64(monthsBetween(from.wall(), to.wall()))
}

var durationMethods = func() map[string]method {
	methods := map[string]method{
		"in_days":   getter(duration.calendarDays),
		"in_weeks":  getter(func(d duration) int64 { return d.calendarDays() / 7 }),
		"in_months": getter(duration.months),
		"in_years":  getter(func(d duration) int64 { return d.months() / 12 }),
	}
	for unit, micros := range map[string]int64{
		"seconds": microsPerSecond, "minutes": microsPerMinute, "hours": microsPerHour, "days": microsPerDay, "weeks": 7 * microsPerDay,
	} {
		methods["total_"+unit] = getter(func(d duration) float64 { return float64(d.micros) / float64(micros) })
		if micros < microsPerDay {
			methods["in_"+unit] = getter(func(d duration) int64 { return d.micros / micros })
		}
	}
	return methods
}()

func (r *renderer) operateOnTime(op string, a, b Value) (Value, bool) {
	if op == "+" && isA[dateTime](b) {
		a, b = b, a
	}
	switch x := a.(type) {
	case dateTime:
		if x.kind != timeOfDay && (op == "+" || op == "-") {
			return r.operateOnDateTime(op, x, b)
		}
	case duration:
		return r.operateOnDuration(op, x, b)
	case *relativeDelta:
		if times, ok := b.(int64); ok && op == "*" {
			return x.times(r, times), true
		}
	}
	return nil, false
}

func (r *renderer) operateOnDateTime(op string, m dateTime, operand Value) (Value, bool) {
	sign := int64(1 - 2*boolInt(op == "-"))
	switch y := operand.(type) {
	case duration:
		switch days, _, _ := y.parts(); {
		case m.kind == Date:
			return m.at(addMicros(m.Time, sign*days*microsPerDay)), true
		case m.pendulum:
			return m.at(addMicros(m.Time, sign*y.micros)), true
		default:
			return m.atWall(addMicros(m.wall(), sign*y.micros), false), true
		}
	case *relativeDelta:
		return y.times(r, sign).addTo(m), true
	case dateTime:
		if op == "-" && m.kind == y.kind {
			return m.since(y), true
		}
	}
	return nil, false
}

func (m dateTime) since(earlier dateTime) duration {
	switch {
	case m.pendulum || earlier.pendulum:
		return duration{m.UnixMicro() - earlier.UnixMicro(), &[2]dateTime{earlier, m}}
	case m.Location() == earlier.Location():
		return duration{micros: m.wall().UnixMicro() - earlier.wall().UnixMicro()}
	default:
		return duration{micros: m.UnixMicro() - earlier.UnixMicro()}
	}
}

func (r *renderer) operateOnDuration(op string, d duration, operand Value) (Value, bool) {
	if other, ok := operand.(duration); ok {
		switch op {
		case "+", "-", "%":
			return durationOf(r.arithmetic(op, d.micros, other.micros)), true
		case "/", "//":
			return r.arithmetic(op, d.micros, other.micros), true
		}
	}
	n, isNumber := asNumber(operand)
	scales := op == "*" || op == "/" || op == "//" && isWhole(n)
	if isNumber && scales {
		return durationOf(r.arithmetic(op, d.micros, n)), true
	}
	return nil, false
}
