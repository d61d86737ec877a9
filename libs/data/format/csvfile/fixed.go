package csvfile

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A Width is a column of fixed-width text.
type Width struct {
	Name       string
	Characters int
}

func widthsOf(mapping *template.Dict) []Width {
	if mapping == nil {
		return nil
	}
	widths := []Width{}
	for _, name := range mapping.Keys() {
		value, _ := mapping.Get(name)
		characters, _ := value.(int64) // anything else is refused as 0 is
		widths = append(widths, Width{Name: name, Characters: int(characters)})
	}
	return widths
}

func checkWidths(o ReadOptions) error {
	switch {
	case o.Widths == nil:
		return nil
	case len(o.Widths) == 0 || len(o.Widths) > MaxFields:
		return rows.Errorf("widths must name 1 to %d columns, as in {id: 6, name: 20}", MaxFields)
	case o.Delimiter != "" || o.Escape != "":
		return rows.Errorf("widths cannot go with delimiter or escape")
	}
	for _, w := range o.Widths {
		if w.Characters < 1 {
			return rows.Errorf("widths: %q needs a whole number of characters, from 1", w.Name)
		}
	}
	return nil
}

// inspectFixed takes the names from the widths. So the file needs no header, and one that it has is left out.
func (r reader) inspectFixed(file archive.File, head decoded, options format.Options) (format.Table, error) {
	sampled := sample(head, dialect{}, r.StartLine(), (*scanner).scanLine)
	var table []*grid.Row
	for _, row := range sampled {
		if !isRule(row.Raw) {
			cut(row, r.widths)
			table = append(table, row)
		}
	}
	names := make([]string, len(r.widths))
	for i, w := range r.widths {
		names[i] = w.Name
	}
	s := r.Settings
	found, err := grid.FindNamedLayout(table, names, &s)
	if err != nil {
		return nil, err
	}
	inspected, err := grid.Inspect(grid.Sheet{
		Layout: found, Names: names,
		Description: fmt.Sprintf("whose table starts on line %d and is cut at fixed widths", found.FirstLine),
		Open: func() (grid.Source, error) {
			text, err := r.openAt(file, dialect{}, found.FirstLine)
			return fixedLines{text}, err
		},
	}, s, options)
	return &Table{Table: inspected}, err
}

// fixedLines is the [grid.Source] of fixed-width text.
type fixedLines struct{ textFile }

func (f fixedLines) Scan() (*grid.Row, error) {
	for afterGap := false; ; {
		row, err := f.scanner.scanLine()
		switch {
		case err != nil:
			return nil, err
		case row.IsEmpty():
			afterGap = true
		case !isRule(row.Raw):
			row.AfterGap = afterGap
			cut(row, f.settings.widths)
			f.settings.checkText(row)
			return row, nil
		}
	}
}

// isRule reports whether a line only underlines a header or sets off a total.
func isRule(line []byte) bool {
	return len(bytes.TrimLeft(line, "-=+ ")) == 0 && (bytes.Contains(line, []byte("---")) || bytes.Contains(line, []byte("===")))
}

// cut splits a line into fields, less their padding. It may end early, as editors drop spaces at the end of a line.
func cut(row *grid.Row, widths []Width) {
	rest := row.Raw
	row.Cells = row.Cells[:0]
	for _, w := range widths {
		end := 0
		for n := 0; n < w.Characters && end < len(rest); n++ {
			_, size := utf8.DecodeRune(rest[end:])
			end += size
		}
		row.Cells = append(row.Cells, infer.Value{Text: infer.Trim(rest[:end])})
		rest = rest[end:]
	}
	rest = infer.Trim(rest)
	if len(rest) > 0 {
		row.Fault = &grid.Fault{Error: *rows.ErrorAt(row.Line, "", "%s lies beyond the last column; check `widths`", rowdata.Excerpt(rest))}
	}
}

// describeWidths spells widths as a task does.
func describeWidths(widths []Width) (text string, settings []rows.Setting) {
	entries := make([]string, len(widths))
	for i, w := range widths {
		entries[i] = fmt.Sprintf("%s: %d", w.Name, w.Characters)
		settings = append(settings, rows.Setting{Name: w.Name, Value: w.Characters})
	}
	return "{" + strings.Join(entries, ", ") + "}", settings
}
