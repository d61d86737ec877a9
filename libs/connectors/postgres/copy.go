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

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// copyIn streams rows into the given columns of a table, and returns how many.
// A row that is refused, here or by the server, is a [csvfile.Error].
func (s *session) copyIn(ctx context.Context, table sqltext.Name, columns []column, rows sqldb.Rows) (count int64, err error) {
	sql := fmt.Sprintf("COPY %s (%s) FROM STDIN", syntax.Table(table), columnList(columns))
	ctx, end := s.startSpan(ctx, "COPY", sql)
	defer func() { end(err) }()

	encoder := &copyEncoder{rows: rows, columns: columns}
	for _, c := range columns {
		encoder.exact = append(encoder.exact, c.exactness())
	}
	tag, err := s.conn.CopyFrom(ctx, encoder, sql)
	if failure := encoder.stop(); failure != nil && ctx.Err() == nil {
		return 0, failure
	}
	err = s.explain(ctx, err)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && hasCode(err, dataClass, constraintClass) {
		return 0, placeInFile(err, refusal, table, columns, rows)
	}
	return tag.RowsAffected(), err
}

// copyContext reads what follows "COPY table" in an error's context, such as
// `, line 7, column amount: "x"`, whatever the server's language.
var copyContext = regexp.MustCompile(`^\D*(\d+)(?:, \S+ (.*))?`)

// placeInFile turns the server's row number into the file's line.
func placeInFile(err error, refusal *pgconn.PgError, table sqltext.Name, columns []column, rows sqldb.Rows) error {
	_, where, _ := strings.Cut(refusal.Where, "COPY "+table.Table)
	match := copyContext.FindStringSubmatch(where)
	if match == nil {
		return err
	}
	row, _ := strconv.Atoi(match[1])
	line, rereadErr := rows.LineOf(row)
	if rereadErr != nil {
		return fmt.Errorf("data row %d: %w", row, err)
	}
	fault := &csvfile.Error{Line: line, Column: refusal.ColumnName, Cause: err.Error()}
	for _, c := range columns {
		if strings.HasPrefix(match[2], c.Name+":") {
			fault.Column = c.Name
		}
	}
	return fault
}

// copyEncoder reads rows out in COPY's text format.
type copyEncoder struct {
	rows    sqldb.Rows
	columns []column
	exact   []func([]byte) bool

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
	if !e.rows.Next() {
		if err := e.rows.Err(); err != nil {
			return err
		}
		return io.EOF
	}
	out := e.pending
	for i, value := range e.rows.Values() {
		if value == nil {
			out = append(out, '\\', 'N', '\t')
			continue
		}
		if exact := e.exact[i]; exact != nil && !exact(value) {
			return &csvfile.Error{Line: e.rows.Line(), Column: e.columns[i].Name, Cause: sqldb.WouldChange(value, e.columns[i].Type)}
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
