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

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/parquetfile"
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
)

// Open streams the rows of the frame with that key in the artifact store. The caller closes them.
func Open(ctx context.Context, artifacts *artifact.Store, key string) (format.Rows, error) {
	path, err := artifacts.Fetch(ctx, key)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the frame (do all services share SLUICE_ARTIFACTS_URL?): %w", err)
	}
	source, err := read(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return format.WithCloser(source, file), nil
}

func read(file *os.File) (rows.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	stored, err := parquetfile.Open(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return nil, fmt.Errorf("read the frame: %w", err)
	}
	jsonColumns, opaqueColumns := listed(stored, jsonColumnsKey), listed(stored, opaqueColumnsKey)
	frame := &reader{}
	var kept []int
	for i, column := range stored.Columns() {
		if slices.Contains(opaqueColumns, column.Name) {
			return nil, rows.Errorf("the frame's column %q is of a type that SQL has none for, such as a duration; turn it into a number or text first", column.Name)
		}
		level, isIndex := strings.CutPrefix(column.Name, indexPrefix)
		if isIndex && column.Type == rows.Integer {
			continue // it only has the numbers that the rows had before a filter or a sort
		}
		frame.holdsJSON = append(frame.holdsJSON, slices.Contains(jsonColumns, column.Name))
		if isIndex {
			column.Name = strings.TrimSuffix("index_"+strings.Trim(level, "_"), "_0")
		}
		frame.columns = append(frame.columns, column)
		kept = append(kept, i)
	}
	if len(kept) == 0 {
		return nil, &rows.Error{Cause: "the frame has no columns"}
	}
	frame.Reader = rows.Select(stored, kept)
	return rows.Watch(frame, frame.refuseNanoseconds), nil
}

func listed(file *parquetfile.Reader, key string) (columns []string) {
	_ = json.Unmarshal([]byte(file.Lookup(key)), &columns) // a file may have no such list
	for i, name := range columns {
		columns[i] = strings.TrimSpace(name) // as the columns' own names are
	}
	return columns
}

// A reader gives a frame's columns under the names that SQL has for them.
type reader struct {
	rows.Reader
	columns   []rows.Column
	holdsJSON []bool
	values    [][]byte
}

func (r *reader) Columns() []rows.Column { return r.columns }
func (r *reader) Values() [][]byte       { return r.values }

// Next gives text that was written as JSON as it is, and any other such value as JSON.
func (r *reader) Next() bool {
	if !r.Reader.Next() {
		return false
	}
	r.values = append(r.values[:0], r.Reader.Values()...)
	for i, value := range r.values {
		var text string
		if r.holdsJSON[i] && len(value) > 0 && value[0] == '"' && json.Unmarshal(value, &text) == nil {
			r.values[i] = append([]byte{}, text...)
		}
	}
	return true
}

// refuseNanoseconds gives the remedy in pandas, which has them by default.
func (r *reader) refuseNanoseconds(values [][]byte) error {
	const microsecondDigits = 6
	for i, c := range r.columns {
		if (c.Type.HasDate() || c.Type == rows.Time) && rows.FractionDigits(values[i]) > microsecondDigits {
			return &rows.Error{Position: r.Position(), Column: c.Name, Cause: `the time has nanoseconds, which SQL would drop; round it first, as with .dt.round("us")`}
		}
	}
	return nil
}
