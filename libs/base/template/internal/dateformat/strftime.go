// Package dateformat writes and reads dates in the notations of Python's strftime
// and of pendulum's format, in English.
package dateformat

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// shorthands are the directives that stand for several others.
var shorthands = map[byte]string{
	'F': "%Y-%m-%d", 'T': "%H:%M:%S", 'X': "%H:%M:%S", 'R': "%H:%M", 'D': "%m/%d/%y", 'x': "%m/%d/%y",
	'r': "%I:%M:%S %p", 'c': "%a %b %e %H:%M:%S %Y",
}

// Strftime writes t as Python does on Linux. Unless zoned is set, %z and %Z are empty.
func Strftime(t time.Time, zoned bool, format string) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(format, "%")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		rest := strings.TrimLeft(after, "-_0^:")
		if rest == "" {
			return "", fmt.Errorf("a date's format ends in %%; write %%%% for a percent sign")
		}
		flags, verb := after[:len(after)-len(rest)], rest[0]
		text, ok := directive(t, zoned, flags, verb)
		if !ok || strings.Contains(flags, ":") && verb != 'z' {
			return "", fmt.Errorf("%%%.5s%.1s is not a supported directive in a date's format", flags, rest)
		}
		if strings.Contains(flags, "^") {
			text = strings.ToUpper(text)
		}
		out.WriteString(text)
		format = rest[1:]
	}
}

var layouts = map[byte]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'p': "PM", 'P': "pm", 'n': "\n", 't': "\t", '%': "%",
}

func directive(t time.Time, zoned bool, flags string, verb byte) (string, bool) {
	if n, width, ok := numeric(t, verb); ok {
		digits, fill := strconv.Itoa(n), "0"
		switch {
		case strings.Contains(flags, "-"):
			fill = ""
		case strings.Contains(flags, "_"), strings.IndexByte("ekl", verb) >= 0 && !strings.Contains(flags, "0"):
			fill = " "
		}
		return strings.Repeat(fill, max(width-len(digits), 0)) + digits, true
	}
	if layout, ok := layouts[verb]; ok {
		return t.Format(layout), true
	}
	if long, ok := shorthands[verb]; ok {
		text, err := Strftime(t, zoned, long)
		return text, err == nil
	}
	switch {
	case verb != 'z' && verb != 'Z':
		return "", false
	case !zoned:
		return "", true
	case verb == 'Z':
		return t.Format("MST"), true
	case strings.Contains(flags, ":"):
		return t.Format("-07:00"), true
	default:
		return t.Format("-0700"), true
	}
}

func isoWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func hour12(t time.Time) int { return (t.Hour()+11)%12 + 1 }

func numeric(t time.Time, verb byte) (n, width int, ok bool) {
	isoYear, isoWeek := t.ISOWeek()
	switch verb {
	case 'Y':
		return t.Year(), 4, true
	case 'y':
		return t.Year() % 100, 2, true
	case 'C':
		return t.Year() / 100, 2, true
	case 'G':
		return isoYear, 4, true
	case 'g':
		return isoYear % 100, 2, true
	case 'V':
		return isoWeek, 2, true
	case 'U':
		return (t.YearDay() + 6 - int(t.Weekday())) / 7, 2, true
	case 'W':
		return (t.YearDay() + 7 - isoWeekday(t)) / 7, 2, true
	case 'm':
		return int(t.Month()), 2, true
	case 'd', 'e':
		return t.Day(), 2, true
	case 'j':
		return t.YearDay(), 3, true
	case 'u':
		return isoWeekday(t), 1, true
	case 'w':
		return int(t.Weekday()), 1, true
	case 'H', 'k':
		return t.Hour(), 2, true
	case 'I', 'l':
		return hour12(t), 2, true
	case 'M':
		return t.Minute(), 2, true
	case 'S':
		return t.Second(), 2, true
	case 'f':
		return t.Nanosecond() / 1000, 6, true
	case 's':
		return int(t.Unix()), 1, true
	default:
		return 0, 0, false
	}
}
