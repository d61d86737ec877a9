package apiload

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/watermark"
)

// A markFinder finds the highest watermark that is not later than the first request. So a record that is dated
// in the future hides no other, and nor does one that changed during a long listing.
type markFinder struct {
	overlap string
	began   time.Time
	// timed is the highest that tells a time, and plain the highest other number. Each may be nil.
	timed, plain *watermark.Mark
}

func newMarkFinder(spec *tasks.HTTPLoad, last string) (*markFinder, error) {
	f := &markFinder{overlap: spec.Overlap, began: time.Now()}
	if last == "" {
		return f, nil
	}
	mark, err := watermark.Parse(last)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("the watermark: %w", err))
	}
	f.raise(mark)
	return f, nil
}

func (f *markFinder) see(mark watermark.Mark) {
	if at, isTime := mark.Time(); !isTime || !at.After(f.began) {
		f.raise(mark)
	}
}

func (f *markFinder) raise(mark watermark.Mark) {
	highest := &f.plain
	if _, isTime := mark.Time(); isTime {
		highest = &f.timed
	}
	if *highest == nil || mark.Compare(**highest) > 0 {
		*highest = &mark
	}
}

// current prefers a time: among Unix times, a number that is none lies in another century.
func (f *markFinder) current() *watermark.Mark {
	if f.timed != nil {
		return f.timed
	}
	return f.plain
}

// highest is empty if there is no watermark.
func (f *markFinder) highest() string {
	if f.current() == nil {
		return ""
	}
	return f.current().String()
}

// startOfOverlap is what templates see as watermark.
func (f *markFinder) startOfOverlap() (template.Value, error) {
	if f.current() == nil {
		return nil, nil
	}
	from, err := f.current().Before(f.overlap)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	if strings.HasPrefix(from.String(), "-") && !strings.HasPrefix(f.highest(), "-") {
		return int64(0), nil // since an API may refuse a negative id
	}
	if number, err := strconv.ParseInt(from.String(), 10, 64); err == nil {
		return number, nil
	}
	return from.String(), nil
}
