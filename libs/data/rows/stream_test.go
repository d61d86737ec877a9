package rows_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/testing/rowstest"
)

func sample() rows.Reader {
	columns := []rows.Column{{Name: "ID", Type: rows.Integer, Verified: true}, {Name: "note"}}
	return rows.FromSlice(columns, [][][]byte{{[]byte("1"), []byte("")}, {nil, []byte("n/a")}, {[]byte("3"), nil}})
}

func TestEveryStepOfAStreamKeepsTheContract(t *testing.T) {
	const whole = `[ID note] [["1" ""] ["∅" "n/a"] ["3" "∅"]]`
	peeked, _ := rows.Peek(sample())
	renamed, renameErr := rows.Rename(sample(), map[string]string{"id": "key"})
	spooled, spoolErr := rows.Spool(sample())
	if err := errors.Join(renameErr, spoolErr); err != nil {
		t.Fatal(err)
	}
	defer spooled.Close()
	for name, c := range map[string]struct {
		reader rows.Reader
		want   string
	}{
		"a slice":   {sample(), whole},
		"a peek":    {peeked, whole},
		"a spool":   {spooled, whole},
		"a digest":  {new(rows.Digest).Watch(sample()), whole},
		"a rename":  {renamed, strings.Replace(whole, "ID", "key", 1)},
		"nulls":     {rows.WithNulls(sample(), []string{"n/a"}), strings.Replace(whole, "n/a", "∅", 1)},
		"selecting": {rows.Select(sample(), []int{1}), `[note] [[""] ["n/a"] ["∅"]]`},
	} {
		if got := fmt.Sprintf("%s %q", rows.Names(c.reader.Columns()), rowstest.Read(t, c.reader)); got != c.want {
			t.Errorf("%s gives %s, want %s", name, got, c.want)
		}
	}
}

func TestARenameMustNameAColumnAndAFreeName(t *testing.T) {
	for want, renames := range map[string]map[string]string{"names \"nope\"": {"nope": "x"}, "empty or taken": {"ID": "note"}} {
		if _, err := rows.Rename(sample(), renames); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v", renames, err)
		}
	}
}

func TestADigestIgnoresOrderAndTellsNullFromEmpty(t *testing.T) {
	sum := func(values ...[]byte) string {
		var d rows.Digest
		for _, value := range values {
			d.Add(value)
		}
		return d.String()
	}
	if sum([]byte("a"), nil) != sum(nil, []byte("a")) || sum(nil) == sum([]byte{}) {
		t.Errorf("got %s and %s; %s and %s", sum([]byte("a"), nil), sum(nil, []byte("a")), sum(nil), sum([]byte{}))
	}
}
