package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// A copyBatch is rows that have not been read yet. They go straight into their
// table, where readers do not see them until the commit. It implements [sqldb.Batch].
type copyBatch struct {
	session *session
	source  rows.Reader
	count   int64
}

func (s *session) Stage(_ context.Context, _ sqltext.Name, _ []sqldb.Column, source rows.Reader) (sqldb.Batch, error) {
	return &copyBatch{session: s, source: source}, nil
}

func (b *copyBatch) Count() int64          { return b.count }
func (b *copyBatch) Close(context.Context) {}

func (b *copyBatch) Guard(ctx context.Context, write func() error) error {
	return b.session.undoable(ctx, write)
}

func (b *copyBatch) InsertInto(ctx context.Context, table sqltext.Name, columns []sqldb.Column) (err error) {
	b.count, err = b.session.copyIn(ctx, table, columns, b.source)
	if err != nil {
		return err
	}
	return b.session.advanceSequences(ctx, table, columns)
}

// copyIn streams rows into the given columns of a table, and returns how many. A row that the server refuses is a [rows.Error].
func (s *session) copyIn(ctx context.Context, table sqltext.Name, columns []sqldb.Column, source rows.Reader) (count int64, err error) {
	encoder := &copyEncoder{source: source}
	encoder.money, err = s.moneyFormatFor(ctx, source.Columns())
	if err != nil {
		return 0, err
	}
	for _, c := range columns {
		encoder.isMoney = append(encoder.isMoney, c.Native == money)
	}
	sql := fmt.Sprintf("COPY %s (%s) FROM STDIN", syntax.Table(table), sqldb.NameList(syntax, columns))
	ctx, end := s.startSpan(ctx, "COPY", sql)
	defer func() { end(err) }()
	tag, err := s.conn.CopyFrom(ctx, encoder, sql)
	failure := encoder.stop()
	if failure != nil && ctx.Err() == nil {
		return 0, failure
	}
	err = s.explain(ctx, err)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && hasCode(err, dataClass, constraintClass) {
		return 0, locateRow(err, refusal, table, source)
	}
	return tag.RowsAffected(), err
}

// copyContext reads what follows "COPY table" in an error's context, such as
// `, line 7, column amount: "x"`, whatever the server's language.
var copyContext = regexp.MustCompile(`^\D*(\d+)(?:, \S+ (.*))?`)

// locateRow turns the server's row number into a position in the source.
func locateRow(err error, refusal *pgconn.PgError, table sqltext.Name, source rows.Reader) error {
	_, where, _ := strings.Cut(refusal.Where, "COPY "+table.Table)
	match := copyContext.FindStringSubmatch(where)
	if match == nil {
		return err
	}
	row, _ := strconv.Atoi(match[1])
	position, rereadErr := source.PositionOf(row)
	if rereadErr != nil {
		return fmt.Errorf("data row %d: %w", row, err)
	}
	located := &rows.Error{Position: position, Column: refusal.ColumnName, Cause: err.Error()}
	for _, c := range source.Columns() {
		if strings.HasPrefix(match[2], c.Name+":") {
			located.Column = c.Name
		}
	}
	if hasCode(err, dataClass) {
		located.Cause += "; " + sqldb.RefusedValueAdvice
	}
	return located
}

// copyEncoder reads rows out in COPY's text format.
type copyEncoder struct {
	source  rows.Reader
	money   moneyFormat
	isMoney []bool

	// The driver reads from a goroutine, and does not wait for it when the
	// connection breaks. The lock lets stop do so.
	mu      sync.Mutex
	pending []byte
	err     error // io.EOF at the end
}

func (e *copyEncoder) Read(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.pending) < len(p) && e.err == nil {
		e.err = e.encodeRow()
	}
	if e.err != nil && (len(e.pending) == 0 || !errors.Is(e.err, io.EOF)) {
		return 0, e.err
	}
	n := copy(p, e.pending)
	if rest := e.pending[n:]; len(rest) > n {
		e.pending = rest // a long row is not moved again and again
	} else {
		e.pending = e.pending[:copy(e.pending, rest)]
	}
	return n, nil
}

// stop ends the reading, and returns the fault in the rows that it met, if any.
func (e *copyEncoder) stop() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	failure := e.err
	e.err = io.ErrClosedPipe
	if errors.Is(failure, io.EOF) {
		return nil
	}
	return failure
}

// copyEscapes gives the letter that follows a backslash in place of a byte.
var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func (e *copyEncoder) encodeRow() error {
	if !e.source.Next() {
		if err := e.source.Err(); err != nil {
			return err
		}
		return io.EOF
	}
	out := e.pending
	for i, value := range e.source.Values() {
		if value == nil {
			out = append(out, '\\', 'N', '\t')
			continue
		}
		if e.isMoney[i] {
			amount, ok := e.money.amount(value)
			if !ok {
				cause := rowdata.Excerpt(value) + " would be rounded or cut to fit money; round it first"
				return &rows.Error{Position: e.source.Position(), Column: e.source.Columns()[i].Name, Cause: cause}
			}
			value = amount
		}
		plain := 0
		for at, c := range value {
			if letter := copyEscapes[c]; letter != 0 {
				out = append(append(out, value[plain:at]...), '\\', letter)
				plain = at + 1
			}
		}
		out = append(append(out, value[plain:]...), '\t')
	}
	out[len(out)-1] = '\n'
	e.pending = out
	return nil
}
