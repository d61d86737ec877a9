package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// A copyBatch is rows that have not been read yet. They go straight into their
// table, where readers do not see them until the commit. It implements [sqldb.Batch].
type copyBatch struct {
	session *session
	source  rows.Reader
	// isRaw says that the values are in binaryForm already.
	isRaw bool
	// count is how many rows the table has taken. A trigger may make that fewer than were sent.
	count int64
	sent  int
}

func (s *session) Stage(_ context.Context, _ sqltext.Name, _ []sqldb.Column, source rows.Reader) (sqldb.Batch, error) {
	return &copyBatch{session: s, source: source}, nil
}

// RawForm implements [sqldb.RawStager].
func (s *session) RawForm() string { return binaryForm }

// StageRaw implements [sqldb.RawStager].
func (s *session) StageRaw(source rows.Reader) sqldb.Batch {
	return &copyBatch{session: s, source: source, isRaw: true}
}

func (b *copyBatch) Count() int64          { return b.count }
func (b *copyBatch) Close(context.Context) {}

// Guard leaves it to the commit to release its savepoint, which spares a round trip while other loads wait for the table.
func (b *copyBatch) Guard(ctx context.Context, write func() error) error {
	return b.session.afterSavepoint(ctx, write)
}

func (b *copyBatch) InsertInto(ctx context.Context, table sqltext.Name, columns []sqldb.Column) error {
	if err := b.copyAll(ctx, table, columns); err != nil {
		return err
	}
	return b.session.advanceSequences(ctx, table, columns)
}

// copyAll uses the binary format if every column has an encoder, and text from the first row that needs it.
func (b *copyBatch) copyAll(ctx context.Context, table sqltext.Name, columns []sqldb.Column) error {
	stream := &copyStream{source: b.source}
	if encoders := b.encodersFor(columns); encoders != nil {
		stream.format = binaryFormat(encoders)
		if err := b.copyIn(ctx, table, columns, stream); err != nil || !stream.holdsRow {
			return err
		}
	}
	text, err := b.session.textFormat(ctx, columns, b.source.Columns())
	if err != nil {
		return err
	}
	return b.copyIn(ctx, table, columns, &copyStream{source: b.source, format: text, holdsRow: stream.holdsRow})
}

// encodersFor returns nil if a column has none.
func (b *copyBatch) encodersFor(columns []sqldb.Column) []binaryEncoder {
	if b.isRaw {
		return slices.Repeat([]binaryEncoder{appendAsItIs}, len(columns))
	}
	encoders := make([]binaryEncoder, len(columns))
	for i, c := range columns {
		encoders[i] = binaryEncoderFor(c.Native)
		if encoders[i] == nil {
			return nil
		}
	}
	return encoders
}

// copyIn sends a stream into the given columns of a table. A row that the server refuses is a [rows.Error].
func (b *copyBatch) copyIn(ctx context.Context, table sqltext.Name, columns []sqldb.Column, stream *copyStream) (err error) {
	s := b.session
	sql := fmt.Sprintf("COPY %s (%s) FROM STDIN%s", syntax.Table(table), sqldb.NameList(syntax, columns), stream.format.options)
	ctx, end := s.startSpan(ctx, "COPY", sql)
	defer func() { end(err) }()
	stream.pending = []byte(stream.format.header)
	tag, err := s.conn.CopyFrom(ctx, stream, sql)
	failure := stream.stop()
	if failure != nil && ctx.Err() == nil {
		return failure
	}
	err = s.explain(ctx, err)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && hasCode(err, dataClass, constraintClass) {
		return b.locateRow(err, refusal, table)
	}
	b.count += tag.RowsAffected()
	b.sent += stream.count
	return err
}

// copyContext reads what follows "COPY table" in an error's context, such as
// `, line 7, column amount: "x"`, whatever the server's language.
var copyContext = regexp.MustCompile(`^\D*(\d+)(?:, \S+ (.*))?`)

// locateRow turns the server's row number into a position in the source.
func (b *copyBatch) locateRow(err error, refusal *pgconn.PgError, table sqltext.Name) error {
	_, where, _ := strings.Cut(refusal.Where, "COPY "+table.Table)
	match := copyContext.FindStringSubmatch(where)
	if match == nil {
		return err
	}
	row, _ := strconv.Atoi(match[1])
	row += b.sent
	position, rereadErr := b.source.PositionOf(row)
	if rereadErr != nil {
		return fmt.Errorf("data row %d: %w", row, err)
	}
	located := &rows.Error{Position: position, Column: refusal.ColumnName, Cause: err.Error()}
	for _, c := range b.source.Columns() {
		if strings.HasPrefix(match[2]+":", c.Name+":") {
			located.Column = c.Name
		}
	}
	if hasCode(err, dataClass) {
		located.Cause += "; " + sqldb.RefusedValueAdvice
	}
	return located
}
