package schedule

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
)

var (
	durationPart  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(ms|s|m|h|d|w|$) *`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
)

const maxDuration = 100 * 365 * 24 * time.Hour

// ParseDuration reads 90s, 5m, 1h30m, 2d, or a number of seconds.
func ParseDuration(text string) (time.Duration, error) {
	var total float64
	for rest := text; ; {
		part := durationPart.FindStringSubmatch(rest)
		// A bare number is seconds only on its own: 1h30 is more likely to mean minutes.
		if part == nil || part[2] == "" && rest != text {
			return 0, fmt.Errorf("%q is not a duration such as 90s, 5m, 6h or 2d", text)
		}
		unit, ok := durationUnits[part[2]]
		if !ok {
			unit = time.Second
		}
		amount, _ := strconv.ParseFloat(part[1], 64)
		total += amount * float64(unit)
		if total > float64(maxDuration) {
			return 0, fmt.Errorf("%q is over a hundred years", text)
		}
		rest = rest[len(part[0]):]
		if rest == "" {
			return time.Duration(math.Round(total)), nil
		}
	}
}
