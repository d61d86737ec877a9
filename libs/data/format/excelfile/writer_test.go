package excelfile

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/excelfile/excelspec"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func column(t rows.Type, values ...string) rows.Reader {
	all := make([][][]byte, len(values))
	for i, value := range values {
		all[i] = [][]byte{[]byte(value)}
	}
	return rows.FromSlice([]rows.Column{{Name: "v", Type: t}}, all)
}

// A writtenSheet is what another XML parser finds in the first sheet.
type writtenSheet struct {
	Pane struct {
		State string `xml:"state,attr"`
	} `xml:"sheetViews>sheetView>pane"`
	Column struct {
		Width int `xml:"width,attr"`
	} `xml:"cols>col"`
	Cells []struct {
		Style  style  `xml:"s,attr"`
		Number string `xml:"v"`
		Text   string `xml:"is>t"`
	} `xml:"sheetData>row>c"`
}

func write(t *testing.T, source rows.Reader) (content []byte, sheet writtenSheet, notes []string) {
	t.Helper()
	var out bytes.Buffer
	w := &writer{sheetName: "S"}
	if err := w.Write(&out, source); err != nil {
		t.Fatal(err)
	}
	packed, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	text, err := fs.ReadFile(packed, "xl/"+sheetPart(0))
	if err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(text, &sheet); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), sheet, w.Notes()
}

func TestValuesAreNumbersWhereExcelKeepsThem(t *testing.T) {
	for _, c := range []struct {
		kind                  rows.Type
		value, number, format string
	}{
		{rows.Integer, "123456789012345", "123456789012345", "0"},
		{rows.Integer, "1234567890123456", "", "@"},
		{rows.Decimal, "-0.50", "-0.50", "0.00"},
		{rows.Decimal, "3.5000000000000000", "3.5000000000000000", "0.0"},
		{rows.Decimal, "3.3333333333333333", "", "@"},
		{rows.Float, "0.30000000000000004", "0.30000000000000004", "General"},
		{rows.Float, "NaN", "", "@"},
		{rows.Date, "2026-03-04", "46085", `yyyy\-mm\-dd`},
		{rows.Date, "1899-12-31", "", "@"},
		{rows.Date, "infinity", "", "@"},
		{rows.TimestampTZ, "2026-03-04 13:00:00+01:00", "46085.5", `yyyy\-mm\-dd\ hh:mm:ss" UTC"`},
		{rows.Time, "18:00:00", "0.75", "hh:mm:ss"},
		{rows.Text, "=1+1", "", "@"},
		{rows.Text, "46085", "", "@"},
	} {
		_, sheet, notes := write(t, column(c.kind, c.value))
		cell, isText := sheet.Cells[1], c.number == ""
		isNoted := len(notes) == 1 && strings.Contains(notes[0], c.value)
		if cell.Number != c.number || isText != (cell.Text == c.value) || formatCodes()[cell.Style] != c.format || isNoted != (isText && c.kind != rows.Text) {
			t.Errorf("the %s %s is written as %+v, with the notes %q", c.kind, c.value, cell, notes)
		}
	}
}

func TestTheHeaderStaysInViewAndColumnsFitTheirLastRow(t *testing.T) {
	_, sheet, _ := write(t, column(rows.Text, append(make([]string, 2000), "東京 and twenty more letters")...))
	if sheet.Pane.State != "frozen" || sheet.Cells[0].Style != headerStyle || sheet.Column.Width < 28 || sheet.Column.Width > 33 {
		t.Errorf("got %+v, %+v and %+v", sheet.Pane, sheet.Cells[0], sheet.Column)
	}
}

func TestTimesComeBackToTheMicrosecond(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]string, 3000)
	for i := range values {
		unit := []time.Duration{time.Microsecond, time.Millisecond, time.Second}[i%3]
		instant := time.UnixMicro(random.Int64N(6e15) - 2.5e15).UTC().Truncate(unit)
		values[i] = string(rows.AppendTime(nil, instant, rows.Timestamp))
	}
	content, _, _ := write(t, column(rows.Timestamp, values...))
	wantTable(t, content, excelspec.Load{}, "v:timestamp\n"+strings.Join(values, "\n"))
}

func TestWhatExcelCannotHoldIsRefused(t *testing.T) {
	w := &writer{sheetName: "S"}
	wantError(t, w.Write(io.Discard, column(rows.Text, "a", strings.Repeat("😀", maxCellLength/2+1))), `row 2, column "v"`, "32767 characters")
	wantError(t, w.Write(io.Discard, rows.FromSlice(make([]rows.Column, maxColumns+1), nil)), "16385 columns")
	wantError(t, w.Write(io.Discard, rows.FromSlice(make([]rows.Column, 1), make([][][]byte, maxRows))), "1048575 rows")
	for name, want := range map[string]string{
		"Q1/Q2": "does not allow", "'a": "apostrophe", "history": "keeps for itself", "FIRST": "used twice", " ": "1 to 31", strings.Repeat("n", 32): "1 to 31",
	} {
		_, err := Format.WriterFor(&excelspec.Export{Sheets: tasks.Parts{{Name: "First"}, {Name: name}}}, "a.xlsx")
		wantError(t, err, name, want)
	}
	_, err := Format.WriterFor(&excelspec.Export{}, "a.xls")
	wantError(t, err, ".xlsx")
}

func FuzzTextComesBack(f *testing.F) {
	f.Add("a_x000D_\r\n<&>\x01_x0041\x02\uffff")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		encoded := appendEncoded(nil, []byte(text))
		if err := xml.Unmarshal([]byte("<t>"+string(encoded)+"</t>"), new(string)); err != nil {
			t.Fatalf("%q is written as %q: %v", text, encoded, err)
		}
		if decoded := appendDecoded(nil, encoded); string(decoded) != text {
			t.Fatalf("%q is written as %q, and read as %q", text, encoded, decoded)
		}
	})
}
