package wire

import "time"

// TimestampLayout is the text form of a timestamp. No type of IRIS has a zone.
const TimestampLayout = "2006-01-02 15:04:05.999999999"

const (
	unixDay = 47117 // 1970-01-01, in days from 1840-12-31

	posixAfter  = 1 << 60
	posixBefore = -3 << 61
)

// FromDay returns the date that is stored as that number.
func FromDay(day int64) time.Time { return time.Unix((day-unixDay)*24*60*60, 0).UTC() }

// FromPosix returns the time that is stored as that %PosixTime.
func FromPosix(stored int64) time.Time {
	if stored > 0 {
		return time.UnixMicro(stored - posixAfter).UTC()
	}
	return time.UnixMicro(stored - posixBefore).UTC()
}

// ToPosix undoes [FromPosix].
func ToPosix(instant time.Time) int64 {
	micros := instant.UnixMicro()
	if micros >= 0 {
		return micros + posixAfter
	}
	return micros + posixBefore
}
