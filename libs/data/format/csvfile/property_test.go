package csvfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func TestAGuessEndsAsASurveyWould(t *testing.T) {
	families := [][]string{
		{"", "1", "250", "1.250", "1,250", "0.5", "0,5", "1.250.000", "1,250,000", "1 200 000", "007", "1e-3", "12.0", "1234567890123456789", "x"},
		{"", "2026-03-04", "03/04/2026", "13/04/2026", "04/13/2026", "03.04.2026", "01/01/2026", "2026-03-04 00:00", "2026-03-04 10:00Z", "3/4/26", "x"},
		{"", "true", "FALSE", "1", "y"},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		family := families[random.IntN(len(families))]
		delimiter := []string{";", "\t"}[random.IntN(2)]
		content := "k" + delimiter + "a" + delimiter + "b\n"
		for range 3 {
			content += strings.Join([]string{"row", family[random.IntN(len(family))], family[random.IntN(len(family))]}, delimiter) + "\n"
		}
		surveyed, surveyErr := describe(content, testOptions{}, wholeFile)
		guessed, guessErr := describe(content, testOptions{}, 1)
		if fmt.Sprint(surveyErr) != fmt.Sprint(guessErr) || surveyErr == nil && surveyed != guessed {
			t.Fatalf("%s\nsurvey: %s (%v)\nguess: %s (%v)", content, surveyed, surveyErr, guessed, guessErr)
		}
	}
}

// The file spans many buffers, so records and line ends fall across their edges.
func TestScannerReadsBackWhatEncodingCSVWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "é", `"`, ",", " ", "\r\n", "\t", `\`}
	var file bytes.Buffer
	writer := csv.NewWriter(&file)
	writer.UseCRLF = true
	want := make([][]string, 100_000)
	for i := range want {
		want[i] = make([]string, 3)
		for range random.IntN(8) {
			want[i][random.IntN(3)] += pieces[random.IntN(len(pieces))]
		}
	}
	if err := writer.WriteAll(want); err != nil {
		t.Fatal(err)
	}
	scanner, line := newScanner(decoded{rest: &file}, dialect{delimiter: ','}), 1
	for _, fields := range want {
		r, err := scanner.scan()
		same := slices.EqualFunc(r.Cells, fields, func(f infer.Value, text string) bool { return string(f.Text) == text })
		if err != nil || !same || r.Line != line {
			t.Fatalf("line %d: got %+v, %v; want %q", line, r, err, fields)
		}
		line += 1 + strings.Count(strings.Join(fields, ""), "\n")
	}
	if _, err := scanner.scan(); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v at the end", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a,b\n1,\"x\"\"y\"\r\n2.5,03/04/2026 1:02 pm\n")
	f.Add("id  name  n\n1   Ann   7\n2   B\\o   3\n\n    Sum  10\n")
	f.Add("k,v\na,1.5\nb,2\n,3.5\n\nx,y\n1,2\n")
	f.Add("sep=;\ntitle\n\na;;a\n(1.234,5);4 Mar 2026;1e5\n")
	f.Fuzz(func(t *testing.T, content string) {
		for _, options := range []testOptions{
			{}, {Escape: `\`, FooterRows: new(1)}, {NoHeader: true, Pad: true}, {Widths: []Width{{"a", 2}, {"b", 3}}},
			{Reject: func(*rows.Error, string) error { return nil }},
		} {
			_, err := describe(content, options, 2)
			if _, ok := errors.AsType[*rows.Error](err); err != nil && !ok {
				t.Fatalf("with %+v: got %v, want an *Error", options, err)
			}
		}
	})
}

// Wherever encoding/csv reads a file strictly, the scanner finds the same fields.
func FuzzScannerAgreesWithEncodingCSV(f *testing.F) {
	f.Add("a,\"b\"\"\n\",\n\n,\"\", c\n")
	f.Fuzz(func(t *testing.T, content string) {
		content = strings.ReplaceAll(content, "\r", "") // which encoding/csv drops or keeps by other rules
		reader := csv.NewReader(strings.NewReader(content))
		reader.FieldsPerRecord = -1
		want, strictErr := reader.ReadAll()

		var got [][]string
		scanner := newScanner(decoded{head: []byte(content[:len(content)/2]), rest: strings.NewReader(content[len(content)/2:])}, dialect{delimiter: ','})
		r, err := scanner.scan()
		for ; err == nil && r.Fault == nil; r, err = scanner.scan() {
			var fields []string
			for _, f := range r.Cells {
				fields = append(fields, string(f.Text))
			}
			if len(fields) > 1 || fields[0] != "" || r.Cells[0].Quoted {
				got = append(got, fields)
			}
		}
		withinLimits := strings.Count(content, ",") < MaxFields
		if strictErr == nil && withinLimits && (!errors.Is(err, io.EOF) || !slices.EqualFunc(got, want, slices.Equal)) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

// Whatever the rows are like, each of a file that loads is either given or rejected.
func TestNoRowBelowTheHeaderIsLost(t *testing.T) {
	cells := []string{"", "", "a", "b c", "1", "2", "3", "1.5", "2026", "2026-03-04", "Total", "k:", "#", " x", `"q"r"`, "NA"}
	random := rand.New(rand.NewPCG(7, 8))
	for range 5000 {
		content, filled := "k,v,w\nfirst,5,7\n", 1
		for range random.IntN(8) {
			fields := make([]string, []int{3, 3, 3, 1, 2, 4}[random.IntN(6)])
			for i := range fields {
				fields[i] = cells[random.IntN(len(cells))]
			}
			content += strings.Join(fields, ",") + "\n"
			if strings.Join(fields, "") != "" {
				filled++
			}
		}
		rejected := 0
		options := testOptions{HeaderLine: 1, Pad: random.IntN(2) == 0}
		options.Reject = func(*rows.Error, string) error {
			rejected++
			return nil
		}
		table, err := describe(content, options, wholeFile)
		if err == nil && strings.Count(table, "\n")+rejected != filled {
			t.Fatalf("%d rows are rejected of\n%s\nwhich gives\n%s", rejected, content, table)
		}
		for _, options := range []testOptions{{}, {NoHeader: true}} {
			_, err := describe(content[strings.Index(content, "7")+1:], options, 2)
			if err != nil && !errors.As(err, new(*rows.Error)) {
				t.Fatalf("got %v for\n%s", err, content)
			}
		}
	}
}
