package stdsql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// batchBytes is the size at which an INSERT is sent.
const batchBytes = 256 << 10

// scratch names a scratch table, and returns what drops it.
func (t *table) scratch(ctx context.Context, purpose string) (_ sqltext.Name, drop func()) {
	name := t.engine.Scratch(t.name.Schema, "sluice_"+purpose+"_rows")
	// If this fails the session is lost, and the table with it.
	return name, func() { _ = t.send(ctx, fill(t.engine.DropScratch, t.engine.Table(name))) }
}

// Load first puts the rows in a scratch table. Their size is then known before a type
// is picked, and a bad row is found before any DDL, which some databases cannot take back.
func (t *table) Load(ctx context.Context, load sqldb.Load) (int64, error) {
	e := t.engine
	feed, err := t.newFeed(load)
	if err != nil {
		return 0, err
	}
	w := &write{table: t, replace: load.Replace, merge: load.Merge, generated: load.Generated}
	w.where, _ = load.Where.(*sqltext.Statement)
	if e.Direct != nil {
		if err := w.spool(feed); err != nil {
			return 0, err
		}
		return w.count, w.applySpooled(ctx)
	}
	name, drop := t.scratch(ctx, "new")
	stage := e.Table(name)
	if err := t.send(ctx, fill(e.CreateScratch, stage, e.definitions(feed.stageColumns()))); err != nil {
		return 0, err
	}
	defer drop()
	if err := t.fillStage(ctx, stage, feed); err != nil {
		return 0, err
	}
	w.stage = stage
	w.count = feed.count
	w.want, err = feed.pickTypes()
	if err != nil {
		return 0, err
	}
	return w.count, w.apply(ctx)
}

// A feed checks and measures rows on their way to the stage.
type feed struct {
	*table
	rows    sqldb.Rows
	columns []Column // whose Type is empty until the rows have been measured
	limits  []Limits
	digits  []Digits
	lengths []int // in bytes, which are never fewer than characters
	row     []any
	count   int64
}

func (t *table) newFeed(load sqldb.Load) (*feed, error) {
	e, n := t.engine, len(load.Columns)
	f := &feed{table: t, rows: load.Rows, digits: make([]Digits, n), lengths: make([]int, n), row: make([]any, n)}
	for _, c := range load.Columns {
		if err := e.CheckName(c.Name); err != nil {
			return nil, fault.Permanent(fmt.Errorf("%w; give the column another name with `rename`", err))
		}
		var old Column
		if i := indexOf(t.columns, c.Name); i >= 0 {
			old = t.columns[i]
		} else if t.exists && !load.Replace {
			return nil, fault.Permanent(fmt.Errorf("%s has no column %q", t.shown, c.Name))
		}
		if t.exists && !load.Replace || old.Pinned && (c.Type == "" || e.Retype == "") || e.Direct != nil && (old.Pinned || old.Automatic) {
			c.Type = old.Type
		} else if c.Type == "" && c.Holds != csvfile.Decimal {
			c.Type = e.FileTypes[c.Holds]
		}
		limits := e.limitsOf(c.Type)
		// A decimal column of Sluice's own choosing grows with its numbers.
		grows := c.Type == old.Type && e.PickedDecimal(c.Type) && !old.Pinned && !old.Automatic && e.Retype != ""
		switch {
		case e.pickedText(c.Type) && (c.Type == old.Type || c.Type == e.FileTypes[csvfile.Text]): // and so does text
			c.Type = ""
			limits = Limits{}
		case grows || c.Type == "" && c.Holds == csvfile.Decimal && (!t.exists || load.Replace):
			c.Type = ""
			limits = Limits{Holds: csvfile.Decimal}
		case c.Type == "":
			c.Type = " " // SQLite's column of no type
		}
		f.columns = append(f.columns, Column{Name: c.Name, Type: c.Type, Constraints: c.Constraints, Key: c.Key})
		f.limits = append(f.limits, limits)
	}
	return f, nil
}

