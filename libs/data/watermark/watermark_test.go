package watermark_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/watermark"
)

func TestTheOverlapKeepsTheMarksSpelling(t *testing.T) {
	for _, c := range []struct{ mark, overlap, want string }{
		{"2026-11-01 01:50:00", "", "2026-11-01 00:20:00"},
		{"2026-03-04 10:20:30.3386171", "0", "2026-03-04 10:20:30"},
		{"2026-03-04 10:20:30.999-08:00", "", "2026-03-04 09:50:30-08:00"},
		{"2026-03-04T00:05:00Z", "10m", "2026-03-03T23:54:59Z"},
		{"2026-03-04T10:20+0530", "1h", "2026-03-04T09:20:00+0530"},
		{"2026-03-01", "", "2026-02-28"},
		{"2026-03-04", "3", "2026-03-01"},
		{"2026-03-04", "10m", "2026-03-03"},
		{"0001-01-01 00:00:00", "", "0001-01-01 00:00:00"},
		{"42", "", "-9958"},
		{"9007199254740993", "1", "9007199254740992"},
		{"12.75", "0", "12"},
		{"1772619630000", "", "1772617830000"},
		{"1772619630", "10m", "1772619030"},
		{"42", "10m", "expected a number such as 1000"},
		{"42", "-1", "expected a number such as 1000"},
		{"2026-03-04 10:20:30", "soon", "overlap: the watermark is a time"},
		{"04/03/2026", "", "neither a number nor a time"},
		{"2026-02-30", "", "neither a number nor a time"},
	} {
		mark, err := watermark.Parse(c.mark)
		if err == nil {
			mark, err = mark.Before(c.overlap)
		}
		if got := mark.String(); got != c.want && (err == nil || !strings.Contains(fmt.Sprint(err), c.want)) {
			t.Errorf("%s less %q is %s, %v; want %s", c.mark, c.overlap, got, err, c.want)
		}
	}
}

func TestTimesCompareAcrossZones(t *testing.T) {
	west, _ := watermark.Parse("2026-03-04 03:00:00-08:00")
	east, _ := watermark.Parse("2026-03-04T16:29:59.5+05:30")
	if west.Compare(east) <= 0 {
		t.Errorf("%s is not after %s", west, east)
	}
}

func FuzzAnOverlapNeverMovesForward(f *testing.F) {
	f.Add("2026-03-04T10:20:30.5Z", "")
	f.Add("-12.5", "3")
	f.Add("0000-01-01", "1d")
	f.Fuzz(func(t *testing.T, text, overlap string) {
		mark, err := watermark.Parse(text)
		if err != nil || strings.HasPrefix(text, "0000") {
			return
		}
		if from, err := mark.Before(overlap); err == nil && from.Compare(mark) > 0 {
			t.Errorf("%s less %q is %s", text, overlap, from)
		}
	})
}
