package excelfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/excelfile/excelspec"
	"github.com/sluice-workflows/sluice/libs/data/format/grid/gridspec"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

func TestANumberMeansWhatItsFormatSays(t *testing.T) {
	for _, c := range []struct{ format, stored, want string }{
		{"General", "1.0", "integer 1"},
		{"General", "1.250", "decimal 1.25"},
		{"General", "-0", "integer 0"},
		{"General", "1.5E-3", "decimal 0.0015"},
		{"General", "1E+20", "decimal 100000000000000000000"},
		{"General", "9007199254740993", "integer 9007199254740993"},
		{"General", "274.65999999999997", "decimal 274.66"},
		{"General", "12345678901234.561", "decimal 12345678901234.56"},
		{"0.0%", "0.125", "decimal 0.125"},
		{`#,##0.00\ [$CHF-807];[Red]\-0 "days"`, "12.5", "decimal 12.5"},
		{"0.00E+00", "12", "integer 12"},
		{"00000", "501", "text 00501"},
		{`000\-00\-0000`, "12345678", "text 012-34-5678"},
		{"00", "123", "text 123"},
		{"dd/mm/yyyy;@", "46085", "date 2026-03-04"},
		{"[$-409]mmm", "46085", "date 2026-03-04"},
		{"dd/mm/yyyy", "46085.5", "timestamp 2026-03-04 12:00:00"},
		{"dd/mm/yyyy", "59", "date 1900-02-28"},
		{"dd/mm/yyyy", "61", "date 1900-03-01"},
		{"dd/mm/yyyy", "-1", "date 1899-12-29"},
		{"d/m/yy h:mm", "46085", "timestamp 2026-03-04 00:00:00"},
		{"d/m/yy h:mm", "46085.479166666664", "timestamp 2026-03-04 11:30:00"},
		{"d/m/yy h:mm", "46085.9999999999", "timestamp 2026-03-05 00:00:00"},
		{"d/m/yy h:mm:ss.000", "46085.4309085648", "timestamp 2026-03-04 10:20:30.5"},
		{"h:mm AM/PM", "0.75", "time 18:00:00"},
		{"h:mm", "46085.75", "timestamp 2026-03-04 18:00:00"},
		{"[h]:mm", "1.5", "interval 36:00:00"},
		{"[mm]:ss", "-0.25", "interval -06:00:00"},
	} {
		b := oneSheet(sheetOf(`v` + "\n" + `<c s="1"><v>` + c.stored + `</v></c>`))
		b.formats = []string{c.format}
		wantTable(t, b.bytes(), excelspec.Load{}, "v:"+strings.Replace(c.want, " ", "\n", 1))
	}
	mac := oneSheet(sheetOf("v\n" + `<c s="1"><v>44623</v></c>`))
	mac.formats = []string{"d-mmm-yy"}
	mac.settings = `<workbookPr date1904="1"/>`
	wantTable(t, mac.bytes(), excelspec.Load{}, "v:date\n2026-03-04")
}

