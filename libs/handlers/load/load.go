// Package load decides what a load does to its table, wherever the rows come from.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A Spec holds the fields of a task that say where its rows go.
type Spec struct {
	Connection string
	// Table is empty for a temporary one.
	Table        string
	IfExists     string
	ReplaceWhere tasks.Code
	// Columns gives types by column name.
	Columns map[string]string
	// Merge, if set, stands in for IfExists. Its keys may be in any letter case.
	Merge *tables.Merge
	// Digest, if set, is given the sum of the rows of a load that is not an append.
	Digest *rows.Digest
	// Allowed counts only where the author has asked to replace rows of a table of their own.
	Allowed Allowed
}

// Allowed says which losses a load that replaces rows may cause.
type Allowed struct{ ChangeColumns, Empty bool }

// Everything is for a table that holds only what the task itself has put there.
var Everything = Allowed{ChangeColumns: true, Empty: true}

// A Source hands its rows to [Target.Load]. If an earlier attempt has appended them, it is
// either not called, or given a target that only compares them.
type Source func(ctx context.Context, target *Target) error

// Write puts the rows of source into the table in one transaction, and returns once that is committed.
func Write(ctx context.Context, attempt *worker.Attempt, session sqldb.Session, spec Spec, source Source) (template.Table, error) {
	if spec.ReplaceWhere != "" && spec.Table == "" {
		return template.Table{}, fault.Permanent(errors.New("replace_where needs a `table`"))
	}
	j := &job{attempt: attempt, spec: spec, session: session, source: source}
	if err := j.parse(ctx); err != nil {
		return template.Table{}, err
	}
	if err := session.Transaction(ctx, sqldb.ReadCommitted, func() error { return j.write(ctx) }); err != nil {
		return template.Table{}, err
	}
	return template.Table{Connection: spec.Connection, Name: j.table.Name(), RowCount: j.count}, nil
}

// A job is one attempt at a load.
type job struct {
	attempt  *worker.Attempt
	spec     Spec
	session  sqldb.Session
	source   Source
	where    *sqltext.Statement
	declared []sqldb.Column

	table *tables.Table
	count int64
}

// parse reads the fields that are in the database's own terms.
func (j *job) parse(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(j.spec.Columns)) {
		column, err := tables.Declare(ctx, j.session, name, j.spec.Columns[name])
		if err != nil {
			return err
		}
		j.declared = append(j.declared, column)
	}
	if j.spec.ReplaceWhere == "" {
		return nil
	}
	scope := sqltext.Scope{Template: j.attempt.Template, Connection: j.spec.Connection}
	source, err := scope.Render("replace_where", j.spec.ReplaceWhere)
	if err != nil {
		return err
	}
	syntax, err := j.session.SyntaxFor(ctx, nil)
	if err != nil {
		return err
	}
	j.where, err = syntax.ParseCondition(source)
	return fault.Permanent(err)
}

func (j *job) write(ctx context.Context) (err error) {
	name := cmp.Or(j.spec.Table, sqldb.TemporaryName(j.attempt.Identity()))
	j.table, err = tables.Lock(ctx, j.session, name, j.writer())
	if err != nil {
		return err
	}
	switch {
	case j.spec.Merge != nil && j.spec.Merge.OnConflict == tables.ConflictFail:
		return j.appendOnce(ctx) // or a retry would meet its own rows
	case j.spec.Merge != nil:
		return j.load(ctx, tables.Load{Merge: j.spec.Merge})
	case j.where != nil:
		return j.load(ctx, tables.Load{Where: j.where})
	case j.spec.Table == "" || j.spec.IfExists == "replace":
		return j.load(ctx, tables.Load{Replace: true})
	case j.spec.IfExists == "append":
		return j.appendOnce(ctx)
	case j.table.Exists():
		// An earlier attempt may have committed, and been lost before it could say so.
		isOwn, err := j.table.HoldsOnlyOwnRows(ctx)
		if err != nil {
			return err
		}
		if !isOwn {
			return fault.Permanent(fmt.Errorf("table %s exists; set `if_exists` to replace or append, or set `replace_where`", j.table.Name()))
		}
	}
	return j.load(ctx, tables.Load{Replace: true})
}

// writer stays the same for a load that must find the table to be its own.
func (j *job) writer() record.TaskID {
	if j.spec.IfExists == "fail" {
		return j.attempt.Identity()
	}
	return j.attempt.LedgerKey()
}

func (j *job) load(ctx context.Context, load tables.Load) error {
	target := j.target(load)
	replacesOwnRows := j.spec.Table == "" || load.Replace && j.spec.IfExists != "replace"
	if replacesOwnRows {
		target.allowed = Everything
	}
	if err := target.findGuarded(ctx); err != nil {
		return err
	}
	return j.fill(ctx, target)
}

func (j *job) target(load tables.Load) *Target {
	return &Target{
		table: j.table, load: load, existing: j.table.Columns(), declared: j.declared, digest: j.spec.Digest,
		reshapes: load.Replace || !j.table.Exists(), allowed: j.spec.Allowed,
	}
}

func (j *job) fill(ctx context.Context, target *Target) error {
	err := j.source(ctx, target)
	j.count = target.count
	return err
}
