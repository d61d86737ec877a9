package csvfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func TestRejectedRowsAreLeftOut(t *testing.T) {
	const content = "id,amount,day\n1,1.50,2026-01-01\n2,3\nx,lots,soon\n4,2.25,2026-01-04,extra\n" +
		"5,\"a\"b\"c\",2026-01-05\n6,\"7,5\",2026-01-06\n\n7,4.75,2026-01-07\n"
	want := []string{
		"1|1.50|2026-01-01 on line 2: 1,1.50,2026-01-01",
		`rejected line 3, "": 2,3`,
		`rejected line 4, "amount": x,lots,soon`,
		`rejected line 5, "": 4,2.25,2026-01-04,extra`,
		`rejected line 6, "": 5,"a"b"c",2026-01-05`,
		`rejected line 7, "amount": 6,"7,5",2026-01-06`,
		"7|4.75|2026-01-07 on line 9: 7,4.75,2026-01-07",
	}
	for _, sample := range []int{1, guessRows} {
		var got []string
		options := testOptions{Hints: rows.Hints{Declared: map[string]rows.Type{"amount": rows.Decimal}}}
		options.Reject = func(fault *rows.Error, text string) error {
			got = append(got, fmt.Sprintf("rejected %s, %q: %s", fault.Position, fault.Column, text))
			return nil
		}
		err := read(opener(content), options, sample, func(union *format.Union) error {
			got = nil
			if columns := union.Columns(); columns[0].Type != rows.Integer || columns[2].Type != rows.Date {
				t.Errorf("a rejected row has shaped the columns %v", columns)
			}
			source, err := union.Tables()[0].Open([]rows.Type{rows.Integer, rows.Decimal, rows.Date})
			if err != nil {
				return err
			}
			defer source.Close()
			for n := 1; source.Next(); n++ {
				position, err := source.PositionOf(n)
				if err != nil {
					return err
				}
				values := source.Values()
				got = append(got, fmt.Sprintf("%s|%s|%s on %s: %s", values[0], values[1], values[2], position, source.(format.Quoter).Text()))
			}
			return source.Err()
		})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("sample of %d: %v (-want +got):\n%s", sample, err, diff)
		}
	}
}

func TestFaultsOfTheWholeFileAreNotRejected(t *testing.T) {
	const start = "id,v\n1,1.25\n2,2.50\n"
	for end, cause := range map[string]string{
		"3,\"x\n4,1\n":             "never closed",
		"3,\"x\n4,\"y\"\n5,1\n":    "closing quote",
		"3,Zo\xeb\n4,1\n":          "`encoding`",
		"Total,3.75\n":             "`footer_rows: 1`",
		"Alles,3.75\nSource: us\n": "`footer_rows: 2`",
	} {
		options := testOptions{Reject: func(*rows.Error, string) error { return nil }}
		options.Declared = map[string]rows.Type{"id": rows.Integer}
		if _, err := describe(start+end, options, 1); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %s", end, err, cause)
		}
	}
}