func TestCellsAsProgramsWriteThem(t *testing.T) {
	for cell, want := range map[string]string{
		`<c t="s"><v>1</v></c>`:                                           "text\nrich text",
		`<c t="s"><v>2</v></c>`:                                           "text\n東京",
		`<c t="s"><v>0</v></c>`:                                           "text\n∅",
		`<c t="str"><f>A1</f><v></v></c>`:                                 "text\n∅",
		`<x:c t='str' cm="a>b"><x:v>a&amp;&#x42;&#67;</x:v></x:c>`:        "text\na&BC",
		`<c t="str"><v>a_x000D_b_x005F_x000D__xD83D__xDE00_</v></c>`:      "text\na\rb_x000D_😀",
		`<c t="inlineStr"><is><t>a<!-- > --><![CDATA[<&>]]></t></is></c>`: "text\na<&>",
		`<c t="inlineStr"><is><t>007</t></is></c>`:                        "text\n007",
		`<c t="inlineStr"><is><t>1.234,50</t></is></c>`:                   "decimal\n1234.50",
		`<c t="b"><v>1</v></c>`:                                           "boolean\ntrue",
		`<c  r = "B2" ><f t="shared" si="0"/> <v> 7 </v> </c >`:           "integer\n7",
		`<c t="d"><v>2026-03-04T10:20:29.9999999</v></c>`:                 "timestamp\n2026-03-04 10:20:30",
	} {
		b := oneSheet(sheetOf("k|v\nx|" + cell))
		b.strings = `<si><t/></si><si><r><rPr><b/></rPr><t xml:space="preserve">rich </t></r><r><t>text</t></r></si>` +
			`<si><t>東京</t><rPh><t>トウキョウ</t></rPh><phoneticPr/></si>`
		wantTable(t, b.bytes(), excelspec.Load{}, "k:text|v:"+strings.Replace(want, "\n", "\nx|", 1))
	}
}

func TestTheTableIsFoundOnItsSheet(t *testing.T) {
	const want = "k:text|v:integer\na|1\nb|5"
	for lines, fields := range map[string]gridspec.Fields{
		"\n\n||k|v\n||a|1\n\n||b|5\n\n":                   {},
		"Sales\n\n|k|v\n|a|1\n|b|5":                       {},
		"k|v\n|kg\na|1\nb|5\nTotal|6\n\nBy us":            {UnitRows: new(1), FooterRows: new(2)},
		"x|y|z\n1|2|3\n4|5|6\n\nk|v\na|1\nb|5":            {HeaderLine: 5},
		`<c t="e"><v>#REF!</v></c>` + "\n\nk|v\na|1\nb|5": {},
	} {
		wantTable(t, oneSheet(sheetOf(lines)).bytes(), excelspec.Load{Fields: fields}, want)
	}
	wantTable(t, oneSheet(sheetOf("Flights\nIn thousands\nk|2025|2026\na|1|2")).bytes(), excelspec.Load{}, "k:text|2025:integer|2026:integer\na|1|2")
	wantTable(t, oneSheet(sheetOf("Readings\n1|a\n2|b")).bytes(), excelspec.Load{Fields: gridspec.Fields{NoHeader: true, SkipLines: new(1)}},
		"column_1:integer|column_2:text\n1|a\n2|b")
}

func TestALateValueOutsideTheTableIsNotLost(t *testing.T) {
	for _, count := range []int{250, 400} {
		content := oneSheet(sheetOf("|k|v\n" + strings.Repeat("|a|1\n", count) + "left|b|2||right")).bytes()
		wantTable(t, content, excelspec.Load{}, "column_1:text|k:text|v:integer|column_5:text\n"+strings.Repeat("∅|a|1|∅\n", count)+"left|b|2|right")
	}
}

func TestTheSheetIsPicked(t *testing.T) {
	b := book{sheets: [][2]string{
		{`name="Old" state="hidden"`, sheetOf("old\n1")}, {`name="Empty"`, `<row r="1"><c r="A1" s="1"/></row>`}, {`name="Sales "`, sheetOf("sales\n2")},
	}}
	wantTable(t, b.bytes(), excelspec.Load{}, "sales:integer\n2")
	wantTable(t, b.bytes(), excelspec.Load{Sheet: "old"}, "old:integer\n1")
	_, err := describe(b.bytes(), excelspec.Load{Sheet: "Slaes"}, format.Options{})
	wantError(t, err, "`sheet`", `["Old" "Empty" "Sales"]`)

	b.sheets = append(b.sheets, [2]string{`name="Costs"`, sheetOf("costs\n3\n4")})
	_, err = describe(b.bytes(), excelspec.Load{}, format.Options{})
	if refusal, ok := errors.AsType[*rows.Error](err); !ok || !cmp.Equal(refusal.Fix, []rows.Setting{{Name: "sheet", Value: "Costs"}}) {
		t.Errorf("got %#v", err)
	}
	wantError(t, err, `["Sales" "Costs"]`)
}

