package jsonfile

import (
	"bufio"
	"cmp"
	"io"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/jsonfile/jsonspec"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A writer puts each object on a line of its own, between the texts that it has.
type writer struct{ start, between, end, empty string }

func newWriter(whole tasks.ExportSpec, extension string) (format.Writer, error) {
	lines := promisesLines(extension)
	if asked := whole.(*jsonspec.Export).Lines; asked != nil {
		lines = *asked
	}
	if lines {
		return writer{between: "\n", end: "\n"}, nil
	}
	return writer{start: "[\n", between: ",\n", end: "\n]\n", empty: "[]\n"}, nil
}

func (w writer) Write(file io.Writer, source rows.Reader) error {
	source = rows.Verify(source, false)
	columns := source.Columns()
	names := rows.Names(columns)
	rows.NameApart(names)
	keys := make([][]byte, len(names))
	for i, name := range names {
		key, err := rows.AppendJSON([]byte(","), []byte(name), rows.Text)
		if err != nil {
			return &rows.Error{Column: name, Cause: err.Error()}
		}
		keys[i] = append(key, ':')
	}
	keys[0][0] = '{'

	out := bufio.NewWriterSize(file, 64<<10)
	before, after := w.start, w.empty
	var line []byte
	for source.Next() {
		line = append(line[:0], before...)
		for i, value := range source.Values() {
			var err error
			line, err = rows.AppendJSON(append(line, keys[i]...), value, columns[i].Type)
			if err != nil {
				return &rows.Error{Position: source.Position(), Column: columns[i].Name, Cause: err.Error()}
			}
		}
		line = append(line, '}')
		if _, err := out.Write(line); err != nil {
			return err
		}
		before, after = w.between, w.end
	}
	_, _ = out.WriteString(after) // Flush gives the error
	return cmp.Or(source.Err(), out.Flush())
}
