package database

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

func mustMoment(value any) time.Time {
	moment, ok := asMoment(value)
	if !ok {
		refuse(-400, "'%.40s' is not a valid date", asText(value))
	}
	return moment
}

func spellMoment(moment time.Time, c class) string {
	return moment.Format(map[class]string{day: time.DateOnly, timeOfDay: clockLayout, timestamp: wire.TimestampLayout}[c])
}

// A datePart is a unit of DATEADD, DATEDIFF and DATEPART. It is some months, or else some seconds.
type datePart struct {
	names           string
	months, seconds int64
	of              func(time.Time) int
}

var dateParts = []datePart{
	{"YEAR YYYY YY", 12, 0, time.Time.Year},
	{"QUARTER QQ Q", 3, 0, func(t time.Time) int { return (int(t.Month()) + 2) / 3 }},
	{"MONTH MM M", 1, 0, func(t time.Time) int { return int(t.Month()) }},
	{"WEEK WK WW", 0, 7 * 86400, func(t time.Time) int { return (t.YearDay()+5-int(t.Weekday()))/7 + 1 }},
	{"DAY DD D DAYOFMONTH", 0, 86400, time.Time.Day},
	{"WEEKDAY DW DAYOFWEEK", 0, 86400, func(t time.Time) int { return int(t.Weekday()) + 1 }},
	{"DAYOFYEAR DY", 0, 86400, time.Time.YearDay},
	{"HOUR HH", 0, 3600, time.Time.Hour}, {"MINUTE MI N", 0, 60, time.Time.Minute}, {"SECOND SS S", 0, 1, time.Time.Second},
}

func findPart(name string) int {
	return slices.IndexFunc(dateParts, func(p datePart) bool { return slices.Contains(strings.Fields(p.names), strings.ToUpper(name)) })
}

func partNamed(name any) datePart {
	i := findPart(asText(name))
	if i < 0 {
		refuse(-400, "'%.40s' is not a part of a date", asText(name))
	}
	return dateParts[i]
}

// count is how many of the part's boundaries lie between the year 0 and a moment.
func (p datePart) count(moment time.Time) int64 {
	if p.months > 0 {
		return (int64(moment.Year())*12 + int64(moment.Month()) - 1) / p.months
	}
	return (moment.Unix() - time.Time{}.Unix()) / p.seconds
}

func (p datePart) add(moment time.Time, n int64) time.Time {
	if p.months == 0 {
		return time.Unix(moment.Unix()+n*p.seconds, int64(moment.Nanosecond())).UTC()
	}
	moved := moment.AddDate(0, int(n*p.months), 0)
	if moved.Day() != moment.Day() { // the month is too short
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

var (
	formatCodes = regexp.MustCompile(`YYYY|YY|MONTH|MON|MM|DD|HH24|HH12|HH|MI|SS|\.FF\d?`)
	layoutCodes = map[string]string{
		"YYYY": "2006", "YY": "06", "MONTH": "January", "MON": "Jan", "MM": "01", "DD": "02", "HH24": "15", "HH12": "03", "HH": "15", "MI": "04", "SS": "05",
	}
)

func layoutOf(format any) string {
	return formatCodes.ReplaceAllStringFunc(strings.ToUpper(asText(format)), func(code string) string { return layoutCodes[code] })
}

func (t *translator) momentCall(a arguments) expr {
	current := func(result sqlType) expr {
		return t.apply(result, func(args []driver.Value) any {
			unit := time.Second
			for digits := asInt(args[0]); digits > 0 && unit > 1; digits-- {
				unit /= 10
			}
			return spellMoment(now().Truncate(unit), result.class())
		}, append(a.want(0, 1), number("0"))[0])
	}
	switch a.function {
	case "CURRENT_TIMESTAMP", "NOW", "GETDATE", "GETUTCDATE", "SYSDATE":
		return current(timestampType)
	case "CURRENT_DATE", "CURDATE":
		return current(dateType)
	case "CURRENT_TIME", "CURTIME":
		return current(timeType)
	case "DATE":
		return t.as(dateType, a.want(1, 1)[0])
	case "TO_DATE", "TO_TIMESTAMP", "TO_POSIXTIME":
		result := map[bool]sqlType{true: dateType, false: timestampType}[a.function == "TO_DATE"]
		return t.apply(result, func(args []driver.Value) any {
			spelled := asText(args[0])
			layout := layoutOf(append(args, "DD MON YYYY")[1])
			moment, err := time.Parse(layout, spelled)
			if err != nil && layout == time.DateOnly && len(spelled) > len(layout) {
				moment, err = time.Parse(wire.TimestampLayout, spelled)
			}
			if err != nil {
				refuse(-400, "<ILLEGAL VALUE> '%.40s' does not match the format of %s", spelled, a.function)
			}
			return spellMoment(moment, result.class())
		}, a.want(1, 2)...)
	case "TO_CHAR":
		if len(a.want(1, 2)) == 1 {
			return t.as(textType, a.list[0])
		}
		return t.apply(textType, func(args []driver.Value) any { return mustMoment(args[0]).Format(layoutOf(args[1])) }, a.list...)
	case "DATEADD":
		return t.apply(timestampType, func(args []driver.Value) any {
			return spellMoment(partNamed(args[0]).add(mustMoment(args[2]), asInt(args[1])), timestamp)
		}, a.want(3, 3)...)
	case "DATEDIFF":
		return t.apply(bigintType, func(args []driver.Value) any {
			part := partNamed(args[0])
			return part.count(mustMoment(args[2])) - part.count(mustMoment(args[1]))
		}, a.want(3, 3)...)
	case "DATEPART":
		return t.apply(integerType, func(args []driver.Value) any {
			if clock, ok := asClock(args[1]); ok && a.list[1].class() == timeOfDay {
				return int64(partNamed(args[0]).of(clock))
			}
			return int64(partNamed(args[0]).of(mustMoment(args[1])))
		}, a.want(2, 2)...)
	}
	if len(a.function) > 2 && findPart(a.function) >= 0 {
		return t.momentCall(arguments{"DATEPART", []expr{{sql: fmt.Sprintf("'%s'", a.function)}, a.want(1, 1)[0]}})
	}
	return expr{}
}
