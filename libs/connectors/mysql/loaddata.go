package mysql

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// loadBytes is the size at which a LOAD DATA is sent. Its rows are all in memory by then,
// since the server would hang up on a statement that waits for a slow source.
const loadBytes = 1 << 20

// A loadPacket is rows for LOAD DATA LOCAL. It implements [stdsql.Packet].
type loadPacket struct {
	session *session
	table   sqltext.Name
	columns []sqldb.Column
	lines   []byte
}

func (p *loadPacket) Add(values [][]byte) (full bool) {
	for i, value := range values {
		p.lines = sqldb.AppendField(p.lines, spell(&p.columns[i], value))
	}
	sqldb.EndFields(p.lines)
	return len(p.lines) >= loadBytes
}

// Send offers the server the rows under a random name, for as long as the statement lasts.
// The driver refuses a request for any other name, and so for every file.
func (p *loadPacket) Send(ctx context.Context, count int) error {
	name := rand.Text()
	lines := bytes.NewReader(p.lines)
	p.lines = p.lines[:0]
	mysql.RegisterReaderHandler(name, func() io.Reader { return lines })
	defer mysql.DeregisterReaderHandler(name)

	// The separators are in hexadecimal, which every sql_mode reads alike.
	syntax := p.session.syntax
	load := fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET utf8mb4 "+
		"FIELDS TERMINATED BY X'09' ESCAPED BY X'5c' LINES TERMINATED BY X'0a' %s", name, syntax.Table(p.table), fieldsOf(syntax, p.columns))
	return p.session.Exclusively(ctx, func(conn *sql.Conn) error {
		result, err := conn.ExecContext(ctx, load)
		if err != nil {
			return err
		}
		if err := firstWarning(ctx, conn); err != nil {
			return err
		}
		taken, err := result.RowsAffected()
		if err == nil && taken != int64(count) {
			return fmt.Errorf("the server took %d of %d rows", taken, count)
		}
		return err
	})
}

// fieldsOf says where the fields of a line go. One that the server would misread as text goes through a variable.
func fieldsOf(syntax *sqltext.Syntax, columns []sqldb.Column) string {
	var fields, assignments []string
	for i, c := range columns {
		column := syntax.Quote(c.Name)
		field := fmt.Sprint("@sluice_", i)
		switch {
		case c.Type == rows.Bytes:
			assignments = append(assignments, column+" = UNHEX(SUBSTRING("+field+", 3))")
		case needsNumber(&c):
			assignments = append(assignments, column+" = CAST("+field+" AS UNSIGNED)")
		default:
			field = column
		}
		fields = append(fields, field)
	}
	list := "(" + strings.Join(fields, ", ") + ")"
	if assignments == nil {
		return list
	}
	return list + " SET " + strings.Join(assignments, ", ")
}

// firstWarning returns that of the last statement as an error. With LOCAL the server only warns
// of a value that it has changed, and of a row that it has left out, even in strict mode.
func firstWarning(ctx context.Context, conn *sql.Conn) error {
	var count int
	if err := conn.QueryRowContext(ctx, "SHOW COUNT(*) WARNINGS").Scan(&count); err != nil || count == 0 {
		return err
	}
	var level string
	warning := &mysql.MySQLError{}
	err := conn.QueryRowContext(ctx, "SHOW WARNINGS LIMIT 1").Scan(&level, &warning.Number, &warning.Message)
	if errors.Is(err, sql.ErrNoRows) {
		return errors.New("the server would change or leave out rows, and does not say which, since its max_error_count is 0")
	}
	if err != nil {
		return err
	}
	return warning
}
