package sqltask

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/handlers/load"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

func (h handlers) load(ctx context.Context, attempt *worker.Attempt, spec *tasks.Load) (template.Value, error) {
	return h.transfer(ctx, attempt, &spec.Source, load.Spec{
		Connection: spec.Connection, Table: spec.Table, IfExists: spec.IfExists, ReplaceWhere: spec.ReplaceWhere, Columns: spec.Columns,
		Allowed: load.Allowed{ChangeColumns: spec.ChangeColumns, Empty: spec.AllowEmpty},
	})
}

func (h handlers) merge(ctx context.Context, attempt *worker.Attempt, spec *tasks.Merge) (template.Value, error) {
	if len(spec.Keys) == 0 {
		return nil, fault.Permanent(errors.New("keys: name at least one column"))
	}
	return h.transfer(ctx, attempt, &spec.Source, load.Spec{
		Connection: spec.Connection, Table: spec.Table, Merge: &sqldb.Merge{Keys: spec.Keys, OnConflict: sqldb.OnConflict(spec.OnConflict)},
	})
}

func (h handlers) transfer(ctx context.Context, attempt *worker.Attempt, source *tasks.Dataset, spec load.Spec) (template.Value, error) {
	session, err := h.dialects.Open(ctx, attempt, spec.Connection)
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	table, err := (&copier{h.dialects, attempt, session}).copy(ctx, source, spec)
	if err != nil {
		return nil, err
	}
	attempt.Log.Printf("%s has the source's %s.", table.Name, sqldb.CountRows(table.RowCount))
	return table, nil
}

// A copier brings datasets to the database of its session.
type copier struct {
	dialects sqldb.Dialects
	attempt  *worker.Attempt
	session  sqldb.Session
}

func (c *copier) copy(ctx context.Context, source *tasks.Dataset, spec load.Spec) (template.Table, error) {
	table, err := load.Land(ctx, c.attempt, c.session, spec, func(ctx context.Context, target *load.Target) error {
		load := func(columns []sqldb.Column, rows sqldb.Rows) error {
			return target.LoadTyped(ctx, columns, &meteredRows{Rows: rows, attempt: c.attempt})
		}
		switch {
		case source.Frame.Key != "":
			return c.readFrame(ctx, source.Frame, spec.Connection, load)
		case !source.IsTable():
			return readValues(source, spec.Columns, target.Columns(), load)
		case source.Table.Connection == spec.Connection:
			return c.readAside(ctx, source.Table.Name, load)
		default:
			return c.readAcross(ctx, source.Table, spec.Connection, load)
		}
	})
	if bad, ok := errors.AsType[*csvfile.Error](err); ok {
		return table, fault.Permanent(errors.New("source: " + placeInRows(bad)))
	}
	return table, err
}

// A consumer takes the rows of a source.
type consumer = func(columns []sqldb.Column, rows sqldb.Rows) error

// readAcross streams a table of another connection. Its own types mean something only to the same kind of database.
func (c *copier) readAcross(ctx context.Context, table template.Table, destination string, consume consumer) error {
	from, fromErr := c.attempt.Connection(ctx, table.Connection)
	to, toErr := c.attempt.Connection(ctx, destination)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	session, err := c.dialects.Open(ctx, c.attempt, table.Connection)
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	return c.readTable(ctx, session, table.Name, func(columns []sqldb.Column, rows sqldb.Rows) error {
		if from.Type != to.Type {
			for i := range columns {
				columns[i].Type = ""
			}
		}
		return consume(columns, rows)
	})
}

func (c *copier) readTable(ctx context.Context, session sqldb.Session, name string, consume consumer) error {
	if err := sqldb.RequireInput(ctx, session, c.attempt, name); err != nil {
		return err
	}
	query, err := session.WholeTable(name)
	if err != nil {
		return fault.Permanent(fmt.Errorf("source: %w", err))
	}
	return session.Read(ctx, query, consume)
}

func placeInRows(fault *csvfile.Error) string {
	switch {
	case fault.Line == 0:
		return fault.Cause
	case fault.Column == "":
		return fmt.Sprintf("row %d: %s", fault.Line, fault.Cause)
	default:
		return fmt.Sprintf("row %d, column %q: %s", fault.Line, fault.Column, fault.Cause)
	}
}

// meteredRows reports the progress of the rows that pass through it.
type meteredRows struct {
	sqldb.Rows
	attempt     *worker.Attempt
	rows, bytes int64
}

func (r *meteredRows) Next() bool {
	if !r.Rows.Next() {
		return false
	}
	if r.rows%256 == 0 {
		r.attempt.Progress(r.rows, r.bytes, 0)
	}
	r.rows++
	for _, value := range r.Values() {
		r.bytes += int64(len(value))
	}
	return true
}
