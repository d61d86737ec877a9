package download

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
)

// inspect refuses a body that came with a status of success, and is not the file all the same.
func (d *Download) inspect(answer *webcall.Stream) error {
	head, err := io.ReadAll(io.NewSectionReader(d.File, 0, 1024))
	if err != nil {
		return err
	}
	if isPage(head, answer.Header.Get("Content-Type")) {
		return fmt.Errorf("%s, but with a web page or a message in place of a CSV file: %s", answer, rowdata.Excerpt(bytes.TrimSpace(head)))
	}
	if err := d.inspectEnd(answer); err != nil {
		return err
	}
	if !answer.Unframed || d.Size == 0 {
		return nil
	}
	last := make([]byte, 1)
	if _, err := d.File.ReadAt(last, d.Size-1); err != nil {
		return err
	}
	tally, err := d.Count()
	if last[0] == '\n' {
		err = nil // a fault in whole rows is for their reader to name
	} else if err == nil && tally.EndsShort {
		err = errors.New("it ends in the middle of a row")
	}
	// A cut in the last field, or after it, leaves a row that looks whole, but is unlikely to recur at the same byte.
	if packing, _ := csvfile.Packing(d.File); err == nil && packing == "" && d.Size != d.doubtedSize {
		d.doubtedSize = d.Size
		return fmt.Errorf("%w from %s: %w", webcall.ErrNoAnswer, answer.Origin, errUnconfirmed)
	}
	if err != nil {
		return fmt.Errorf("%w from %s: the download was cut off: %w", webcall.ErrNoAnswer, answer.Origin, err)
	}
	return nil
}

// inspectEnd refuses a file that a failing script broke off with an error in HTML.
func (d *Download) inspectEnd(answer *webcall.Stream) error {
	const tailBytes = 4096
	tail, err := io.ReadAll(io.NewSectionReader(d.File, max(0, d.Size-tailBytes), tailBytes))
	if err != nil {
		return err
	}
	tail = bytes.TrimSpace(tail)
	last := tail[bytes.LastIndexByte(tail, '\n')+1:]
	if !markup.Match(last) || !bytes.HasSuffix(last, []byte(">")) {
		return nil
	}
	// In a table of several columns, a line of markup with no delimiter is not a row.
	head, err := io.ReadAll(io.NewSectionReader(d.File, 0, tailBytes))
	if header, _, _ := bytes.Cut(head, []byte("\n")); err != nil || !bytes.ContainsAny(header, ",;\t|") {
		return err
	}
	if bytes.ContainsAny(last, ",;\t|") && !scriptError.Match(last) {
		return nil
	}
	return fmt.Errorf("%s, but the file breaks off with a web page or a message: %s", answer, rowdata.Excerpt(last))
}

var (
	// markup needs a closing tag, since some feeds name their columns <TICKER>,<DATE>.
	markup      = regexp.MustCompile(`(?s)^(<[!?A-Za-z].*)?</[A-Za-z]`)
	jsonObject  = regexp.MustCompile(`^[\[\s]*\{\s*"`)
	scriptError = regexp.MustCompile(`^<b>[A-Za-z ]+</b>:`)
)

// isPage does not go by the declared type alone, since scripts often serve CSV as text/html.
func isPage(head []byte, contentType string) bool {
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte("\ufeff")))
	if len(head) == 0 {
		return false
	}
	sniffed := http.DetectContentType(head)
	if strings.HasPrefix(sniffed, "text/html") || strings.HasPrefix(sniffed, "text/xml") || markup.Match(head) || jsonObject.Match(head) {
		return true
	}
	declared, _, _ := mime.ParseMediaType(contentType)
	if !strings.HasPrefix(sniffed, "text/") || !strings.HasSuffix(declared, "html") && !strings.HasSuffix(declared, "json") && !strings.HasSuffix(declared, "xml") {
		return false
	}
	return head[0] == '<' || head[0] == '{' || strings.HasSuffix(declared, "json") && head[0] == '[' ||
		!bytes.ContainsAny(head, ",;\t|\r\n") || bytes.Contains(head, []byte("</"))
}

// Count tallies the data rows of the file, or of all the files in an archive.
func (d *Download) Count() (total csvfile.Tally, _ error) {
	files, err := csvfile.Unpack("", d.File, d.Size)
	if err != nil {
		return total, err
	}
	for _, file := range files {
		tally, err := csvfile.Count(file.Open)
		if err != nil {
			return total, err
		}
		total.Rows = total.Rows + tally.Rows
		total.EndsShort = tally.EndsShort
	}
	return total, nil
}
