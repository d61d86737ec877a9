package excelfile

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

const saveAsXLSX = "open it in a spreadsheet program and save it as .xlsx"

// refuseOtherFile says what a file is, if it is no zip.
func refuseOtherFile(content *io.SectionReader) error {
	head, err := io.ReadAll(io.NewSectionReader(content, 0, 1024))
	if err != nil || archive.PackingOf(head) == archive.Zip {
		return err
	}
	text := bytes.ToLower(bytes.TrimLeft(head, "\ufeff \t\r\n"))
	const lockFileBytes = 165
	switch {
	case len(head) == 0:
		return rows.Errorf("the file is empty")
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return refuseCompoundFile(content)
	case bytes.Contains(text, []byte("<workbook")):
		return rows.Errorf("it is an XML spreadsheet of Excel 2003, not an .xlsx workbook; " + saveAsXLSX)
	case bytes.HasPrefix(text, []byte("<")), bytes.HasPrefix(text, []byte("mime-version:")):
		return rows.Errorf("it is a web page (HTML) or XML, not an .xlsx workbook; if it holds the table, " + saveAsXLSX)
	case strings.HasPrefix(http.DetectContentType(head), "text/"):
		return rows.Errorf("it is text, such as CSV, not an .xlsx workbook; load it with `csv.load`")
	case len(head) == lockFileBytes:
		return rows.Errorf("it seems to be the lock file that Excel keeps beside an open workbook; use a pattern that leaves out names which start with ~$")
	default:
		return rows.Errorf("it is not an .xlsx workbook: its content is of the type %s", http.DetectContentType(head))
	}
}

// refuseCompoundFile tells apart the two uses of Office's older container, by the name of a stream in it.
// The list of streams is near one of the file's ends.
func refuseCompoundFile(content *io.SectionReader) error {
	const endBytes = 1 << 20
	ends, err := io.ReadAll(io.MultiReader(
		io.NewSectionReader(content, 0, endBytes), io.NewSectionReader(content, max(0, content.Size()-endBytes), endBytes)))
	if err != nil {
		return err
	}
	inUTF16 := strings.Join(strings.Split("EncryptedPackage", ""), "\x00")
	if bytes.Contains(ends, []byte(inUTF16)) {
		return rows.Errorf("the workbook is encrypted with a password; save a copy without one")
	}
	return rows.Errorf("it is an .xls workbook of Excel 97 to 2003, or is encrypted, and only .xlsx can be read; " + saveAsXLSX)
}

// refuseOtherDocument says what a zip is, if its main part is not that of a workbook.
func refuseOtherDocument(document *archive.Document, main string) error {
	has := func(part string) bool {
		_, exists := document.Size(part)
		return exists
	}
	switch {
	case path.Ext(main) == ".bin" || has("xl/workbook.bin"):
		return rows.Errorf("it is a binary workbook (.xlsb), and only .xlsx can be read; " + saveAsXLSX)
	case has("mimetype") && has("content.xml"):
		return rows.Errorf("it is an OpenDocument file (.ods), and only .xlsx can be read; " + saveAsXLSX)
	case has("word/document.xml") || has("ppt/presentation.xml"):
		return rows.Errorf("it is a document of Word or PowerPoint, not a workbook")
	case !has(main):
		return rows.Errorf("it is a zip that holds no workbook, or an archive within an archive")
	default:
		return nil
	}
}
