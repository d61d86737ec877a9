package archive

import (
	"archive/zip"
	"io"
	"strings"
)

// A Document is an office document, such as a workbook: a zip of parts. It has the limits of any archive.
type Document struct {
	parts map[string]*zip.File
	limit int64
}

// OpenDocument reads the list of a document's parts.
func OpenDocument(content *io.SectionReader) (*Document, error) {
	archive, err := openZip(content)
	if err != nil {
		return nil, err
	}
	d := &Document{parts: map[string]*zip.File{}, limit: limitFor(content)}
	room := uint64(d.limit)
	for _, part := range archive.File {
		if part.UncompressedSize64 > room { // the zip reader holds each part to this size
			return nil, errorf("the document unpacks to over %d bytes, the limit for one of its size", d.limit)
		}
		room -= part.UncompressedSize64
		d.parts[partName(part.Name)] = part
	}
	return d, nil
}

// partName returns the one spelling of a name. Letter case does not count, and some programs write backslashes.
func partName(name string) string {
	return strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(name, `\`, "/")), "/")
}

// Size returns what a part unpacks to, and whether the document has it.
func (d *Document) Size(name string) (size int64, exists bool) {
	part := d.parts[partName(name)]
	if part == nil {
		return 0, false
	}
	return int64(part.UncompressedSize64), true
}

// Open gives a part's bytes. Damage may show only at their end.
func (d *Document) Open(name string) (io.ReadCloser, error) {
	part := d.parts[partName(name)]
	if part == nil {
		return nil, errorf("the document is damaged: it lacks its part %q", name)
	}
	return openMember(part, d.limit)
}
