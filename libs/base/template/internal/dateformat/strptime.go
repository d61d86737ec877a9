package dateformat

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	monthNames = "january|february|march|april|may|june|july|august|september|october|november|december"
	monthHeads = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
	dayNames   = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
	dayHeads   = "mon|tue|wed|thu|fri|sat|sun"
	// longestFormat keeps the pattern that is made from a format small.
	longestFormat = 200
)

// patterns match each directive's possible values, so that fields need nothing between them.
var patterns = map[byte]string{
	'Y': `\d{4}`, 'G': `\d{4}`, 'y': `\d\d`, 'm': `1[0-2]|0?[1-9]`, 'd': `3[01]|[12]\d|[0 ]?[1-9]`,
	'j': `36[0-6]|3[0-5]\d|[12]\d\d|0?[1-9]\d|0{0,2}[1-9]`, 'V': `5[0-3]|[1-4]\d|0?[1-9]`, 'u': `[1-7]`, 'w': `[0-6]`,
	'U': `5[0-3]|[0-4]?\d`, 'W': `5[0-3]|[0-4]?\d`,
	'H': `2[0-3]|[01]?\d`, 'I': `1[0-2]|0?[1-9]`, 'M': `[0-5]?\d`, 'S': `[0-5]?\d`, 'f': `\d{1,6}`, 'p': `am|pm`,
	'B': monthNames, 'b': monthHeads, 'A': dayNames, 'a': dayHeads,
	'z': `[-+](?:[01]\d|2[0-3]):?[0-5]\d|z`, 'Z': `utc|gmt`, '%': `%`,
}

// Strptime reads text as Python's datetime.strptime does. Unless the result is zoned, it is in UTC.
func Strptime(text, format string) (t time.Time, zoned bool, err error) {
	if len(format) > longestFormat {
		return t, false, fmt.Errorf("a date's format is longer than %d characters", longestFormat)
	}
	pattern, verbs, err := compile(format)
	if err != nil {
		return t, false, err
	}
	found := pattern.FindStringSubmatch(text[:min(len(text), 10*longestFormat)])
	if found == nil || len(found[0]) < len(text) {
		return t, false, fmt.Errorf("%.60q does not match the format %q", text, format)
	}
	read := fields{}
	for i, verb := range verbs {
		read[verb] = strings.ToLower(strings.TrimSpace(found[i+1]))
	}
	t, err = read.time()
	if err != nil {
		return t, false, fmt.Errorf("%.60q is not a date: %w", text, err)
	}
	return t, read['z'] != "", nil
}

func compile(format string) (*regexp.Regexp, []byte, error) {
	var verbs []byte
	pattern := []string{`(?i)^`}
	for format != "" {
		rest := strings.TrimLeft(format, " \t\n")
		switch end := strings.IndexAny(format+"%", "% \t\n"); {
		case len(rest) < len(format):
			pattern = append(pattern, `\s+`)
			format = rest
		case end > 0:
			pattern = append(pattern, regexp.QuoteMeta(format[:end]))
			format = format[end:]
		case len(format) > 1 && patterns[format[1]] != "":
			pattern = append(pattern, "("+patterns[format[1]]+")")
			verbs = append(verbs, format[1])
			format = format[2:]
		case len(format) > 1 && shorthands[format[1]] != "":
			format = strings.ReplaceAll(shorthands[format[1]], "%e", "%d") + format[2:]
		default:
			return nil, nil, fmt.Errorf("%.2s is not a supported directive for reading a date", format)
		}
	}
	compiled, err := regexp.Compile(strings.Join(pattern, ""))
	return compiled, verbs, err
}

// fields hold what each directive matched, in lower case.
type fields map[byte]string

func (f fields) number(verb byte, fallback int) int {
	if n, err := strconv.Atoi(f[verb]); err == nil {
		return n
	}
	return fallback
}

// position finds the name that either of two directives matched, counting from 1.
func (f fields) position(long, short byte, heads string) int {
	name := f[long] + f[short]
	if name == "" {
		return 0
	}
	return strings.Index(heads, name[:3])/4 + 1
}

func (f fields) time() (time.Time, error) {
	day, err := f.day()
	hour := f.number('H', f.number('I', 0)%12)
	if f['I'] != "" && f['H'] == "" && f['p'] == "pm" {
		hour += 12
	}
	micros, _ := strconv.Atoi((f['f'] + "000000")[:6])
	location := time.UTC
	if offset := strings.ReplaceAll(f['z'], ":", ""); len(offset) == len("+0100") {
		n, _ := strconv.Atoi(offset)
		location = time.FixedZone("", n/100*3600+n%100*60)
	}
	return time.Date(day.Year(), day.Month(), day.Day(), hour, f.number('M', 0), f.number('S', 0), micros*1000, location), err
}

func (f fields) day() (time.Time, error) {
	year := f.number('Y', 1900)
	if f['y'] != "" {
		year = 1969 + (f.number('y', 0)+31)%100
	}
	weekday := f.number('u', f.position('A', 'a', dayHeads))
	if f['w'] != "" {
		weekday = (f.number('w', 0)+6)%7 + 1
	}
	newYear := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
	switch {
	case f['G'] != "" || f['V'] != "":
		if f['G'] == "" || f['V'] == "" || weekday == 0 {
			return newYear, errors.New("an ISO week needs %G, %V and a weekday together")
		}
		fourth := time.Date(f.number('G', 0), 1, 4, 0, 0, 0, 0, time.UTC)
		return fourth.AddDate(0, 0, 7*(f.number('V', 0)-1)+weekday-isoWeekday(fourth)), nil
	case f['j'] != "":
		return newYear.AddDate(0, 0, f.number('j', 0)-1), nil
	case f['W'] != "" && weekday != 0:
		return inWeek(newYear, f.number('W', 0), weekday-1, isoWeekday(newYear)-1), nil
	case f['U'] != "" && weekday != 0:
		return inWeek(newYear, f.number('U', 0), weekday%7, int(newYear.Weekday())), nil
	}
	day := newYear.AddDate(0, f.number('m', max(f.position('B', 'b', monthHeads), 1))-1, f.number('d', 1)-1)
	if day.Day() != f.number('d', 1) {
		return day, errors.New("the month has no such day")
	}
	return day, nil
}

// inWeek finds a day, where days count from the start of a week and week 1 is the year's first whole one.
func inWeek(newYear time.Time, week, day, newYearsDay int) time.Time {
	if week == 0 {
		return newYear.AddDate(0, 0, day-newYearsDay)
	}
	return newYear.AddDate(0, 0, (7-newYearsDay)%7+7*(week-1)+day)
}
