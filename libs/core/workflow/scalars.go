package workflow

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
)

// A Count is a whole number from 0.
type Count int

// Set implements tasks.Setter.
func (c *Count) Set(v template.Value) error { return setAtLeast((*int)(c), v, 0) }

// A Positive is a whole number from 1.
type Positive int

// Set implements tasks.Setter.
func (p *Positive) Set(v template.Value) error { return setAtLeast((*int)(p), v, 1) }

func setAtLeast(target *int, v template.Value, least int) error {
	text, err := template.Str(v)
	if err != nil {
		return err
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || int(n) < least {
		return fmt.Errorf("expected a whole number from %d, not %q", least, text)
	}
	*target = int(n)
	return nil
}

// Catchup is a schedule.Catchup, which may also be written as Airflow's true or false.
type Catchup string

// Set implements tasks.Setter.
func (c *Catchup) Set(v template.Value) error {
	text, err := template.Str(v)
	*c = Catchup(strings.NewReplacer("true", string(schedule.All), "false", string(schedule.None)).Replace(strings.ToLower(text)))
	return err
}

// Backoff is how a retry's delay grows with each attempt. It is written as a factor, or
// as true for Airflow's way: it doubles, and up to as much again is added by chance.
type Backoff struct {
	Factor float64 `json:"factor"`
	Jitter bool    `json:"jitter,omitempty"`
}

// Set implements tasks.Setter.
func (b *Backoff) Set(v template.Value) error {
	if on, ok := v.(bool); ok {
		if on {
			*b = Backoff{Factor: 2, Jitter: true}
		}
		return nil
	}
	text, _ := template.Str(v)
	factor, err := strconv.ParseFloat(text, 64)
	if err != nil || !(factor >= 1 && factor <= 100) {
		return fmt.Errorf("expected true, or a factor from 1 to 100, not %q", text)
	}
	b.Factor = factor
	return nil
}
