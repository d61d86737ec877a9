package parquetfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A Reader streams a file's rows, with one page of each column in memory. It implements [rows.Reader].
type Reader struct {
	rows.Counter
	content  *watchedContent
	metadata *format.FileMetaData
	root     *field
	columns  []rows.Column

	groups []format.RowGroup // those that have not been begun
	left   int64             // of the rows in the current one
	// nested has the text of each column that is.
	nested, values [][]byte
	err            error
}

// watchedContent notes an error of reading, which is no fault of the file's.
type watchedContent struct {
	*io.SectionReader
	err error
}

func (c *watchedContent) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.SectionReader.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}

// Open reads a file's schema.
func Open(content *io.SectionReader) (*Reader, error) {
	metadata, err := readFooter(content)
	if err != nil {
		return nil, err
	}
	schema := []format.SchemaElement(metadata.Schema)
	root, err := readField(&schema, nil, 0)
	if err != nil {
		return nil, err
	}
	r := &Reader{content: &watchedContent{SectionReader: content}, metadata: metadata, root: root, groups: metadata.RowGroups}
	names := make([]string, len(root.children))
	for i, f := range root.children {
		names[i] = strings.TrimSpace(f.name)
	}
	rows.NameApart(names)
	for i, f := range root.children {
		column := rows.Column{Name: names[i], Type: rows.JSON, Verified: true}
		if stored := f.leaves[0]; !f.isNested() {
			column.Type, column.Empty = stored.rowType, stored.isNull
			column.Verified = stored.rowType != rows.Text && stored.rowType != rows.JSON // which may hold any bytes
		}
		r.columns = append(r.columns, column)
	}
	r.nested, r.values = make([][]byte, len(names)), make([][]byte, len(names))
	return r, nil
}

// Lookup returns what the file's writer noted under a key, or "".
func (r *Reader) Lookup(key string) string {
	for _, pair := range r.metadata.KeyValueMetadata {
		if pair.Key == key {
			return pair.Value
		}
	}
	return ""
}

// Next implements [rows.Reader].
func (r *Reader) Next() (more bool) {
	column := ""
	fail := func(cause any) {
		r.err = r.content.err
		if r.err == nil {
			r.err = &rows.Error{Position: r.Position(), Column: column, Cause: damaged(cause).Cause}
		}
	}
	defer func() {
		if cause := recover(); cause != nil { // the decoders of values panic at some damage
			fail(cause)
		}
	}()
	for r.err == nil && r.left <= 0 && len(r.groups) > 0 {
		if err := r.startGroup(); err != nil {
			fail(err)
		}
	}
	if r.err != nil || r.left <= 0 {
		return false
	}
	r.left--
	r.Count++
	for i, f := range r.root.children {
		column = r.columns[i].Name
		if err := r.read(i, f); err != nil {
			fail(err)
			return false
		}
	}
	return true
}

func (r *Reader) startGroup() error {
	group := &r.groups[0]
	r.groups = r.groups[1:]
	if len(group.Columns) != len(r.root.leaves) {
		return fmt.Errorf("a row group has %d columns, and the schema %d", len(group.Columns), len(r.root.leaves))
	}
	content := io.NewSectionReader(r.content, 0, r.content.Size())
	for i, l := range r.root.leaves {
		chunk := &group.Columns[i]
		if chunk.FilePath != "" {
			return errors.New("its rows are in other files")
		}
		if l.maxRepetition == 0 && chunk.MetaData.NumValues != group.NumRows {
			return fmt.Errorf("a row group has %d rows, and a column of it %d", group.NumRows, chunk.MetaData.NumValues)
		}
		l.startGroup(content, &chunk.MetaData)
	}
	r.left = group.NumRows
	return nil
}

func (r *Reader) read(i int, f *field) (err error) {
	if !f.isNested() {
		r.values[i], err = f.leaves[0].take()
		return err
	}
	r.nested[i], err = f.appendJSON(r.nested[i][:0])
	r.values[i] = r.nested[i]
	if string(r.values[i]) == "null" {
		r.values[i] = nil
	}
	return err
}

// Columns implements [rows.Reader].
func (r *Reader) Columns() []rows.Column { return r.columns }

// Values implements [rows.Reader].
func (r *Reader) Values() [][]byte { return r.values }

// Err implements [rows.Reader].
func (r *Reader) Err() error { return r.err }

// Close does nothing, since the content is the caller's.
func (r *Reader) Close() error { return nil }
