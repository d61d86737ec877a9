package stdsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// A batch is sent at whichever of these it reaches first.
const (
	directRows  = 1000
	directBytes = 4 << 20
)

// storedRows is a feed as [sqldb.Rows].
type storedRows struct {
	sqldb.Numbered
	feed   *feed
	values [][]byte
	buffer []byte
	err    error
}

func (r *storedRows) Next() bool {
	var row []any
	row, r.err = r.feed.next()
	r.values = r.values[:0]
	r.buffer = append(r.buffer[:0], 0) // never nil, which would be NULL
	for _, value := range row {
		if text, ok := value.(string); ok {
			r.buffer = append(r.buffer, text...)
			r.values = append(r.values, r.buffer[len(r.buffer)-len(text):])
		} else {
			r.values = append(r.values, nil)
		}
	}
	return row != nil
}

func (r *storedRows) Values() [][]byte { return r.values }
func (r *storedRows) Err() error       { return r.err }

// spool does not use the session. Unless it fails, applySpooled must follow.
func (w *write) spool(f *feed) (err error) {
	w.spooled, err = sqldb.Spool(&storedRows{feed: f}, len(f.columns))
	if err != nil {
		return err
	}
	w.count = f.count
	w.want, err = f.pickTypes()
	if err != nil {
		_ = w.spooled.Close()
		w.spooled = nil
	}
	return err
}

// storeDirectly measures text and decimals, since the server's word on an expression's size cannot be relied on.
func (w *write) storeDirectly(ctx context.Context, query *sqltext.Statement) (int64, error) {
	err := w.Read(ctx, query, func(columns []sqldb.Column, rows sqldb.Rows) error {
		for i, c := range columns {
			if limits := w.engine.limitsOf(c.Type); limits.Holds == csvfile.Text && limits.Length > 0 || limits.Holds == csvfile.Decimal && limits.Scaled {
				columns[i].Type = ""
			}
		}
		feed, err := w.newFeed(sqldb.Load{Columns: columns, Rows: rows, Replace: true})
		if err != nil {
			return err
		}
		return w.spool(feed)
	})
	if bad, ok := errors.AsType[*csvfile.Error](err); ok {
		return 0, fault.Permanent(fmt.Errorf("column %q of the result: %s", bad.Column, bad.Cause))
	} else if err != nil {
		if w.spooled != nil {
			_ = w.spooled.Close()
		}
		return 0, err
	}
	return w.count, w.applySpooled(ctx)
}

func (w *write) applySpooled(ctx context.Context) error {
	defer w.spooled.Close()
	err := w.refuseCascades(ctx)
	switch {
	case err != nil:
	case !w.exists, w.replace && w.isTemporary(): // made anew, to renew its stamp
		err = w.create(ctx)
	case w.replace:
		return w.reshape(ctx)
	default:
		err = w.widenOnly(ctx)
	}
	if err == nil && w.merge == nil { // a merge has DDL of its own first
		err = w.begin(ctx)
	}
	if err != nil {
		return err
	}
	return w.moveRows(ctx)
}

// widenOnly refuses to make a float of a decimal column whose rows stay, which would round them.
func (w *write) widenOnly(ctx context.Context) error {
	for _, c := range w.want {
		if old := w.columns[indexOf(w.columns, c.Name)]; !w.engine.grows(old.Type, c.Type) {
			return &csvfile.Error{Column: c.Name, Cause: "a value has more digits than " + old.Type + " can grow to; round it first"}
		}
	}
	return w.widen(ctx, w.want)
}

func (e *Engine) grows(from, to string) bool {
	return from == to || e.pickedText(from) && e.pickedText(to) || e.PickedDecimal(from) && e.PickedDecimal(to)
}

func (w *write) create(ctx context.Context) error {
	generated := make([]Column, len(w.generated))
	for i, c := range w.generated {
		generated[i] = (Column{Name: c.Name, Type: c.Type, Constraints: c.Constraints, Key: c.Key})
		if c.Type == "" {
			generated[i].Type = w.engine.FileTypes[c.Holds]
		}
	}
	statements := []string{w.engine.Direct.Create(w.name, w.want, generated, w.count, w.newStamp(w.count))}
	if w.exists {
		statements = slices.Insert(statements, 0, "DROP TABLE "+w.sql)
	}
	if err := w.define(ctx, statements...); err != nil {
		return fmt.Errorf("create %s: %w", w.shown, err)
	}
	w.undo = append(w.undo, "DROP TABLE "+w.sql)
	w.replace = false // it has no rows to delete
	return nil
}

// stageForMerge puts the rows in a table of their own, so that keys compare as the server compares them.
func (w *write) stageForMerge(ctx context.Context, keys []Column) (table string, _ error) {
	e := w.engine
	// The name is the target's own, so its next merge drops what a lost attempt left.
	name := sqltext.Name{Schema: w.name.Schema, Table: sqldb.TemporaryPrefix + "merge_" + digest(strings.ToLower(w.name.Table))}
	table = e.Table(name)
	drop := "DROP TABLE IF EXISTS " + table
	w.after = append(w.after, drop)
	err := w.define(ctx, drop, e.Direct.Create(name, w.want, nil, w.count, w.newStamp(w.count)), fill(e.Direct.Index, table, e.names(keys)))
	if err == nil {
		err = w.begin(ctx)
	}
	if err != nil {
		return "", err
	}
	return table, w.insertSpooled(ctx, table, w.want)
}

func (w *write) insertSpooled(ctx context.Context, table string, columns []Column) error {
	e := w.engine
	text := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, e.names(columns), e.list(columns, "?", ", "))
	err := w.observe(ctx, &sqltext.Statement{Verb: "INSERT", Redacted: text}, func() error {
		statement, err := w.conn.PrepareContext(ctx, text)
		if err != nil {
			return w.explain(ctx, err)
		}
		defer statement.Close()
		return w.sendSpooled(ctx, statement)
	})
	if err != nil {
		return fmt.Errorf("write the rows of %s: %w", w.shown, err)
	} else if w.filled != nil {
		return w.filled(fmt.Sprintf("(SELECT %s FROM %s) AS filled", e.names(w.finalOrder(columns)), table))
	}
	return nil
}

func (w *write) sendSpooled(ctx context.Context, statement *sql.Stmt) error {
	direct, rows := w.engine.Direct, w.spooled
	limits := make([]Limits, len(w.want))
	for i, c := range w.want {
		limits[i] = w.engine.limitsOf(c.Type)
	}
	var batch [][]any
	var cells []any
	for more, size := true, 0; more; {
		more = rows.Next()
		if more {
			for i, value := range rows.Values() {
				cells, size = append(cells, nil), size+len(value)
				if value != nil {
					cells[len(cells)-1] = direct.Bind(value, limits[i])
				}
			}
			batch = append(batch, cells[len(cells)-len(limits):])
		}
		if len(batch) == 0 || more && len(batch) < directRows && size < directBytes {
			continue
		}
		if err := direct.Insert(ctx, statement, batch); err != nil {
			return fmt.Errorf("among rows %d to %d: %w", rows.Count-len(batch)+1, rows.Count, w.explain(ctx, err))
		}
		batch = batch[:0]
		cells = cells[:0]
		size = 0
	}
	return rows.Err()
}
