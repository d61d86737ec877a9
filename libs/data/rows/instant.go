package rows

import "time"

// ReadInstant reads a value in the very form of a [Date], a [Timestamp] or a [TimestampTZ], and tells
// which it is. It is several times as fast as [time.Parse]. ok is false for any other text, and for a special value.
func ReadInstant(value []byte) (utc time.Time, form Type, ok bool) {
	const dateLength, timestampLength = len(time.DateOnly), len(time.DateTime)
	if len(value) < dateLength || value[4] != '-' || value[7] != '-' {
		return utc, form, false
	}
	year, month, day := readDigits(value[:4]), readDigits(value[5:7]), readDigits(value[8:10])
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return utc, form, false
	}
	utc = time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if day > 28 && utc.Day() != day {
		return utc, form, false
	}
	if len(value) == dateLength {
		return utc, Date, true
	}
	if len(value) < timestampLength || value[dateLength] != ' ' || value[16] != ':' {
		return utc, form, false
	}
	clock, hasClock := readHoursAndMinutes(value[11:16])
	seconds := readDigits(value[17:19])
	fraction, zone := readFraction(value[timestampLength:])
	if !hasClock || seconds < 0 || seconds > 59 {
		return utc, form, false
	}
	utc = utc.Add(clock + time.Duration(seconds)*time.Second + fraction)
	if len(zone) == 0 {
		return utc, Timestamp, true
	}
	offset, ok := readOffset(zone)
	return utc.Add(-offset), TimestampTZ, ok
}

// readDigits returns -1 for anything but digits.
func readDigits(text []byte) (number int) {
	for _, c := range text {
		if !isDigit(c) {
			return -1
		}
		number = number*10 + int(c-'0')
	}
	return number
}

// readHoursAndMinutes takes five bytes, such as 10:20.
func readHoursAndMinutes(text []byte) (_ time.Duration, ok bool) {
	hours, minutes := readDigits(text[:2]), readDigits(text[3:])
	ok = text[2] == ':' && hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60
	return time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute, ok
}

// readFraction reads the point and up to nine digits, if text starts with those.
func readFraction(text []byte) (fraction time.Duration, rest []byte) {
	if len(text) < 2 || text[0] != '.' || !isDigit(text[1]) {
		return 0, text
	}
	rest = text[1:]
	for unit := time.Second / 10; unit > 0 && len(rest) > 0 && isDigit(rest[0]); unit /= 10 {
		fraction += time.Duration(rest[0]-'0') * unit
		rest = rest[1:]
	}
	return fraction, rest
}

func readOffset(zone []byte) (_ time.Duration, ok bool) {
	if len(zone) != len("+01:00") {
		return 0, false
	}
	offset, ok := readHoursAndMinutes(zone[1:])
	if zone[0] == '-' {
		return -offset, ok
	}
	return offset, ok && zone[0] == '+'
}
