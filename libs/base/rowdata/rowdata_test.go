package rowdata_test

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

func TestValuesAreShownAndOmitted(t *testing.T) {
	tests := []struct{ text, shown, omitted string }{
		{rowdata.Excerpt([]byte("say \"a\"\tb\xff")), `«say "a"\tb\xff»`, "«…»"},
		{rowdata.Excerpt([]byte(strings.Repeat("é", 61))), "«" + strings.Repeat("é", 60) + "…»", "«…»"},
		{rowdata.MarkQuoted("entry 'O'Hara' is taken", "'"), "entry «O'Hara» is taken", "entry «…» is taken"},
		{rowdata.MarkQuoted("near 'cut sho", "'"), "near «cut sho»", "near «…»"},
		{"a «cut\nnext line", "a «cut\nnext line", "a «…»\nnext line"},
	}
	for _, test := range tests {
		if test.text != test.shown || rowdata.Omit(test.text) != test.omitted {
			t.Errorf("got %s and %s, want %s and %s", test.text, rowdata.Omit(test.text), test.shown, test.omitted)
		}
	}
}

func FuzzNoValueEscapesItsMark(f *testing.F) {
	for _, seed := range []string{"", "plain", "a» b «c", "two\nlines\r\n", "\xc2", "\xbb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		got := rowdata.Omit("a " + rowdata.Mark(value) + " b " + rowdata.Excerpt([]byte(value)) + " c")
		if got != "a «…» b «…» c" {
			t.Errorf("%q leaves %q", value, got)
		}
	})
}
