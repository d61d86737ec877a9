package csvfile

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func written(t testing.TB, delimiter, decimal string, columns []rows.Column, values ...[][]byte) string {
	t.Helper()
	var out strings.Builder
	w, err := NewWriter(WriteOptions{Delimiter: delimiter, Decimal: decimal})
	if err == nil {
		err = w.Write(&out, rows.FromSlice(columns, values))
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wantRoundTrip also checks, with another parser, that no cell starts as a formula does.
func wantRoundTrip(t *testing.T, names []string, values [][][]byte) {
	t.Helper()
	options := testOptions{Delimiter: ",", HeaderLine: 1, UnitRows: new(0), FooterRows: new(0), Hints: rows.Hints{Declared: map[string]rows.Type{}}}
	var columns []rows.Column
	for _, name := range names {
		columns = append(columns, rows.Column{Name: name})
		options.Declared[name] = rows.Text
	}
	content := written(t, "", "", columns, values...)
	var got [][][]byte
	err := read(opener(content), options, guessRows, func(r *format.Union) error {
		for got = nil; r.Next(); {
			row := slices.Clone(r.Values())
			for i := range row {
				row[i] = bytes.Clone(row[i])
			}
			got = append(got, row)
		}
		return r.Err()
	})
	if diff := cmp.Diff(values, got); err != nil || diff != "" {
		t.Fatalf("%q: %v (-want +got):\n%s", content, err, diff)
	}
	records, err := csv.NewReader(strings.NewReader(content)).ReadAll()
	if err != nil || len(records) != len(values)+1 {
		t.Fatalf("%q has %d records: %v", content, len(records), err)
	}
	for _, cell := range slices.Concat(records...) {
		if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r＝") == 0 {
			t.Fatalf("a spreadsheet would run %q", cell)
		}
	}
}

func TestWrittenTextComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 2))
	pieces := []string{"=", "+", "-", "@", "＝", "'", "'", `"`, " ", "\u00a0", "\t", "\r", "\n", ",", ";", "a", "1"}
	for range 500 {
		names := []string{"=sum", "a,b", "plain"}[:1+random.IntN(3)]
		values := make([][][]byte, 1+random.IntN(5))
		for i := range values {
			values[i] = make([][]byte, len(names))
			for j := range names {
				if n := random.IntN(5); n > 0 {
					values[i][j] = []byte{}
					for range n - 1 {
						values[i][j] = append(values[i][j], pieces[random.IntN(len(pieces))]...)
					}
				}
			}
		}
		wantRoundTrip(t, names, values)
	}
}

func FuzzWrittenTextComesBack(f *testing.F) {
	f.Add("=1+1", "'")
	f.Add("", " '@x")
	f.Fuzz(func(t *testing.T, a, b string) {
		asText := func(s string) []byte { return []byte(strings.ReplaceAll(strings.ToValidUTF8(s, "?"), "\x00", "?")) }
		wantRoundTrip(t, []string{"a", "b"}, [][][]byte{{asText(a), asText(b)}, {nil, asText(a)}})
	})
}

func TestNumbersAreWrittenAsNumbers(t *testing.T) {
	columns := []rows.Column{{Name: "note"}, {Name: "amount", Type: rows.Decimal}}
	values := [][][]byte{{[]byte("-1.5"), []byte("-1.5")}, {nil, nil}}
	for settings, want := range map[[2]string]string{
		{"", ""}:    "note,amount\n\"'-1.5\",\"-1.5\"\n,\"\"\n",
		{"", ","}:   "note;amount\n\"'-1.5\";\"-1,5\"\n;\"\"\n",
		{",", ","}:  "note,amount\n\"'-1.5\",\"-1,5\"\n,\"\"\n",
		{"tab", ""}: "note\tamount\n\"'-1.5\"\t\"-1.5\"\n\t\"\"\n",
	} {
		got := written(t, settings[0], settings[1], columns, values...)
		if got != want {
			t.Errorf("%q: got %q, want %q", settings, got, want)
		}
		wantTable(t, got, testOptions{}, "note:text|amount:decimal\n-1.5|-1.5\n∅|∅")
	}
}

func TestOtherWritersKeepTheirApostrophes(t *testing.T) {
	wantTable(t, "a,b\n'=1,\"'x\"\n", testOptions{}, "a:text|b:text\n'=1|'x")
	wantTable(t, "a,b\nx,\"'-5, cold\"\n", testOptions{}, "a:text|b:text\nx|'-5, cold")
	wantTable(t, "\"a\",\"b\"\n\"'=1\",\"'-x\"\n", testOptions{}, "a:text|b:text\n'=1|'-x")
}
