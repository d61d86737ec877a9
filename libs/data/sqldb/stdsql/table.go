package stdsql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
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
	sql     string       // the name, quoted
	shown   string
	exists  bool
	stamp   string
	columns []Column
	// views has those that read the table, at whatever remove.
	views []view
}

func (s *session) locate(ctx context.Context, name sqltext.Name) (_ sqltext.Name, err error) {
	if name.Schema == "" {
		name.Schema, err = s.lookUpOne(ctx, s.engine.DefaultSchema)
		if err == nil && name.Schema == "" {
			err = fault.Permanent(fmt.Errorf("connection %q names no database for table %s", s.target.ID, name.Table))
		}
	}
	return name, err
}

// LockTable takes a lock that holds up no reader. It creates a missing schema.
func (s *session) LockTable(ctx context.Context, text string, writer record.TaskID) (sqldb.Table, error) {
	e := s.engine
	name, err := e.ParseName(text)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("table: %w", err))
	}
	if err := s.checkLexing(ctx); err != nil {
		return nil, err
	}
	name, err = s.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &table{session: s, writer: writer, name: name, sql: e.Table(name), shown: text}
	if err := s.lock(ctx, t.sql); err != nil {
		return nil, err
	}
	if e.CreateSchema == "" && e.Direct == nil && !strings.EqualFold(name.Schema, "main") {
		return nil, fault.Permanent(fmt.Errorf("table: this database has no schemas, so write %q in place of %q", name.Table, text))
	} else if e.CreateSchema != "" {
		if err := s.ensure(ctx, e.SchemaExists, name, fill(e.CreateSchema, e.Quote(name.Schema))); err != nil {
			return nil, err
		}
	}
	found, err := s.catalog(ctx, e.FindTable, name)
	if err != nil || len(found) == 0 {
		return t, err
	} else if found[0][1] != "" {
		return nil, fault.Permanent(fmt.Errorf("%s %s", text, found[0][1]))
	}
	t.exists = true
	t.stamp = found[0][0]
	t.columns, err = s.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := t.resumeReshape(ctx); err != nil {
		return nil, err
	}
	return t, t.findViews(ctx)
}

func (s *session) describe(ctx context.Context, name sqltext.Name) (columns []Column, _ error) {
	rows, err := s.lookUp(ctx, s.engine.Describe(name))
	for _, row := range rows {
		columns = append(columns, s.engine.ColumnOf(row))
	}
	return columns, err
}

func (t *table) Name() string { return t.shown }
func (t *table) Exists() bool { return t.exists }

func (t *table) Columns() []sqldb.Column {
	columns := make([]sqldb.Column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = sqldb.Column{
			Name: c.Name, Type: c.Type, Holds: t.engine.limitsOf(c.Type).Holds, Automatic: c.Automatic,
			Pinned: c.Pinned, Settled: c.Pinned || !t.engine.picked(c.Type),
		}
	}
	return columns
}

func (t *table) Claim(ctx context.Context) (sqldb.Claim, error) {
	return t.claim(ctx, t.name.Schema, t.writer)
}

// A table that Sluice creates gets a stamp, of when, by which task and with how many rows.
var stampParts = regexp.MustCompile(`Written by Sluice at (\S+) by task (\w+) with (\d+) rows`)

func (t *table) writerKey() string {
	return digest(fmt.Sprint(t.writer.Run, t.writer.Item, " ", t.writer.Task))
}

func (t *table) newStamp(rows int64) string {
	return fmt.Sprintf("Written by Sluice at %s by task %s with %d rows", time.Now().UTC().Format(time.RFC3339), t.writerKey(), rows)
}

// HoldsOnlyOwnRows goes by the number of rows, as these databases do not say who wrote one.
// The table is empty if the attempt was lost after DDL had committed.
func (t *table) HoldsOnlyOwnRows(ctx context.Context) (bool, error) {
	stamp := stampParts.FindStringSubmatch(t.stamp)
	if stamp == nil || stamp[2] != t.writerKey() {
		return false, nil
	}
	count, err := t.lookUpOne(ctx, "SELECT COUNT(*) FROM "+t.sql)
	return count == stamp[3] || count == "0", err
}

func (t *table) HasFewerRowsThan(ctx context.Context, rows int64) (bool, error) {
	count, err := t.count(ctx, "SELECT COUNT(*) FROM "+t.sql)
	return count < rows, err
}

func (s *session) count(ctx context.Context, query string) (int64, error) {
	text, err := s.lookUpOne(ctx, query)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}

func (s *session) HasTable(ctx context.Context, text string) (bool, error) {
	name, err := s.engine.ParseName(text)
	if err != nil {
		return false, err
	}
	name, err = s.locate(ctx, name)
	if err != nil {
		return false, err
	}
	found, err := s.catalog(ctx, s.engine.FindTable, name)
	return len(found) > 0, err
}

func (s *session) DropTemporary(ctx context.Context, isDue func(sqldb.Temporary) bool) (dropped int, _ error) {
	rows, err := s.lookUp(ctx, s.engine.Temporaries)
	for _, row := range rows {
		temporary := sqldb.Temporary{Name: row[1]}
		if stamp := stampParts.FindStringSubmatch(row[2]); stamp != nil {
			temporary.Written, _ = time.Parse(time.RFC3339, stamp[1]) // zero if someone has edited it
		}
		if !isDue(temporary) {
			continue
		}
		if err := s.send(ctx, "DROP TABLE IF EXISTS "+s.engine.Table(sqltext.Name{Schema: row[0], Table: row[1]})); err == nil {
			dropped++
		} else if ctx.Err() != nil {
			return dropped, err
		} else {
			s.log.Printf("%s is left for a later run to drop: %v", row[1], err)
		}
	}
	return dropped, err
}

func indexOf(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// list spells each column by a pattern of (name, type), and joins them.
func (e *Engine) list(columns []Column, pattern, separator string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = fill(pattern, e.Quote(c.Name), c.Type)
	}
	return strings.Join(items, separator)
}

func (e *Engine) names(columns []Column) string       { return e.list(columns, "%[1]s", ", ") }
func (e *Engine) definitions(columns []Column) string { return e.list(columns, "%[1]s %[2]s", ", ") }
