package iris

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"math"
	"time"

	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

// A statement is sent by its id once the server has prepared it, and otherwise as text.
type statement struct {
	text
	conn    *conn
	id      uint32 // 0 until the server holds it
	columns []wire.Column
}

func (c *conn) QueryContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Rows, error) {
	return (&statement{text: parseText(sql, len(args) > 0), conn: c}).QueryContext(ctx, args)
}

func (c *conn) ExecContext(ctx context.Context, sql string, args []driver.NamedValue) (driver.Result, error) {
	return (&statement{text: parseText(sql, len(args) > 0), conn: c}).ExecContext(ctx, args)
}

func (c *conn) Prepare(sql string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), sql)
}

func (c *conn) PrepareContext(ctx context.Context, sql string) (driver.Stmt, error) {
	s := &statement{text: parseText(sql, true), conn: c}
	if !c.canPrepare() {
		return s, nil
	}
	return s, s.prepare(ctx)
}

// canPrepare reports whether Prepare can be used. With some features on, the format of its reply is unknown.
func (c *conn) canPrepare() bool { return c.features&(wire.PackedRows|wire.FastInsert) == 0 }

func (s *statement) source() wire.List { return wire.List{}.Statement(s.sql, len(s.names)) }

func (s *statement) prepare(ctx context.Context) error {
	id := s.conn.newStatement()
	reply, err := s.conn.call(ctx, wire.Prepare, id, s.source())
	if err == nil && s.isQuery {
		err = s.describe(reply)
	}
	if err == nil {
		s.id = id
	}
	return err
}

func (s *statement) describe(reply wire.Message) error {
	r := wire.Reader{Rest: reply.Body}
	s.columns = r.Columns(s.conn.features)
	if r.Err != nil {
		return s.conn.protocolError(r.Err)
	} else if len(s.columns) == 0 {
		return s.conn.protocolError(errors.New("a query has no columns"))
	}
	return nil
}

// Close sends nothing, as no message for it is known. Give pooled connections a limited life.
func (s *statement) Close() error  { return nil }
func (s *statement) NumInput() int { return -1 }

var errNoContext = errors.New("use the method that takes a context")

func (s *statement) Exec([]driver.Value) (driver.Result, error) { return nil, errNoContext }
func (s *statement) Query([]driver.Value) (driver.Rows, error)  { return nil, errNoContext }

// oneSet encodes the arguments of one execution.
func (s *statement) oneSet(args []driver.NamedValue) (wire.List, error) {
	values, err := s.arrange(args)
	if err != nil {
		return nil, err
	}
	return s.conn.appendValues(wire.List{}.Ints(1, len(values)), values)
}

func (s *statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	if !s.isQuery {
		_, err := s.ExecContext(ctx, args)
		return &rows{last: true}, err
	}
	body, err := s.oneSet(args)
	if err != nil {
		return nil, err
	}
	seconds := 0
	if deadline, ok := ctx.Deadline(); ok { // the socket's deadline fires first; this timeout stops the query on the server
		seconds = int(math.Ceil(time.Until(deadline).Seconds())) + 1
	}
	page, id, err := s.firstPage(ctx, body.Ints(seconds, 0))
	if err != nil {
		return nil, err
	}
	r := &rows{ctx: ctx, conn: s.conn, id: id, columns: s.columns}
	return r, r.take(page)
}

// firstPage runs a query and returns its first page. It uses a prepared id only once, since the id also names the
// cursor, which the caller may still be reading.
func (s *statement) firstPage(ctx context.Context, values wire.List) (page wire.Message, id uint32, err error) {
	c := s.conn
	id = s.id
	s.id = 0
	if id != 0 {
		page, err = c.exchange(ctx, wire.PreparedQuery, id, values)
		if err != nil || page.Code != wire.StatementGone {
			return page, id, err
		}
	}
	id = c.newStatement()
	description, err := c.call(ctx, wire.DirectQuery, id, append(s.source(), values...))
	if err == nil {
		err = s.describe(description)
	}
	if err == nil {
		page, err = c.await(ctx, nil, nil)
	}
	return page, id, err
}

func (s *statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	if s.isQuery {
		return driver.RowsAffected(0), s.discardRows(ctx, args)
	}
	if len(args) == 1 {
		if sets, ok := args[0].Value.([][]any); ok {
			count, err := s.batch(ctx, sets)
			return driver.RowsAffected(count), err
		}
	}
	values, err := s.oneSet(args)
	if err != nil {
		return nil, err
	}
	count, err := s.update(ctx, values, 1)
	return driver.RowsAffected(count), err
}

// discardRows reads to the end, as an error may come with any page.
func (s *statement) discardRows(ctx context.Context, args []driver.NamedValue) error {
	result, err := s.QueryContext(ctx, args)
	for row := make([]driver.Value, len(s.columns)); err == nil; {
		err = result.Next(row)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
