package stdsql

import (
	"cmp"
	"context"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// An Inserter adds rows to a table by its database's fastest means, and counts them.
type Inserter interface {
	Insert(ctx context.Context, table sqltext.Name, columns []sqldb.Column, source rows.Reader) (int64, error)
}

// Direct stages rows outside the database, which then writes each of them once.
type Direct struct {
	conn     *Conn
	inserter Inserter
}

// NewDirect returns the stager of a connection.
func NewDirect(conn *Conn, inserter Inserter) *Direct { return &Direct{conn: conn, inserter: inserter} }

// Stage implements [sqldb.Writer] with a local file. The rows' number and size are then known before a
// table is made for them, and a bad row is found before any DDL, which some databases cannot take back.
func (d *Direct) Stage(ctx context.Context, _ sqltext.Name, _ []sqldb.Column, source rows.Reader) (sqldb.Batch, error) {
	batch := &spooledBatch{Direct: d, source: source}
	var err error
	batch.spooled, err = rows.Spool(rows.Watch(source, func([][]byte) error {
		batch.count++
		return ctx.Err()
	}))
	return batch, err
}

// A spooledBatch is rows in a file.
type spooledBatch struct {
	*Direct
	source  rows.Reader
	spooled *rows.Spooled
	count   int64
}

func (b *spooledBatch) Count() int64                                      { return b.count }
func (b *spooledBatch) Close(context.Context)                             { _ = b.spooled.Close() }
func (b *spooledBatch) Guard(_ context.Context, write func() error) error { return write() }

func (b *spooledBatch) InsertInto(ctx context.Context, table sqltext.Name, columns []sqldb.Column) error {
	_, err := b.insert(ctx, table, columns, replayed{b.spooled, b.source})
	return err
}

// replayed is rows that come back from a file, and keep the positions that they had in their source.
type replayed struct {
	rows.Reader
	source rows.Reader
}

func (r replayed) PositionOf(row int) (rows.Position, error) { return r.source.PositionOf(row) }

// Unstaged is [sqldb.Streamer.Stream] for a database in which a long write holds up no reader.
func (d *Direct) Unstaged(source rows.Reader) sqldb.Batch {
	return &streamedBatch{Direct: d, source: source}
}

// A streamedBatch is rows that have not been read yet.
type streamedBatch struct {
	*Direct
	source rows.Reader
	count  int64
}

func (b *streamedBatch) Count() int64          { return b.count }
func (b *streamedBatch) Close(context.Context) {}

func (b *streamedBatch) Guard(ctx context.Context, write func() error) error {
	if err := b.conn.Change(ctx, "SAVEPOINT sluice"); err != nil {
		return err
	}
	err := write()
	if err == nil || b.source.Err() == nil {
		return err
	}
	return cmp.Or(b.conn.Send(ctx, "ROLLBACK TO SAVEPOINT sluice"), err)
}

func (b *streamedBatch) InsertInto(ctx context.Context, table sqltext.Name, columns []sqldb.Column) (err error) {
	b.count, err = b.insert(ctx, table, columns, b.source)
	return err
}

// insert gives all the inserter's statements one transaction and one span.
func (d *Direct) insert(ctx context.Context, table sqltext.Name, columns []sqldb.Column, source rows.Reader) (count int64, err error) {
	if err := d.conn.Begin(ctx); err != nil {
		return 0, err
	}
	err = d.conn.Observe(ctx, sqltext.Own("INSERT INTO "+d.conn.server.Syntax().Table(table)), func() error {
		count, err = d.inserter.Insert(ctx, table, columns, source)
		return err
	})
	return count, err
}

// A Packet is some rows in the form in which one statement sends them.
type Packet interface {
	// Add appends a row, and reports whether the packet is full.
	Add(values [][]byte) (full bool)
	// Send sends the rows, of which there are so many, and empties the packet.
	Send(ctx context.Context, count int) error
}

// A PacketError is the failure to send a [Packet].
type PacketError struct {
	// Before counts the rows that came before the packet.
	Before int
	Cause  error
}

func (e *PacketError) Error() string { return e.Cause.Error() }
func (e *PacketError) Unwrap() error { return e.Cause }

// SendPackets fills one packet while the other is being sent, so that the database need not wait for rows. It counts them.
func SendPackets(ctx context.Context, source rows.Reader, filling, other Packet) (int64, error) {
	outcome := make(chan error, 1) // of the packet that was sent last
	outcome <- nil
	total := 0
	for more := true; more; {
		count := 0
		for full := false; more && !full; {
			more = source.Next()
			if more {
				full = filling.Add(source.Values())
				count++
			}
		}
		if err := cmp.Or(<-outcome, source.Err()); err != nil || count == 0 {
			return int64(total), err
		}
		go func(packet Packet, before int) { outcome <- sendPacket(ctx, packet, before, count) }(filling, total)
		total += count
		filling, other = other, filling
	}
	return int64(total), <-outcome
}

func sendPacket(ctx context.Context, packet Packet, before, count int) error {
	if err := packet.Send(ctx, count); err != nil {
		return &PacketError{Before: before, Cause: err}
	}
	return nil
}
