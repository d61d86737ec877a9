package rows_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func TestShortenedNamesFitAndStayApart(t *testing.T) {
	fits := func(name string) bool { return len(name) <= 63 }
	long := strings.Repeat("表", 30)
	names := []string{"id", strings.Repeat("n", 63), long + "a", long + "b", long + "A"}
	short := rows.ShortenNames(names, fits)
	for i, name := range short {
		if !fits(name) || !utf8.ValidString(name) || slices.Index(short, name) != i || fits(names[i]) != (name == names[i]) {
			t.Errorf("%q becomes %q", names[i], name)
		}
	}
	if alone := rows.ShortenNames(names[3:4], fits); alone[0] != short[3] {
		t.Errorf("alone it is %q, and among others %q", alone[0], short[3])
	}
	if got := rows.MatchNames([]string{names[3], short[2], long + "c"}, []string{names[2], short[3]}); !slices.Equal(got, []int{1, 0, -1}) {
		t.Errorf("they match as %v", got)
	}
}
