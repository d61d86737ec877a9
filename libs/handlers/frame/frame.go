// Package frame reads the data frames that Python tasks leave in the artifact store, as
// rows for SQL. A frame is a Parquet file.
package frame

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

const (
	// jsonColumnsKey is where the Python library lists the columns whose values it wrote as JSON.
	jsonColumnsKey = "sluice.json_columns"
	// opaqueColumnsKey lists those that Parquet holds as integers, but are not: durations and periods.
	opaqueColumnsKey = "sluice.opaque_columns"
	// indexPrefix starts the name under which pandas keeps an index that has none.
	indexPrefix = "__index_level_"
	batchSize   = 1024
)

// A Reader streams a frame's rows, in memory that does not grow with their number. It implements [rows.Reader].
type Reader struct {
	rows.Counter
	columns []rows.Column

	file    *os.File
	groups  []parquet.RowGroup
	left    int64 // of the rows in the current group
	cursors []cursor
	values  [][]byte
	err     error
}

// A cursor is a place in one column.
type cursor struct {
	index  int
	format formatter
	chunk  parquet.ColumnChunkValueReader
	batch  []parquet.Value
	ahead  []parquet.Value
	buffer []byte
}

// Open opens the frame with that key in the artifact store. The caller closes it.
func Open(ctx context.Context, artifacts *artifact.Store, key string) (*Reader, error) {
	path, err := artifacts.Fetch(ctx, key)
	if err != nil {
		return nil, err
	}
	r := &Reader{}
	r.file, err = os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the frame (do all services share SLUICE_ARTIFACTS_URL?): %w", err)
	}
	if err := r.describe(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Reader) describe() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(r.file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return fmt.Errorf("read the frame: %w", err)
	}
	jsonColumns := listed(file, jsonColumnsKey)
	opaqueColumns := listed(file, opaqueColumnsKey)
	for _, stored := range file.Root().Columns() {
		column, format := typeOf(stored)
		column.Name = stored.Name()
		if format == nil || slices.Contains(opaqueColumns, column.Name) {
			return rows.Errorf("the frame's column %q is of a type that SQL has none for, such as a duration; turn it into a number or text first", column.Name)
		}
		if level, isIndex := strings.CutPrefix(column.Name, indexPrefix); isIndex && column.Type == rows.Integer {
			continue // it only has the numbers that the rows had before a filter or a sort
		} else if isIndex {
			column.Name = strings.TrimSuffix("index_"+strings.Trim(level, "_"), "_0")
		}
		if slices.Contains(jsonColumns, stored.Name()) {
			format = appendJSON
		}
		r.columns = append(r.columns, column)
		r.cursors = append(r.cursors, cursor{index: stored.Index(), format: format, batch: make([]parquet.Value, batchSize), buffer: []byte{}})
	}
	if len(r.columns) == 0 {
		return &rows.Error{Cause: "the frame has no columns"}
	}
	r.groups = file.RowGroups()
	r.values = make([][]byte, len(r.columns))
	return nil
}

func listed(file *parquet.File, key string) (columns []string) {
	list, _ := file.Lookup(key)
	_ = json.Unmarshal([]byte(list), &columns) // a file may have no such list
	return columns
}

// Next implements [rows.Reader].
func (r *Reader) Next() bool {
	for r.left == 0 && len(r.groups) > 0 {
		r.closeChunks()
		for i := range r.cursors {
			r.cursors[i].chunk = parquet.NewColumnChunkValueReader(r.groups[0].ColumnChunks()[r.cursors[i].index])
		}
		r.left = r.groups[0].NumRows()
		r.groups = r.groups[1:]
	}
	if r.left == 0 || r.err != nil {
		return false
	}
	r.left--
	r.Count++
	for i := range r.cursors {
		var err error
		r.values[i], err = r.cursors[i].next()
		if err != nil {
			r.err = &rows.Error{Position: r.Position(), Column: r.columns[i].Name, Cause: err.Error()}
			return false
		}
	}
	return true
}

func (c *cursor) next() (_ []byte, err error) {
	for len(c.ahead) == 0 {
		n, err := c.chunk.ReadValues(c.batch)
		if n == 0 && errors.Is(err, io.EOF) {
			return nil, io.ErrUnexpectedEOF
		} else if n == 0 && err != nil {
			return nil, err
		}
		c.ahead = c.batch[:n]
	}
	value := c.ahead[0]
	c.ahead = c.ahead[1:]
	if value.IsNull() {
		return nil, nil
	}
	c.buffer, err = c.format(c.buffer[:0], value)
	return c.buffer, err
}

// Columns implements [rows.Reader].
func (r *Reader) Columns() []rows.Column { return r.columns }

// Values implements [rows.Reader].
func (r *Reader) Values() [][]byte { return r.values }

// Err implements [rows.Reader].
func (r *Reader) Err() error { return r.err }

func (r *Reader) closeChunks() {
	for i := range r.cursors {
		if c := &r.cursors[i]; c.chunk != nil {
			_ = c.chunk.Close()
			c.chunk = nil
			c.ahead = nil
		}
	}
}

// Close releases the file.
func (r *Reader) Close() error {
	r.closeChunks()
	return r.file.Close()
}
