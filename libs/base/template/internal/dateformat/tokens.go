package dateformat

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

var (
	token = regexp.MustCompile(`\[[^\[]*\]|\\.|Mo|M{1,4}|DDDo|Do|D{1,4}|do|d{1,4}|eo?|E{1,4}|[wW][owW]?|Qo?|YYYY|YY|Y|` +
		`gg(?:ggg?)?|GG(?:GGG?)?|[aAxX]|hh?|HH?|kk?|mm?|ss?|S{1,9}|zz?|ZZ?|LTS?|L{1,4}`)
	// asStrftime holds the tokens that strftime has too.
	asStrftime = map[string]string{
		"YYYY": "%-Y", "Y": "%-Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%-m",
		"DDDD": "%j", "DDD": "%-j", "DD": "%d", "D": "%-d", "dddd": "%A", "ddd": "%a", "d": "%w", "E": "%u",
		"HH": "%H", "H": "%-H", "hh": "%I", "h": "%-I", "mm": "%M", "m": "%-M", "ss": "%S", "s": "%-S",
		"A": "%p", "X": "%s", "Z": "%:z", "ZZ": "%z", "zz": "%Z",
		"LT": "%-I:%M %p", "LTS": "%-I:%M:%S %p", "L": "%m/%d/%Y", "LL": "%B %-d, %Y",
		"LLL": "%B %-d, %Y %-I:%M %p", "LLLL": "%A, %B %-d, %Y %-I:%M %p",
	}
)

// Tokens writes t in pendulum's notation, such as YYYY-MM-DD. Text in [brackets] stays as it is.
func Tokens(t time.Time, zoned bool, format string) string {
	return token.ReplaceAllStringFunc(format, func(name string) string {
		if directives, ok := asStrftime[name]; ok {
			text, _ := Strftime(t, zoned, directives) // they are all supported
			return text
		}
		return otherToken(t, zoned, name)
	})
}

func otherToken(t time.Time, zoned bool, name string) string {
	_, week := t.ISOWeek()
	quarter := (int(t.Month()) + 2) / 3
	ordinals := map[string]int{
		"Do": t.Day(), "DDDo": t.YearDay(), "Mo": int(t.Month()), "Qo": quarter, "wo": week,
		"do": int(t.Weekday()), "eo": int(t.Weekday()) + 1,
	}
	if n, ok := ordinals[name]; ok {
		return ordinal(n)
	}
	switch {
	case name[0] == '[':
		return name[1 : len(name)-1]
	case name[0] == '\\':
		return name[1:]
	case name[0] == 'S' && len(name) <= 6:
		return fmt.Sprintf("%09d", t.Nanosecond())[:len(name)]
	case name == "Q":
		return strconv.Itoa(quarter)
	case name == "e":
		return strconv.Itoa(int(t.Weekday()))
	case name == "dd":
		return t.Weekday().String()[:2]
	case name == "x":
		return strconv.FormatInt(t.UnixMilli(), 10)
	case name == "z" && zoned:
		return t.Location().String()
	case name == "z":
		return ""
	default:
		return name
	}
}

func ordinal(n int) string {
	suffix := "th"
	if last := n % 10; 1 <= last && last <= 3 && n/10%10 != 1 {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + suffix
}
