package sqltask

import (
	"context"
	"errors"
	"fmt"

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
			_, _, err = target.Load(ctx, database.ReportingProgress(c.attempt, reader))
			return err
		}
		switch {
		case from.Frame.Key != "":
			return c.readFrame(ctx, from.Frame, write)
		case !from.IsTable():
			return readValues(from, spec.Columns, target.Columns(), write)
		default:
			return c.readTable(ctx, from.Dataset, spec.Connection, write)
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

// readTable uses the target's own session for a source on the same connection.
func (c *copier) readTable(ctx context.Context, from *tasks.Dataset, targetConnection string, consume consumer) (err error) {
	session := c.session
	if from.Table.Connection != targetConnection {
		session, err = database.Open(ctx, c.dialects, c.attempt, from.Table.Connection)
		if err != nil {
			return err
		}
		defer session.Close(ctx)
	}
	selection, err := database.Select(ctx, c.attempt, session, from.Table.Connection, from.Table.Name, from.Selection)
	if err != nil {
		return err
	}
	return database.ReadInto(ctx, session, c.session, selection.Rows(), consume)
}
