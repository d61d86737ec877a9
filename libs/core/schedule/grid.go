package schedule

import (
	"errors"
	"time"
)

var epoch = time.Unix(0, 0)

// A grid is the series of a fixed interval. It counts in seconds, since a time.Duration spans only 292 years.
type grid struct{ origin, period int64 }

func parsePeriod(text string) (time.Duration, error) {
	period, err := ParseDuration(text)
	if err == nil && (period == 0 || period%time.Second != 0) {
		return 0, errors.New("an interval is a whole number of seconds, from 1s")
	}
	return period, err
}

func gridThrough(origin time.Time, period time.Duration) grid {
	return grid{wholeSecond(origin).Unix(), int64(period / time.Second)}
}

func (g grid) atOrBefore(t time.Time) time.Time {
	past := ((t.Unix()-g.origin)%g.period + g.period) % g.period
	return time.Unix(t.Unix()-past, 0).UTC()
}

func (g grid) atOrAfter(t time.Time) time.Time {
	return before(g, t).Add(time.Duration(g.period) * time.Second)
}

// wholeSecond rounds up.
func wholeSecond(t time.Time) time.Time {
	return t.Add(time.Second - time.Nanosecond).Truncate(time.Second)
}
