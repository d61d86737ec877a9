package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

const (
	// statementValues is about how many values one INSERT takes.
	statementValues = 512
	// A packet is full at so many values, or so many bytes.
	packetValues, packetBytes = 32 * statementValues, 1 << 20
)

const findSelfReference = `SELECT 1 FROM pragma_foreign_key_list({table}, {schema}) WHERE "table" = {table} COLLATE NOCASE`

// Insert implements [stdsql.Inserter]. It binds the values, so that floats and bytes arrive as they are.
func (s *session) Insert(ctx context.Context, table sqltext.Name, columns []sqldb.Column, source rows.Reader) (int64, error) {
	if err := s.allowForwardReferences(ctx, table); err != nil {
		return 0, err
	}
	target := &insertTarget{session: s, table: table, columns: columns, statements: map[int]driver.Stmt{}}
	defer target.close()
	return stdsql.SendPackets(ctx, source, &insertPacket{insertTarget: target}, &insertPacket{insertTarget: target})
}

// allowForwardReferences has foreign keys checked at the commit, if a row may refer to one that a later INSERT brings.
func (s *session) allowForwardReferences(ctx context.Context, table sqltext.Name) error {
	found, err := s.Ask(ctx, findSelfReference, table)
	if err != nil || len(found) == 0 {
		return err
	}
	return s.Send(ctx, "PRAGMA defer_foreign_keys = ON")
}

// An insertTarget is a table that takes rows.
type insertTarget struct {
	session *session
	table   sqltext.Name
	columns []sqldb.Column
	// statements has a prepared INSERT for each number of rows.
	statements map[int]driver.Stmt
}

// insert goes to the driver itself, since database/sql would check and copy every value again.
func (t *insertTarget) insert(ctx context.Context, conn driver.Conn, values []driver.NamedValue) error {
	height := len(values) / len(t.columns)
	if t.statements[height] == nil {
		row := "(?" + strings.Repeat(",?", len(t.columns)-1) + ")"
		head := "INSERT INTO " + syntax.Table(t.table) + " (" + sqldb.NameList(syntax, t.columns) + ") VALUES "
		prepared, err := conn.Prepare(head + row + strings.Repeat(","+row, height-1))
		if err != nil {
			return err
		}
		t.statements[height] = prepared
	}
	for i := range values {
		values[i].Ordinal = i + 1
	}
	_, err := t.statements[height].(driver.StmtExecContext).ExecContext(ctx, values)
	return err
}

func (t *insertTarget) close() {
	for _, statement := range t.statements {
		_ = statement.Close() // which can only repeat the statement's last error
	}
}

// An insertPacket is the values of some rows. It implements [stdsql.Packet].
type insertPacket struct {
	*insertTarget
	values []driver.NamedValue
	size   int
}

func (p *insertPacket) rowsInStatement() int { return max(1, statementValues/len(p.columns)) }

func (p *insertPacket) Add(values [][]byte) (full bool) {
	for i, value := range values {
		p.values = append(p.values, driver.NamedValue{Value: stdsql.Argument(value, boundType(&p.columns[i]))})
		p.size += len(value)
	}
	return len(p.values) >= packetValues || p.size >= packetBytes
}

// boundType has a decimal bound as the float that its column would make of it.
func boundType(column *sqldb.Column) rows.Type {
	if column.Limits.FloatBits > 0 {
		return rows.Float
	}
	return column.Type
}

// Send inserts one by one the rows that do not fill a statement, so that only two need be prepared.
func (p *insertPacket) Send(ctx context.Context, _ int) error {
	defer func() {
		clear(p.values)
		p.values = p.values[:0]
		p.size = 0
	}()
	return p.session.Exclusively(ctx, func(conn *sql.Conn) error {
		return conn.Raw(func(driverConn any) error {
			for rest := p.values; len(rest) > 0; {
				count := p.rowsInStatement() * len(p.columns)
				if count > len(rest) {
					count = len(p.columns)
				}
				if err := p.insert(ctx, driverConn.(driver.Conn), rest[:count]); err != nil {
					return err
				}
				rest = rest[count:]
			}
			return nil
		})
	})
}
