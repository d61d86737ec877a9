package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// table implements [sqldb.Table].
type table struct {
	*session
	writer  record.TaskID
	name    sqltext.Name // with its schema
	shown   string
	exists  bool
	columns []column
}

// LockTable takes an advisory lock, which holds up no reader. It creates a missing schema.
func (s *session) LockTable(ctx context.Context, text string, writer record.TaskID) (sqldb.Table, error) {
	written, err := syntax.ParseName(text)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("table: %w", err))
	}
	t := &table{session: s, writer: writer}
	t.name, err = s.locate(ctx, written)
	if err != nil {
		return nil, err
	}
	t.shown, err = t.nameForLaterTasks(ctx, written)
	if err != nil {
		return nil, err
	}
	if err := t.lock(ctx); err != nil {
		return nil, err
	}
	kind, schemaExists, err := s.relationKind(ctx, t.name)
	switch {
	case err != nil:
	case !schemaExists:
		err = s.createUnlessBeaten(ctx, "CREATE SCHEMA "+syntax.Quote(t.name.Schema))
	case kind == "r" || kind == "p":
		t.exists = true
		t.columns, err = s.columnsOf(ctx, t.name)
	case kind != "":
		err = fault.Permanent(fmt.Errorf("%s is a view or another object that is not a table", t.name))
	}
	return t, err
}

// nameForLaterTasks keeps the author's name, unless only this session would find the
// table by it. A temporary table has to be found under any search path.
func (t *table) nameForLaterTasks(ctx context.Context, written sqltext.Name) (_ string, err error) {
	qualify := t.isTemporary()
	if !qualify && t.ranAuthorSQL {
		qualify, err = t.finds(ctx, `
			SELECT FROM pg_catalog.pg_settings WHERE name = 'search_path' AND (setting <> reset_val OR current_user <> session_user)`)
	}
	if qualify {
		return t.name.String(), err
	}
	return written.String(), err
}

func (t *table) Name() string { return t.shown }
func (t *table) Exists() bool { return t.exists }

func (t *table) Columns() []sqldb.Column {
	columns := make([]sqldb.Column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = c.Column
	}
	return columns
}

func (t *table) isTemporary() bool { return strings.HasPrefix(t.name.Table, sqldb.TemporaryPrefix) }

// A table that Sluice creates gets a comment: stampStart, the time, and the writer.
const stampStart = "Written by Sluice at "

func (t *table) stampEnd() string {
	return fmt.Sprintf(" in run %s, task %s", t.writer.Run, t.writer.Label())
}

// stamp records what the catalog does not: when the table was written, and by which task.
func (t *table) stamp(ctx context.Context) error {
	comment := stampStart + time.Now().UTC().Format(time.RFC3339) + t.stampEnd()
	return t.send(ctx, "COMMENT ON TABLE "+syntax.Table(t.name)+" IS "+syntax.String(comment))
}

// stampedBy returns the transaction in which the writer stamped the table, or "" if it has not.
func (t *table) stampedBy(ctx context.Context) (xid string, err error) {
	rows, err := t.lookUp(ctx, `
		SELECT description, xmin FROM pg_catalog.pg_description
		WHERE objoid = $1::regclass AND classoid = 'pg_catalog.pg_class'::regclass AND objsubid = 0`, syntax.Table(t.name))
	if err != nil || len(rows) == 0 || !strings.HasSuffix(rows[0][0], t.stampEnd()) {
		return "", err
	}
	return rows[0][1], nil
}

// restamp renews the writer's own stamp, and leaves any other comment alone.
func (t *table) restamp(ctx context.Context) error {
	if xid, err := t.stampedBy(ctx); err != nil || xid == "" {
		return err
	}
	return t.stamp(ctx)
}

func (t *table) HoldsOnlyOwnRows(ctx context.Context) (bool, error) {
	xid, err := t.stampedBy(ctx)
	if err != nil || xid == "" {
		return false, err
	}
	others, err := t.finds(ctx, "SELECT FROM "+syntax.Table(t.name)+" WHERE NOT xmin = $1::xid", xid)
	return !others, err
}

func (t *table) HasFewerRowsThan(ctx context.Context, rows int64) (bool, error) {
	readable, err := t.finds(ctx, "SELECT WHERE pg_catalog.has_any_column_privilege($1::regclass, 'SELECT')", syntax.Table(t.name))
	if err != nil || !readable || rows == 0 {
		return false, err
	}
	hasEnough, err := t.finds(ctx, fmt.Sprintf("SELECT FROM %s OFFSET %d", syntax.Table(t.name), rows-1))
	return !hasEnough, err
}

// locate adds to a name the schema in which a query would find it or, if it
// does not exist, create it.
func (s *session) locate(ctx context.Context, name sqltext.Name) (sqltext.Name, error) {
	if name.Schema != "" {
		return name, nil
	}
	rows, err := s.lookUp(ctx, `
		SELECT coalesce((SELECT n.nspname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		                 WHERE c.relname = $1 AND c.relpersistence <> 't' AND pg_catalog.pg_table_is_visible(c.oid)), current_schema())`, name.Table)
	if err != nil {
		return name, err
	}
	name.Schema = rows[0][0]
	if name.Schema == "" {
		return name, fault.Permanent(fmt.Errorf("the search path has no schema for table %s; write it as schema.table", name))
	}
	return name, nil
}

// relationKind returns pg_class.relkind, or "" if there is no such relation.
// It reads the catalog itself, since the server's cache of it may be stale
// after a wait.
func (s *session) relationKind(ctx context.Context, name sqltext.Name) (kind string, schemaExists bool, err error) {
	rows, err := s.lookUp(ctx, `
		SELECT c.relkind FROM pg_catalog.pg_namespace n
		LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = $2
		WHERE n.nspname = $1`, name.Schema, name.Table)
	if err != nil || len(rows) == 0 {
		return "", false, err
	}
	return rows[0][0], true, nil
}

// createUnlessBeaten creates a shared object. If another transaction is doing
// the same, the catalog's unique index makes this one wait, and then give way.
func (s *session) createUnlessBeaten(ctx context.Context, ddl string) error {
	err := s.undoable(ctx, func() error {
		_, err := s.exec(ctx, ddl)
		return err
	})
	if hasCode(err, uniqueViolation, duplicateSchema, duplicateTable, duplicateObject) {
		return nil
	}
	return err
}