func TestFaultsNameTheirCause(t *testing.T) {
	const table = "day|k|v\nMo|a|1.25\nTu|b|2.5\n"
	dated := oneSheet(sheetOf(table + `We|c|<c s="1"><v>60</v></c>`))
	dated.formats = []string{"d/m/y"}
	uncalculated := oneSheet(sheetOf(table + "We|c|<c><f>C2*2</f><v>0</v></c>"))
	uncalculated.settings = `<calcPr fullCalcOnLoad="1"/>`
	whole := oneSheet(sheetOf(table)).bytes()
	for want, content := range map[string][]byte{
		`line 4, column "v": «#N/A» in cell C4 is an error`: oneSheet(sheetOf(table + `We|c|<c t="e"><v>#N/A</v></c>`)).bytes(),
		"the formula in cell C4 has no saved result":        oneSheet(sheetOf(table + "We|c|<c><f>C2*2</f><v/></c>")).bytes(),
		"no saved result":                        uncalculated.bytes(),
		"«60» in cell C4 is formatted as a date": dated.bytes(),
		"holds a NUL":                            oneSheet(sheetOf(table + "We|c_x0000_|1")).bytes(),
		"`footer_rows: 1`":                       oneSheet(sheetOf(table + "|Summe|<c><f>SUM(C2:C3)</f><v>3.75</v></c>")).bytes(),
		"`no_header: true`":                      oneSheet(sheetOf("1||a\n2|5|b")).bytes(),
		"`header_line":                           oneSheet(sheetOf(table + "\nx|y|z\na|b|1")).bytes(),
		"text that it lacks":                     oneSheet(sheetOf(table + `<c t="s"><v>9</v></c>`)).bytes(),
		"beyond the column XFD":                  oneSheet(sheetOf(table + `<c r="ZZZZ4"><v>9</v></c>`)).bytes(),
		"breaks off":                             oneSheet("<row><c><is><t>a").bytes(),
		"no visible sheet has data":              oneSheet("").bytes(),
		"cut short":                              whole[:len(whole)/2],
		"checksum":                               bytes.Replace(whole, []byte("1.25"), []byte("1.26"), 1),
		"unpacks to over":                        claimingTooMuch(),
		"the file is empty":                      nil,
		"`csv.load`":                             []byte("a,b\n1,2\n"),
		"web page":                               []byte("\n<html><table>"),
		"XML spreadsheet":                        []byte(`<?xml version="1.0"?><Workbook>`),
		"an .xls workbook":                       []byte("\xd0\xcf\x11\xe0W\x00o\x00r\x00k\x00"),
		"encrypted with a password":              []byte("\xd0\xcf\x11\xe0E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00"),
		"(.xlsb)":                                zipOf(map[string]string{"[Content_Types].xml": "", "xl/workbook.bin": ""}),
		"(.ods)":                                 zipOf(map[string]string{"mimetype": "", "content.xml": ""}),
	} {
		_, err := describe(content, excelspec.Load{}, format.Options{})
		wantError(t, err, want)
	}
	spec := excelspec.Load{}
	spec.Nulls = []string{"#N/A"}
	wantTable(t, oneSheet(sheetOf("k|v\na|1\nb|"+`<c t="e"><v>#N/A</v></c>`)).bytes(), spec, "k:text|v:integer\na|1\nb|∅")
}

func claimingTooMuch() []byte {
	var content bytes.Buffer
	packed := zip.NewWriter(&content)
	_, _ = packed.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", Method: zip.Deflate, UncompressedSize64: 2_000_000_000})
	_ = packed.Close()
	return content.Bytes()
}

