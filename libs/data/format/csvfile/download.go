package csvfile

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile/csvspec"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

const delimiters = ",;\t|"

// checkWebAnswer returns an error if the body of a successful HTTP response is not a complete CSV file.
func checkWebAnswer(content *io.SectionReader, answer location.WebAnswer) error {
	const sniffedBytes, endBytes = 1024, 4096
	head, err := io.ReadAll(io.NewSectionReader(content, 0, endBytes))
	if err != nil {
		return err
	}
	tail, err := io.ReadAll(io.NewSectionReader(content, max(0, content.Size()-endBytes), endBytes))
	if err != nil {
		return err
	}
	if isPage(head[:min(len(head), sniffedBytes)], answer.MediaType) {
		return fmt.Errorf("the server sent a web page or a message in place of a CSV file: %s", rowdata.Excerpt(bytes.TrimSpace(head)))
	}
	if line := trailingMarkup(head, tail); line != nil {
		return fmt.Errorf("the file breaks off with a web page or a message: %s", rowdata.Excerpt(line))
	}
	// Truncation can go unnoticed only in a body of undeclared length that ends within a line. Any other malformed row
	// is reported by the reader.
	if !answer.Unframed || len(tail) == 0 || bytes.HasSuffix(tail, []byte("\n")) {
		return nil
	}
	counted, err := Count(content)
	if err != nil {
		return fmt.Errorf("%w: %v", location.ErrCutOff, err) //nolint:errorlint // the file is not at fault, so a retry may help
	}
	if counted.EndsShort {
		return fmt.Errorf("%w: it ends in the middle of a row", location.ErrCutOff)
	}
	return nil
}

// trailingMarkup returns the last line if it is HTML, as when the server's script failed part-way through.
func trailingMarkup(head, tail []byte) []byte {
	tail = bytes.TrimSpace(tail)
	last := tail[bytes.LastIndexByte(tail, '\n')+1:]
	if !markup.Match(last) || !bytes.HasSuffix(last, []byte(">")) {
		return nil
	}
	// In a table of several columns, a line of markup with no delimiter is not a row.
	header, _, _ := bytes.Cut(head, []byte("\n"))
	hasOneColumn := !bytes.ContainsAny(header, delimiters)
	mayBeRow := bytes.ContainsAny(last, delimiters) && !scriptError.Match(last)
	if hasOneColumn || mayBeRow {
		return nil
	}
	return last
}

var (
	// markup needs a closing tag, since some feeds name their columns <TICKER>,<DATE>.
	markup      = regexp.MustCompile(`(?s)^(<[!?A-Za-z].*)?</[A-Za-z]`)
	jsonObject  = regexp.MustCompile(`^[\[\s]*\{\s*"`)
	scriptError = regexp.MustCompile(`^<b>[A-Za-z ]+</b>:`)
)

// isPage reports whether a response is HTML, XML or JSON. It looks at the content as well as the media type, since
// scripts often serve CSV as text/html.
func isPage(head []byte, mediaType string) bool {
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte(byteOrderMark)))
	if len(head) == 0 {
		return false
	}
	sniffed := http.DetectContentType(head)
	sniffedMarkup := strings.HasPrefix(sniffed, "text/html") || strings.HasPrefix(sniffed, "text/xml")
	if sniffedMarkup || markup.Match(head) || jsonObject.Match(head) {
		return true
	}
	declaredJSON := strings.HasSuffix(mediaType, "json")
	declaredOther := declaredJSON || strings.HasSuffix(mediaType, "html") || strings.HasSuffix(mediaType, "xml")
	if !strings.HasPrefix(sniffed, "text/") || !declaredOther {
		return false
	}
	startsAsDeclared := head[0] == '<' || head[0] == '{' || declaredJSON && head[0] == '['
	isOnePhrase := !bytes.ContainsAny(head, delimiters+"\r\n")
	return startsAsDeclared || isOnePhrase || bytes.Contains(head, []byte("</"))
}

// Count returns the number of data rows of a file, or of all the CSV files in an archive.
func Count(content *io.SectionReader) (total RowCount, _ error) {
	files, err := archive.Unpack("", content, archive.Selection{Extensions: csvspec.Format.Extensions})
	if err != nil {
		return total, err
	}
	for _, file := range files {
		counted, err := count(file.Open)
		if err != nil {
			return total, err
		}
		total.Rows += counted.Rows
		total.EndsShort = counted.EndsShort
	}
	return total, nil
}
