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
	f.Add("sep=;\ntitle\n\na;;a\n(1.234,5);4 Mar 2026;1e5\n")
	f.Fuzz(func(t *testing.T, content string) {
		_, err := describe(content, testOptions{}, 2)
		if _, ok := errors.AsType[*rows.Error](err); err != nil && !ok {
			t.Fatalf("got %v, want an *Error", err)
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
