package excelfile

import (
	"archive/zip"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/klauspost/compress/flate"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A writer is a [format.PartsWriter] and a [format.Noter].
type writer struct {
	sheetName string
	notes     []string
}

func (w *writer) Notes() []string { return w.notes }

func (w *writer) Write(out io.Writer, source rows.Reader) error {
	read := func(consume func(rows.Reader) error) error { return consume(source) }
	return w.WriteParts(out, []format.Part{{Name: w.sheetName, Read: read}})
}

func (w *writer) WriteParts(out io.Writer, parts []format.Part) error {
	w.notes = nil
	packed := zip.NewWriter(out)
	packed.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) { return flate.NewWriter(out, flate.DefaultCompression) })
	for _, small := range smallParts(parts) {
		content, err := create(packed, small.name)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(content, xmlDeclaration+small.content); err != nil {
			return err
		}
	}
	for i, part := range parts {
		content, err := create(packed, "xl/"+sheetPart(i))
		if err != nil {
			return err
		}
		sheet := &sheetWriter{name: part.Name}
		if err := part.Read(func(source rows.Reader) error { return sheet.write(content, source) }); err != nil {
			return err
		}
		w.notes = append(w.notes, sheet.notes()...)
	}
	return packed.Close()
}

// create gives every part one date, so that the same rows make the same file.
func create(packed *zip.Writer, name string) (io.Writer, error) {
	return packed.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
}

func sheetPart(index int) string { return fmt.Sprintf("worksheets/sheet%d.xml", index+1) }

const (
	xmlDeclaration  = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemas         = "http://schemas.openxmlformats.org/"
	mainNamespace   = schemas + "spreadsheetml/2006/main"
	linksNamespace  = schemas + "officeDocument/2006/relationships"
	mediaTypePrefix = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

type smallPart struct{ name, content string }

// smallParts returns all of a workbook but its sheets.
func smallParts(sheets []format.Part) []smallPart {
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, linksNamespace, kind, target)
	}
	links := func(content string) string {
		return `<Relationships xmlns="` + schemas + `package/2006/relationships">` + content + `</Relationships>`
	}
	override := func(part, kind string) string {
		return fmt.Sprintf(`<Override PartName="/xl/%s" ContentType="%s%s+xml"/>`, part, mediaTypePrefix, kind)
	}
	var types, entries, sheetLinks strings.Builder
	for i, sheet := range sheets {
		id := fmt.Sprintf("rId%d", i+1)
		types.WriteString(override(sheetPart(i), "worksheet"))
		fmt.Fprintf(&entries, `<sheet name="%s" sheetId="%d" r:id="%s"/>`, appendEncoded(nil, []byte(sheet.Name)), i+1, id)
		sheetLinks.WriteString(link(id, "worksheet", sheetPart(i)))
	}
	return []smallPart{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			override("workbook.xml", "sheet.main") + override("styles.xml", "styles") + types.String() + `</Types>`},
		{"_rels/.rels", links(link("rId1", "officeDocument", "xl/workbook.xml"))},
		{"xl/workbook.xml", `<workbook xmlns="` + mainNamespace + `" xmlns:r="` + linksNamespace + `">` +
			`<bookViews><workbookView/></bookViews><sheets>` + entries.String() + `</sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", links(sheetLinks.String() + link(fmt.Sprintf("rId%d", len(sheets)+1), "styles", "styles.xml"))},
		{"xl/styles.xml", stylesPart()},
	}
}

// sheetNameProblem says why Excel would refuse a name that follows those others, or returns "".
func sheetNameProblem(name string, others []string) string {
	const longest = 31
	switch {
	case strings.TrimSpace(name) == "" || lengthInExcel(name) > longest:
		return fmt.Sprintf("must have 1 to %d characters", longest)
	case strings.ContainsAny(name, `\/?*[]:`) || strings.ContainsFunc(name, unicode.IsControl):
		return `has one of \ / ? * [ ] : or a control character, which Excel does not allow`
	case strings.HasPrefix(name, "'") || strings.HasSuffix(name, "'"):
		return "starts or ends with an apostrophe, which Excel does not allow"
	case strings.EqualFold(name, "History"):
		return "is one that Excel keeps for itself"
	case slices.ContainsFunc(others, func(other string) bool { return strings.EqualFold(name, other) }):
		return "is used twice, as Excel ignores letter case"
	default:
		return ""
	}
}

// lengthInExcel counts characters as UTF-16 does, with two for an emoji.
func lengthInExcel(text string) (length int) {
	for _, character := range text {
		length += utf16.RuneLen(character)
	}
	return length
}