func TestRejectedRowsAreLeftOut(t *testing.T) {
	content := oneSheet(sheetOf("k|n\na|1\nb|" + `<c t="e"><v>#DIV/0!</v></c>` + "\nc, d|2.5\ne|4|stray\nf|9")).bytes()
	var got []string
	options := format.Options{Hints: rows.Hints{Declared: map[string]rows.Type{"n": rows.Integer}}}
	options.Reject = func(fault *rows.Error, text string) error {
		got = append(got, fmt.Sprintf("%s %q %s", fault.Position, fault.Column, text))
		return nil
	}
	table, err := describe(content, excelspec.Load{}, options)
	want := []string{`line 3 "n" b,#DIV/0!`, `line 4 "n" "c, d",2.5`, `line 5 "" e,4,stray`}
	if diff := cmp.Diff(want, got); err != nil || diff != "" || table != "k:text|n:integer\na|1\nf|9" {
		t.Errorf("got %q, %v (-want +got):\n%s", table, err, diff)
	}
}

// The sheet spans many buffers, and is large enough to be inflated ahead.
func TestALargeSheetIsReadWholeOrLeftEarly(t *testing.T) {
	var lines, table, shared strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&lines, "\n%d|<c t=\"s\"><v>%[1]d</v></c>", i)
		fmt.Fprintf(&shared, "<si><t>name &amp; %d</t></si>", i)
		fmt.Fprintf(&table, "\n%d|name & %[1]d", i)
	}
	b := oneSheet(sheetOf("id|name" + lines.String()))
	b.strings = shared.String()
	content := b.bytes()
	wantTable(t, content, excelspec.Load{}, "id:integer|name:text"+table.String())
	if err := read(content, excelspec.Load{}, format.Options{}, func(union *format.Union) error {
		union.Next()
		return union.Err()
	}); err != nil {
		t.Error(err)
	}
	_, err := describe(bytes.Replace(content, []byte("name &amp; 29999"), []byte("name &amp; 29990"), 1), excelspec.Load{}, format.Options{})
	wantError(t, err, "checksum")
}

func TestStringsComeBackFromDisk(t *testing.T) {
	var store stringStore
	defer store.Close()
	text := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", i%997*(i%7))) }
	random := rand.New(rand.NewPCG(1, 2))
	for i := 0; store.texts.size < 2*keptPages*pageBytes; i++ {
		if err := store.add([]byte(text(i))); err != nil {
			t.Fatal(err)
		}
		for _, index := range []int{i, random.IntN(i + 1)} {
			if got, err := store.appendString(nil, index); err != nil || string(got) != text(index) {
				t.Fatalf("string %d of %d is %.20q, %v", index, i, got, err)
			}
		}
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(sheetOf("k|v\na|1.5\n"+`<c r="C3" s="1"><v>46085.5</v></c>|<c t="s"><v>0</v></c>`), "<si><r><t>a_x000D_&amp;</t></r></si>", "d/m/y")
	f.Add(`<row r="2"><c t="d" s="1"><f/><v><![CDATA[10:20:30]]></v></c></row><!-- -->`, "<si/>", "000-00")
	f.Fuzz(func(t *testing.T, sheet, sharedStrings, code string) {
		b := oneSheet(sheet)
		b.strings = sharedStrings
		b.formats = []string{code}
		err := read(b.bytes(), excelspec.Load{}, format.Options{}, func(union *format.Union) error {
			claimed := union.Columns()
			targets := make([]rows.Target, len(claimed))
			for i := range claimed {
				claimed[i].Verified = false
				targets[i].Column = claimed[i]
			}
			checked := rows.Convert(rows.WithColumns(union, claimed), targets)
			for checked.Next() {
				continue
			}
			if union.Err() == nil && checked.Err() != nil {
				t.Fatalf("a value is not of its column's type: %v", checked.Err())
			}
			return union.Err()
		})
		if err != nil && !errors.As(err, new(*rows.Error)) && !errors.As(err, new(*archive.Error)) {
			t.Fatalf("got %v, which is no fault of the file", err)
		}
	})
}
