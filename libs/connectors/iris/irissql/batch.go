package irissql

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// Rows are sent at whichever of these they reach first.
const (
	batchRows  = 1000
	batchBytes = 4 << 20
)

const loneZeroByte = "a single zero byte is how IRIS writes an empty value, so it would come back empty; make the column text with `columns`"

// A batch is rows in a local file. It implements [sqldb.Batch].
type batch struct {
	session *session
	spooled *rows.Spooled
	count   int64
}

// Stage does not use the session, since no table of IRIS's is private to one.
func (s *session) Stage(_ context.Context, _ sqltext.Name, columns []sqldb.Column, source rows.Reader) (_ sqldb.Batch, err error) {
	b := &batch{session: s}
	b.spooled, err = rows.Spool(rows.Watch(source, func(values [][]byte) error {
		b.count++
		for i, value := range values {
			if columns[i].Type == rows.Bytes && string(value) == `\x00` {
				return &rows.Error{Position: source.Position(), Column: columns[i].Name, Cause: loneZeroByte}
			}
		}
		return nil
	}))
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (b *batch) Count() int64                                      { return b.count }
func (b *batch) Close(context.Context)                             { _ = b.spooled.Close() }
func (b *batch) Guard(_ context.Context, write func() error) error { return write() }

func (b *batch) InsertInto(ctx context.Context, table sqltext.Name, columns []sqldb.Column) error {
	s := b.session
	if err := s.Begin(ctx); err != nil {
		return err
	}
	parameters := sqldb.List(columns, func(sqldb.Column) string { return "?" })
	insert := sqltext.Own(fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", syntax.Table(table), sqldb.NameList(syntax, columns), parameters))
	return s.Observe(ctx, insert, func() error {
		statement, err := s.Driver().PrepareContext(ctx, insert.SQL)
		if err != nil {
			return s.Explain(ctx, err)
		}
		defer statement.Close()
		return b.send(ctx, statement, columns)
	})
}

func (b *batch) send(ctx context.Context, statement *sql.Stmt, columns []sqldb.Column) error {
	var pending [][]any
	var cells []any
	size := 0
	flush := func() error {
		if err := b.session.driver.insert(ctx, statement, pending); err != nil {
			return fmt.Errorf("among rows %d to %d: %w", b.spooled.Count-len(pending)+1, b.spooled.Count, b.session.Explain(ctx, err))
		}
		pending = pending[:0]
		cells = cells[:0]
		size = 0
		return nil
	}
	for b.spooled.Next() {
		for i, value := range b.spooled.Values() {
			cells = append(cells, argument(value, &columns[i]))
			size += len(value)
		}
		pending = append(pending, cells[len(cells)-len(columns):])
		if len(pending) < batchRows && size < batchBytes {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	if b.spooled.Err() != nil || len(pending) == 0 {
		return b.spooled.Err()
	}
	return flush()
}

// argument leaves decimals as text, which every driver sends exactly.
func argument(value []byte, column *sqldb.Column) any {
	switch {
	case column.Limits.FloatBits > 0:
		return stdsql.Argument(value, rows.Float)
	case column.Type == rows.TimestampTZ:
		value = bytes.TrimSuffix(value, []byte("+00:00"))
	}
	return stdsql.Argument(value, column.Type)
}
