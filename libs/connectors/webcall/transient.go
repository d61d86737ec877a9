package webcall

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

var transientStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// IsTransient reports whether a status is one that a later request may not get.
func IsTransient(status int) bool { return slices.Contains(transientStatuses, status) }

// RetryAfter is how long the server asks to be left alone, or 0. A date is
// read by both the server's clock and ours, and the longer wait counts.
func (r *Response) RetryAfter() time.Duration {
	const longest = 100 * 365 * 24 * time.Hour
	text := strings.TrimSpace(r.Header.Get("Retry-After"))
	if at, err := http.ParseTime(text); err == nil {
		wait := time.Until(at)
		if sent, err := http.ParseTime(r.Header.Get("Date")); err == nil {
			wait = max(wait, at.Sub(sent))
		}
		return min(max(wait, 0), longest)
	}
	seconds, _ := strconv.ParseFloat(text, 64) // too large a number gives infinity
	if seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	return 0
}
