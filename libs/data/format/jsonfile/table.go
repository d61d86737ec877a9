package jsonfile

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// maxColumns stops a file whose keys are data, such as ids.
const maxColumns = 4096

// A table is an inspected file. It has a column for each key, in the order in which they first appear. It implements [format.Table].
type table struct {
	reader  *reader
	file    archive.File
	options format.Options
	survey  *infer.Survey
	keys    []key
	byName  map[string]int
	// columns is set once the survey is over. guessed says that it saw only the first rows.
	columns []infer.Column
	guessed bool
	// opened is the columns with the types that they were last opened with.
	opened []infer.Column
}

// A key is one of the objects'.
type key struct {
	// quoted is how it was first written, and name is its column's.
	quoted, name string
	// hasGivenType says that the task or its table decides the column's type. isJSON says that its values stay JSON.
	hasGivenType, isJSON bool
}

// Inspect implements [format.Reader].
func (r *reader) Inspect(file archive.File, options format.Options) (format.Table, error) {
	t := &table{reader: r, file: file, options: options, byName: map[string]int{}}
	t.survey = infer.NewSurvey(infer.Options{Style: r.style, Nulls: options.Nulls, Hints: options.Hints})
	source, err := t.openRows(nil)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if err := t.observe(source); err != nil {
		return nil, err
	}
	if err := t.plan(); err != nil {
		return nil, err
	}
	t.opened = t.columns
	return t, nil
}

func (t *table) observe(source *rowReader) error {
	var wrapped []string
	for source.records.count < infer.GuessRows || t.options.WholeFile {
		fault, err := source.readCells()
		switch {
		case errors.Is(err, io.EOF) && source.records.count == 1 && wrapped != nil:
			path := strings.Join(wrapped, ".")
			return rows.Errorf("the file is one object, which holds an array; for a row of each of its items set `records: %s`, and for one row `records: .`", path).
				Suggest("records", path)
		case errors.Is(err, io.EOF) && source.records.count == 0 && !source.records.sawArray && !promisesLines(t.file.Name):
			return rows.Errorf("the file is empty; one with no rows would hold [], or have a name that ends in .jsonl")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case fault != nil && t.options.Reject == nil:
			return fault
		case fault != nil || t.misfit(source) != nil:
			continue
		}
		if source.records.count == 1 && t.mayBeWrapper(source.records) {
			wrapped, _ = findArray(source.records.current)
		}
		t.observeRow(source)
	}
	t.guessed = true
	return nil
}

// mayBeWrapper reports whether nothing says that a file's outermost object is a row.
func (t *table) mayBeWrapper(source *records) bool {
	fitsTable := !slices.ContainsFunc(t.keys, func(k key) bool { return !k.hasGivenType })
	return t.reader.records == "" && !source.sawArray && !promisesLines(t.file.Name) && !fitsTable
}

// observeRow has a string stay text unless it is a date, since JSON would have had a number or a boolean for one.
func (t *table) observeRow(source *rowReader) {
	position := source.Position()
	for i, cell := range source.cells {
		if isNested(source.written[i]) && !t.keys[i].hasGivenType {
			t.keys[i].isJSON = true
		}
		cell.Literal = cell.Quoted && cell.LooksLike() != rows.Date && !slices.Contains(t.options.Nulls, string(cell.Text))
		t.survey.Observe(i, cell, max(position.Line, 1))
	}
}

func (t *table) plan() (err error) {
	if len(t.keys) == 0 {
		return nil
	}
	err = t.checkNames()
	switch {
	case err != nil && t.guessed:
		return format.ErrGuessBroken // the key may come later
	case err != nil:
		return err
	case t.guessed:
		t.columns, err = t.survey.Guess()
	default:
		t.columns, err = t.survey.Plan()
	}
	for i := range t.columns {
		if t.keys[i].isJSON {
			t.columns[i].Column = format.Column{Column: rows.Column{Name: t.keys[i].name, Type: rows.JSON, Verified: true}}
		}
	}
	return err
}

// checkNames refuses an option that names a key which no object has.
func (t *table) checkNames() error {
	written := make([]string, len(t.keys))
	for name, i := range t.byName {
		written[i] = strings.TrimSpace(name)
	}
	rows.NameApart(written)
	if err := rows.ApplyRenames(written, t.options.Rename); err != nil {
		return err
	}
	return t.survey.CheckDeclared()
}

// addKey gives a key a column, and returns its index.
func (t *table) addKey(quoted []byte, text string) (int, error) {
	switch {
	case t.guessed:
		return 0, format.ErrGuessBroken
	case t.columns != nil:
		return 0, errors.New("the file has changed while it was read")
	case len(t.keys) == maxColumns:
		return 0, rows.Errorf("the objects have over %d different keys, so those are data and not the names of columns", maxColumns)
	}
	names := make([]string, len(t.keys), len(t.keys)+1)
	for i, k := range t.keys {
		names[i] = k.name
	}
	names = append(names, strings.TrimSpace(strings.ReplaceAll(text, "\x00", "")))
	rows.NameApart(names)
	name := names[len(t.keys):]
	if renamed, _ := rows.ByColumn(name, t.options.Rename, ""); renamed[0] != "" {
		name[0] = renamed[0]
	}
	added := key{quoted: string(quoted), name: name[0]}
	for _, hints := range []map[string]rows.Type{t.options.Widening, t.options.Existing, t.options.Declared} {
		if given, _ := rows.ByColumn(name, hints, ""); len(given) > 0 {
			added.hasGivenType, added.isJSON = true, given[0] == rows.JSON
		}
	}
	t.byName[text] = len(t.keys)
	t.keys = append(t.keys, added)
	t.survey.Add(added.name)
	return len(t.keys) - 1, nil
}

// misfit returns the fault for which a row is rejected whatever the other rows hold, or nil.
func (t *table) misfit(source *rowReader) *rows.Error {
	if t.options.Reject == nil {
		return nil
	}
	for i, cell := range source.cells {
		if fault := t.survey.Misfit(i, cell, 1); fault != nil {
			fault.Position = source.Position()
			return fault
		}
	}
	return nil
}

func (t *table) Columns() []format.Column { return described(t.columns) }

func described(planned []infer.Column) []format.Column {
	columns := make([]format.Column, len(planned))
	for i, c := range planned {
		columns[i] = c.Column
	}
	return columns
}

func (t *table) Layout() string { return "" }

// Open gives rows that are also a [format.Quoter].
func (t *table) Open(types []rows.Type) (format.Rows, error) {
	t.opened = slices.Clone(t.columns)
	for i := range t.opened {
		t.opened[i].Type = types[i]
	}
	return t.openRows(t.options.Reject)
}

func (t *table) PositionOf(row int) (rows.Position, error) {
	source, err := t.openRows(func(*rows.Error, string) error { return nil })
	if err != nil {
		return rows.Position{}, err
	}
	return format.Seek(source, row)
}
