package tablesync

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
)

// refuseOwnSource fails if the copy is the table that is read.
func (j *job) refuseOwnSource(ctx context.Context) error {
	isShared, err := j.isOneDatabase(ctx)
	if err != nil || !isShared || j.source.Table.Table == "" {
		return err
	}
	source, err := j.from.Locate(ctx, j.source.Table)
	if err != nil {
		return err
	}
	isSame, err := j.table.IsNamed(ctx, j.from.Syntax().Table(source))
	if isSame {
		return fault.Permanent(fmt.Errorf("%s would be its own copy; give the copy another name, schema or database", j.table.Name()))
	}
	return err
}

// isOneDatabase reports whether both connections have the same address, whatever their ids and logins.
func (j *job) isOneDatabase(ctx context.Context) (bool, error) {
	from, err := j.attempt.Connection(ctx, j.spec.Source.Connection)
	if err != nil {
		return false, err
	}
	to, err := j.attempt.Connection(ctx, j.spec.Connection)
	return from.Type == to.Type && from.Host == to.Host && from.Port == to.Port && from.Schema == to.Schema && maps.Equal(from.Extra, to.Extra), err
}

// refuseToLoseRows fails if the copy has rows that the last sync meant to stay, and that this one would overwrite or delete.
func (j *job) refuseToLoseRows(ctx context.Context) error {
	var refusal error
	switch {
	case j.isAnothersCopy():
		refusal = fault.Permanent(fmt.Errorf("%s is the copy of another source, kept by task %s; give each source a table of its own, "+
			"or drop the table to start afresh. To rename a task, leave its source as it was for one run", j.table.Name(), j.last.Task))
	case j.last.HasKeys && !j.next.HasKeys && j.mirror.Deletes == tables.DeletesKeep:
		refusal = rows.Errorf("there is no longer a primary key, so %s would be replaced, and lose the deleted rows that it keeps; "+
			"name the columns that identify a row in `keys`, or set `deletes: remove`", j.table.Name())
	default:
		return nil
	}
	hasRows, err := j.hasRows(ctx)
	if err != nil || !hasRows {
		return err
	}
	return refusal
}

// isAnothersCopy reports whether another task, or another item of this run, has filled the copy from another source.
func (j *job) isAnothersCopy() bool {
	if j.last.Source == "" || j.last.Source == j.next.Source {
		return false
	}
	isOtherItem := strings.HasPrefix(j.last.Writer, j.attempt.Run.String()) && j.last.Writer != j.writer()
	return j.last.Task != j.next.Task || isOtherItem
}
