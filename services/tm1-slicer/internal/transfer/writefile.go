package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/mapping"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// fileNames gives each slice the same name in every run: the cube's, and then its elements.
// Names that would be alike on some file system get the slice's number.
func (j *job) fileNames(v *checkResult) []string {
	const longest = 200
	names, uses := make([]string, len(v.Slices)), map[string]int{}
	for i, s := range j.plan.Slices {
		parts := []string{cmp.Or(strings.TrimSuffix(j.toCSV.Name, ".csv"), v.Slices[i].Source)}
		for _, param := range s.Params {
			parts = append(parts, param.Element)
		}
		name := strings.TrimLeft(strings.Map(func(c rune) rune {
			if unicode.IsControl(c) || strings.ContainsRune(`/\:*?"<>|`, c) {
				return '-'
			}
			return c
		}, strings.Join(parts, "_")), ".")
		names[i] = strings.ToValidUTF8(name[:min(len(name), longest)], "")
		uses[strings.ToLower(names[i])]++
	}
	for i, name := range names {
		if uses[strings.ToLower(name)] > 1 {
			for name = fmt.Sprintf("%s_%d", name, i+1); uses[strings.ToLower(name)] > 0; {
				name += "_"
			}
			uses[strings.ToLower(name)]++
		}
		names[i] = name + ".csv"
	}
	return names
}

func (j *job) outputOf(ctx context.Context, s checkedSlice) (location.File, error) {
	folder, err := j.file(ctx, j.toCSV.Directory)
	return folder.Join(s.Output), err
}

func (j *job) describeFile(ctx context.Context, s checkedSlice) (template.Value, error) {
	file, err := j.outputOf(ctx, s)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat(ctx)
	if err != nil {
		return nil, err
	}
	return tasks.File{Name: file.Name(), Size: info.Size(), Rows: int64(s.Rows), URI: file.URI()}.Value(), nil
}

// writeFile replaces a slice's file. For an empty slice it removes the one that an earlier run wrote.
func (j *job) writeFile(ctx context.Context) (template.Value, error) {
	own, err := j.checkedSlice()
	if err != nil {
		return nil, err
	}
	file, err := j.outputOf(ctx, own)
	if err != nil {
		return nil, err
	}
	var data mapping.Table
	if err := j.load(j.path(own.File), &header{}, &data); err != nil {
		return nil, err
	}
	if data.Rows == 0 {
		return nil, file.Remove(ctx)
	}
	if err := file.Replace(ctx, func(out io.Writer) error { return j.writeRows(out, &data) }); err != nil {
		return nil, err
	}
	j.infof("Wrote %s to %s.", texttable.Count(data.Rows, "row"), file)
	return j.describeFile(ctx, own)
}

func (j *job) writeRows(out io.Writer, data *mapping.Table) error {
	writer, err := csvfile.NewWriter(out, j.toCSV.Delimiter, j.Decimal)
	if err != nil {
		return err
	}
	writer.KeepFormulas = !j.toCSV.Escapes()
	columns := make([]rows.Column, len(data.Columns))
	values := make([][]byte, len(data.Columns))
	buffers := make([][]byte, len(data.Columns))
	for i, name := range data.Names() {
		columns[i].Name = name
	}
	err = writer.Header(columns)
	for row := 0; err == nil && row < data.Rows; row++ {
		for i := range data.Columns {
			value := data.Columns[i].At(row)
			writer.Retype(i, rows.Text)
			if value.Kind == tm1.Number {
				writer.Retype(i, rows.Decimal)
			} else if value.Kind == tm1.Null {
				value.Text = j.toCSV.NullText
			}
			buffers[i], values[i] = append(buffers[i][:0], value.String()...), nil
			if len(buffers[i]) > 0 {
				values[i] = buffers[i]
			}
		}
		err = writer.Row(values)
	}
	return cmp.Or(err, writer.Flush())
}
