package format

import (
	"compress/gzip"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// binaryExtensions are those of files that no program would open, were they of another format.
var binaryExtensions = []string{".zip", ".xlsx", ".parquet"}

// WriterFor returns the writer of a file of that name. A name that ends in .gz is packed with gzip,
// and one that promises another format is refused.
func (f *Format) WriterFor(spec tasks.ExportSpec, name string) (Writer, error) {
	plainName, isPacked := strings.CutSuffix(strings.ToLower(name), string(archive.Gzip))
	extension := path.Ext(plainName)
	if slices.Contains(binaryExtensions, extension) && !slices.Contains(f.Extensions, extension) {
		return nil, fmt.Errorf("path: the file would be %s, not %s; end its name in %s or %s.gz",
			f.Title, extension, strings.Join(f.Extensions, ", "), f.Extensions[0])
	}
	writer, err := f.NewWriter(spec, extension)
	if err != nil || !isPacked {
		return writer, err
	}
	return gzipWriter{writer}, nil
}

type gzipWriter struct{ plain Writer }

func (w gzipWriter) Write(out io.Writer, source rows.Reader) error {
	return packed(out, func(packer io.Writer) error { return w.plain.Write(packer, source) })
}

func (w gzipWriter) WriteParts(out io.Writer, parts []Part) error {
	return packed(out, func(packer io.Writer) error { return w.plain.(PartsWriter).WriteParts(packer, parts) })
}

func (w gzipWriter) Notes() []string { return NotesOf(w.plain) }

// NotesOf returns the notes of a writer that is a [Noter].
func NotesOf(writer Writer) []string {
	if noter, hasNotes := writer.(Noter); hasNotes {
		return noter.Notes()
	}
	return nil
}

func packed(out io.Writer, write func(packer io.Writer) error) error {
	packer := gzip.NewWriter(out)
	if err := write(packer); err != nil {
		return err
	}
	return packer.Close()
}
