package excelfile

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/excelfile/excelspec"
)

// A book is a workbook that a test spells out.
type book struct {
	// sheets has the attributes of each sheet, such as name="A", and then its rows.
	sheets [][2]string
	// strings is the content of the table of shared strings, and settings stands before the list of sheets.
	strings, settings string
	// formats are the number formats of the styles from 1 on.
	formats []string
}

func oneSheet(rows string) book { return book{sheets: [][2]string{{`name="Data"`, rows}}} }

func (b book) bytes() []byte {
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, linksNamespace, kind, target)
	}
	parts := map[string]string{"[Content_Types].xml": "<Types/>", "xl/strings.xml": "<sst>" + b.strings + "</sst>"}
	entries, links := "", link("s", "sharedStrings", "/xl/strings.xml")+link("t", "styles", "styles.xml")
	for i, sheet := range b.sheets {
		entries += fmt.Sprintf(`<sheet %s r:id="%d"/>`, sheet[0], i)
		links += link(fmt.Sprint(i), "worksheet", sheetPart(i))
		parts["xl/"+sheetPart(i)] = xmlDeclaration + "<worksheet><sheetData>" + sheet[1] + "</sheetData></worksheet>"
	}
	codes, styles := "", `<xf numFmtId="0"/>`
	for i, code := range b.formats {
		codes += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode='%s'/>`, 200+i, code)
		styles += fmt.Sprintf(`<xf numFmtId="%d"/>`, 200+i)
	}
	parts["xl/styles.xml"] = "<styleSheet><numFmts>" + codes + "</numFmts><cellXfs>" + styles + "</cellXfs></styleSheet>"
	parts["xl/workbook.xml"] = "<workbook>" + b.settings + "<sheets>" + entries + "</sheets></workbook>"
	parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" + links + "</Relationships>"
	return zipOf(parts)
}

func zipOf(parts map[string]string) []byte {
	var content bytes.Buffer
	packed := zip.NewWriter(&content)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		out, _ := packed.CreateHeader(&zip.FileHeader{Name: name}) // memory does not fail
		_, _ = io.WriteString(out, parts[name])
	}
	_ = packed.Close()
	return content.Bytes()
}

// sheetOf makes rows of lines with | between their cells. A cell is a number, text, or XML of its own.
func sheetOf(lines string) string {
	var out strings.Builder
	for line := range strings.SplitSeq(lines, "\n") {
		out.WriteString("<row>")
		for cell := range strings.SplitSeq(line, "|") {
			switch {
			case cell == "":
				out.WriteString("<c/>")
			case cell[0] == '<':
				out.WriteString(cell)
			case strings.Trim(cell, "0123456789.-") == "":
				out.WriteString("<c><v>" + cell + "</v></c>")
			default:
				out.WriteString(`<c t="inlineStr"><is><t>` + cell + "</t></is></c>")
			}
		}
		out.WriteString("</row>")
	}
	return out.String()
}

func read(content []byte, spec excelspec.Load, options format.Options, use func(*format.Union) error) error {
	made, err := Format.NewReader(&spec)
	if err != nil {
		return err
	}
	r := made.(reader)
	r.settings.GuessRows = 300
	files, err := archive.Unpack("a.xlsx", io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), archive.Selection{Extensions: Format.Extensions})
	if err != nil {
		return err
	}
	return Format.Read(r, files, options, use)
}

// describe reads a workbook into lines: name:type for each column, then the rows.
func describe(content []byte, spec excelspec.Load, options format.Options) (string, error) {
	var lines []string
	err := read(content, spec, options, func(union *format.Union) error {
		var cells []string
		for _, c := range union.Columns() {
			cells = append(cells, c.Name+":"+c.Type.String())
		}
		lines = []string{strings.Join(cells, "|")}
		for union.Next() {
			for i, value := range union.Values() {
				cells[i] = string(value)
				if value == nil {
					cells[i] = "∅"
				}
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
		return union.Err()
	})
	return strings.Join(lines, "\n"), err
}

func wantTable(t *testing.T, content []byte, spec excelspec.Load, want string) {
	t.Helper()
	got, err := describe(content, spec, format.Options{Nulls: spec.Nulls})
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}
