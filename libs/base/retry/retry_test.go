package retry_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
)

// secondsOfTries returns when each try began, within half a minute.
func secondsOfTries(t *testing.T, backoff retry.Backoff, body func(*retry.Try)) (seconds []float64) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second+time.Nanosecond)
		defer cancel()
		start := time.Now()
		for try := range backoff.Tries(ctx) {
			seconds = append(seconds, time.Since(start).Seconds())
			body(try)
		}
	})
	return seconds
}

func TestPausesGrowToTheirLimit(t *testing.T) {
	for name, c := range map[string]struct {
		factor int
		body   func(*retry.Try)
		want   []float64
	}{
		"doubling":       {0, func(*retry.Try) {}, []float64{0, 1, 3, 7, 15, 25}},
		"another factor": {4, func(*retry.Try) {}, []float64{0, 1, 5, 15, 25}},
		"a pause that the body sets": {0, func(try *retry.Try) {
			if try.Number == 2 {
				try.Pause = 20 * time.Second
			}
		}, []float64{0, 1, 21, 25}},
	} {
		got := secondsOfTries(t, retry.Backoff{First: time.Second, Max: 10 * time.Second, Factor: c.factor}, c.body)
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: tries at %v, want %v", name, got, c.want)
		}
	}
}

func TestJitterShortensAPauseByUpToHalf(t *testing.T) {
	pauses := map[time.Duration]bool{}
	secondsOfTries(t, retry.Backoff{First: time.Second, Max: time.Second, Jitter: true}, func(try *retry.Try) {
		pauses[try.Pause] = true
		if try.Pause < time.Second/2 || try.Pause > time.Second {
			t.Errorf("a pause of %s", try.Pause)
		}
	})
	if len(pauses) < 2 {
		t.Errorf("the pauses are %v", pauses)
	}
}

func TestALastingFailureIsLoggedOnceAndKeptInTheError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var lines strings.Builder
		refused := errors.New("refused")
		err := retry.UntilSuccess(ctx, slog.New(slog.NewTextHandler(&lines, nil)), "connect", func() error { return refused })
		if !errors.Is(err, refused) || !errors.Is(err, context.DeadlineExceeded) || strings.Count(lines.String(), "cannot connect") != 1 {
			t.Errorf("the error is %v, and the log:\n%s", err, &lines)
		}
	})
}
