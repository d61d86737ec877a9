package sqltask

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/handlers/frame"
	"github.com/sluice-workflows/sluice/libs/handlers/load"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

func (h handlers) load(ctx context.Context, attempt *worker.Attempt, spec *tasks.Load) (template.Value, error) {
	return h.transfer(ctx, attempt, source{&spec.Source, spec.Adapting}, load.Spec{
		Connection: spec.Connection, Table: spec.Table, IfExists: spec.IfExists, ReplaceWhere: spec.ReplaceWhere, Columns: spec.Columns,
		Allowed: load.Allowed{ChangeColumns: spec.ChangeColumns, Empty: spec.AllowEmpty}, Checks: spec.Checks, Rejects: spec.Rejects,
	})
}

func (h handlers) merge(ctx context.Context, attempt *worker.Attempt, spec *tasks.Merge) (template.Value, error) {
	if len(spec.Keys) == 0 {
		return nil, fault.Permanent(errors.New("keys: name at least one column"))
	}
	return h.transfer(ctx, attempt, source{&spec.Source, spec.Adapting}, load.Spec{
		Connection: spec.Connection, Table: spec.Table, Columns: spec.Columns, Checks: spec.Checks, Rejects: spec.Rejects,
		Merge: &tables.Merge{Keys: spec.Keys, OnConflict: tables.OnConflict(spec.OnConflict)},
	})
}

func (h handlers) transfer(ctx context.Context, attempt *worker.Attempt, from source, spec load.Spec) (template.Value, error) {
	session, err := database.Open(ctx, h.dialects, attempt, spec.Connection)
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	table, err := (&copier{h.dialects, attempt, session}).copy(ctx, from, spec)
	if err != nil {
		return nil, err
	}
	attempt.Log.Printf("%s has the source's %s.", table.Name, sqldb.CountRows(table.RowCount))
	return table, nil
}

// A source is a dataset, and how to adapt it to its table.
type source struct {
	*tasks.Dataset
	tasks.Adapting
}

// A copier brings datasets to the database of its session.
type copier struct {
	dialects sqldb.Dialects
	attempt  *worker.Attempt
	session  sqldb.Session
}

// A consumer takes the rows of a source.
type consumer = func(rows.Reader) error

func (c *copier) copy(ctx context.Context, from source, spec load.Spec) (template.Table, error) {
	table, err := load.Write(ctx, c.attempt, c.session, spec, func(ctx context.Context, target *load.Target) error {
		write := func(reader rows.Reader) error {
			reader, err := rows.Rename(rows.WithNulls(reader, from.Nulls), from.Rename)
			if err != nil {
				return err
			}
			_, _, err = target.Load(ctx, c.reportingProgress(reader))
			return err
		}
		switch {
		case from.Frame.Key != "":
			return c.readFrame(ctx, from.Frame, write)
		case !from.IsTable():
			return readValues(from, spec.Columns, target.Columns(), write)
		case from.Table.Connection == spec.Connection:
			return c.readAside(ctx, from.Table.Name, write)
		default:
			return c.readAcross(ctx, from.Table, write)
		}
	})
	if errors.As(err, new(*rows.Error)) {
		return table, fmt.Errorf("source: %w", err)
	}
	return table, err
}

func (c *copier) readFrame(ctx context.Context, from tasks.Frame, consume consumer) error {
	reader, err := frame.Open(ctx, c.attempt.Artifacts, from.Key)
	if err != nil {
		return err
	}
	defer reader.Close()
	return consume(reader)
}

// readAside passes a table through a file, so that consume may use the same session. A
// second session would not do: it could wait for ever on the locks of the first.
func (c *copier) readAside(ctx context.Context, table string, consume consumer) error {
	var spooled *rows.Spooled
	err := c.readTable(ctx, c.session, table, func(reader rows.Reader) (err error) {
		spooled, err = rows.Spool(reader)
		return err
	})
	if spooled != nil {
		defer spooled.Close()
	}
	if err != nil {
		return err
	}
	return consume(spooled)
}

// readAcross streams a table of another connection. Its native types mean something only to the same kind of database.
func (c *copier) readAcross(ctx context.Context, table template.Table, consume consumer) error {
	session, err := database.Open(ctx, c.dialects, c.attempt, table.Connection)
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	return c.readTable(ctx, session, table.Name, func(reader rows.Reader) error {
		columns := slices.Clone(reader.Columns())
		if session.System() != c.session.System() {
			for i := range columns {
				columns[i].Native = ""
			}
		}
		return consume(rows.WithColumns(reader, columns))
	})
}

func (c *copier) readTable(ctx context.Context, session sqldb.Session, name string, consume consumer) error {
	if err := database.RequireInput(ctx, session, c.attempt, name); err != nil {
		return err
	}
	query, err := session.Syntax().WholeTable(name)
	if err != nil {
		return fault.Permanent(fmt.Errorf("source: %w", err))
	}
	return session.Read(ctx, query, consume)
}

func (c *copier) reportingProgress(reader rows.Reader) rows.Reader {
	const rowsPerReport = 256
	var count, size int64
	return rows.Watch(reader, func(values [][]byte) error {
		if count%rowsPerReport == 0 {
			c.attempt.Progress(count, size, 0)
		}
		count++
		for _, value := range values {
			size += int64(len(value))
		}
		return nil
	})
}
