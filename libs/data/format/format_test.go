package format_test

import (
	"encoding/json"
	"io"
	"reflect"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/all"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/testing/formattest"
)

func TestEveryFormatKeepsTheContract(t *testing.T) {
	if len(all.Formats) == 0 {
		t.Fatal("no format is listed")
	}
	for _, f := range all.Formats {
		t.Run(f.Name, func(t *testing.T) { formattest.Run(t, f) })
	}
}

// A typedFile states its own types, and is read by random access, as a Parquet file is.
type typedFile struct {
	Columns []rows.Column
	Values  [][]*string
}

func (typedFile) Write(out io.Writer, source rows.Reader) error {
	file := typedFile{Columns: source.Columns()}
	for source.Next() {
		row := make([]*string, len(file.Columns))
		for i, value := range source.Values() {
			if value != nil {
				row[i] = new(string(value))
			}
		}
		file.Values = append(file.Values, row)
	}
	if err := source.Err(); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(file)
}

func openTyped(source archive.File) (format.Rows, error) {
	var file typedFile
	if err := json.NewDecoder(io.NewSectionReader(source.Plain, 0, source.Plain.Size())).Decode(&file); err != nil {
		return nil, rows.Errorf("%v", err)
	}
	values := make([][][]byte, len(file.Values))
	for i, row := range file.Values {
		if len(row) != len(file.Columns) {
			return nil, rows.Errorf("row %d has %d values", i+1, len(row))
		}
		values[i] = make([][]byte, len(row))
		for j, value := range row {
			if value != nil {
				values[i][j] = []byte(*value)
			}
		}
	}
	return format.WithCloser(rows.FromSlice(file.Columns, values), io.NopCloser(nil)), nil
}

func TestATypedFormatWithRandomAccessKeepsTheContract(t *testing.T) {
	formattest.Run(t, &format.Format{
		FileFormat: &tasks.FileFormat{
			Name: "typed", Title: "Typed", Extensions: []string{".typed"}, LoadDoc: "Loads.", ExportDoc: "Exports.",
			Load: reflect.TypeFor[tasks.FileLoad](), Export: reflect.TypeFor[tasks.FileExport](),
		},
		NewReader:    func(tasks.LoadSpec) (format.Reader, error) { return format.Typed(openTyped), nil },
		NewWriter:    func(tasks.ExportSpec, string) (format.Writer, error) { return typedFile{}, nil },
		RandomAccess: true,
	})
}