// stageColumns are text, except where INSERT can fill a type of Sluice's own choosing: a row of
// InnoDB has room for only some 400 columns of text.
func (f *feed) stageColumns() []Column {
	columns := slices.Clone(f.columns)
	for i, c := range columns {
		if f.engine.Bulk != nil || c.Type == "" || !slices.Contains(f.engine.FileTypes, c.Type) {
			columns[i].Type = f.engine.FileTypes[csvfile.Text]
		}
	}
	return columns
}

// next returns a row of strings and nils, or nil at the end.
func (f *feed) next() ([]any, error) {
	if !f.rows.Next() {
		return nil, f.rows.Err()
	}
	for i, value := range f.rows.Values() {
		f.row[i] = nil
		if value == nil {
			continue
		}
		text := f.storedForm(string(value), f.limits[i].Holds)
		cause := ""
		switch err := sqltext.CheckText(text); {
		case err != nil:
			cause = err.Error()
		case f.columns[i].Type == "" && f.limits[i].Holds == csvfile.Text:
			f.lengths[i] = max(f.lengths[i], len(value))
		case f.columns[i].Type == "":
			f.digits[i].add(value)
		case !f.limits[i].keeps(value):
			cause = sqldb.WouldChange(value, f.columns[i].Type)
		}
		if cause != "" {
			return nil, &csvfile.Error{Line: f.rows.Line(), Column: f.columns[i].Name, Cause: cause}
		}
		f.row[i] = text
	}
	f.count++
	return f.row, nil
}

// storedForm makes 1 and 0 of a boolean, and moves a zoned time to UTC.
func (f *feed) storedForm(text string, holds csvfile.Type) string {
	switch {
	case holds == csvfile.Text:
	case text == "true":
		return "1"
	case text == "false":
		return "0"
	case holds == csvfile.TimestampTZ:
		if moment, err := time.Parse(timestampLayout+"Z07:00", text); err == nil {
			return moment.UTC().Format(f.engine.ZonedTime)
		}
	}
	return text
}

// pickTypes gives each measured column a type, which is never narrower than one picked before.
func (f *feed) pickTypes() ([]Column, error) {
	for i := range f.columns {
		c, digits := &f.columns[i], f.digits[i]
		if c.Type != "" {
			c.Type = strings.TrimSpace(c.Type)
			continue
		}
		var before Limits
		if j := indexOf(f.table.columns, c.Name); j >= 0 && (f.engine.PickedDecimal(f.table.columns[j].Type) || f.engine.pickedText(f.table.columns[j].Type)) {
			before = f.engine.limitsOf(f.table.columns[j].Type)
		}
		if f.limits[i].Holds == csvfile.Text {
			c.Type = f.engine.Text(max(f.lengths[i], before.Length))
			continue
		}
		digits.Fraction = max(digits.Fraction, before.Scale)
		c.Type = f.engine.Decimal(digits)
		if c.Type == "" {
			return nil, &csvfile.Error{Column: c.Name, Cause: fmt.Sprintf(
				"no decimal type of this database holds %d digits before the point and %d after; make it text with `columns`", digits.Whole, digits.Fraction)}
		}
	}
	return f.columns, nil
}

func (t *table) fillStage(ctx context.Context, stage string, f *feed) error {
	e := t.engine
	if e.Bulk != nil {
		names := make([]string, len(f.columns))
		for i, c := range f.columns {
			names[i] = c.Name
		}
		return e.Bulk(ctx, t.conn, stage, names, f.next)
	}
	batch := []byte("INSERT INTO " + stage + " VALUES ")
	for start := len(batch); ; {
		row, err := f.next()
		if err != nil {
			return err
		}
		if len(batch) > start && (row == nil || len(batch) >= batchBytes) {
			err = t.send(ctx, string(batch[:len(batch)-1]))
			batch = batch[:start]
		}
		if err != nil || row == nil {
			return cmp.Or(err, ctx.Err())
		}
		batch = append(batch, '(')
		for _, value := range row {
			if text, ok := value.(string); ok {
				batch = append(append(batch, e.String(text)...), ',')
			} else {
				batch = append(batch, "NULL,"...)
			}
		}
		batch = append(batch[:len(batch)-1], "),"...)
	}
}
