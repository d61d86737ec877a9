// Package sqlite is the SQLite dialect.
package sqlite

import (
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/connectors/sqlite/sqlitespec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// Sluice quotes with backticks, since a name in double quotes that matches nothing is taken for a string.
var syntax = sqltext.Syntax{
	NameQuotes: "`\"[", StringQuotes: "'", MaxName: 1024,
	NoRows: "SELECT NULL WHERE 0", ZonedTime: "2006-01-02 15:04:05.999999999-07:00",
}

// Engine is the dialect. A transaction locks the whole file against other writers.
var Engine = &stdsql.Engine{
	Syntax: syntax, System: "sqlite", Connect: connect, Interrupter: interrupter, Word: word,
	Refused: func(err error) bool {
		return hasCode(err, sqlite3.SQLITE_CANTOPEN) || hasCode(err, sqlite3.SQLITE_NOTADB)
	},
	Busy: func(err error) bool { return hasCode(err, sqlite3.SQLITE_BUSY) },
	// Reading the schema finds a file that is no database.
	Greeting: "PRAGMA busy_timeout = 100; PRAGMA foreign_keys = ON; SELECT 1 FROM sqlite_schema LIMIT 1",

	Begin: []string{"BEGIN IMMEDIATE"}, Commit: []string{"COMMIT"}, Rollback: []string{"ROLLBACK"},
	Savepoint: "SAVEPOINT sluice", RollbackTo: "ROLLBACK TO sluice",

	Remakes: true, // as each ALTER TABLE parses the whole schema again

	Catalog: catalog, Types: types,

	Scratch:       func(_, name string) sqltext.Name { return sqltext.Name{Schema: "temp", Table: name} },
	CreateScratch: "CREATE TABLE %[1]s (%[2]s)",
	DropScratch:   "DROP TABLE IF EXISTS %[1]s",
	Keep: func(table string, query *sqltext.Statement, _ []stdsql.Column) *sqltext.Statement {
		return query.Within("CREATE TABLE "+table+" AS ", "")
	},
	Create: func(table sqltext.Name, columns, stamp string) string {
		return "CREATE TABLE " + syntax.Table(table) + " /* " + stamp + " */ (" + columns + ")"
	},
	AddColumn:     "ALTER TABLE %[1]s ADD COLUMN %[2]s %[3]s",
	UpdateMatches: "UPDATE %[1]s AS t SET %[4]s FROM %[2]s AS n WHERE %[3]s", Assignment: "%[1]s = n.%[1]s",
	DeleteMatches: "DELETE FROM %[2]s WHERE _rowid_ IN (SELECT n._rowid_ FROM %[2]s AS n JOIN %[1]s AS t ON %[3]s)",
	FirstRows:     "SELECT %[2]s LIMIT %[1]s",
	LedgerColumns: `(run TEXT, task TEXT, item INTEGER, output TEXT NOT NULL,
		applied_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (run, task, item))`,
}

var catalog = stdsql.Catalog{
	DefaultSchema: "SELECT 'main'",
	FindTable: `SELECT sql, CASE WHEN type <> 'table' THEN 'is a view or an index, not a table' END
		FROM sqlite_schema WHERE name = %[2]s COLLATE NOCASE AND type <> 'trigger'`,
	Temporaries: "SELECT 'main', name, sql FROM sqlite_schema WHERE type = 'table' AND name GLOB '_sluice_*'",
	Views:       "SELECT 'main', name, sql FROM sqlite_schema WHERE type = 'view'",
	// A view's columns are not asked for, which fails if it is broken. It may have those of any table.
	Collated: `WITH exact AS MATERIALIZED (
			SELECT s.name AS owner, c.name FROM sqlite_schema s, pragma_table_info(s.name) c
			WHERE s.type = 'table' AND s.sql LIKE '%` + exactDecimal + `%' AND upper(c.type) = '` + exactDecimal + `')
		SELECT owner, name FROM exact UNION SELECT v.name, exact.name FROM sqlite_schema v, exact WHERE v.type = 'view'`,
	Collation: collation,
	Cascades: `SELECT s.name FROM sqlite_schema s, pragma_foreign_key_list(s.name) k
		WHERE s.type = 'table' AND k."table" = %[2]s COLLATE NOCASE AND s.name <> %[2]s COLLATE NOCASE
		  AND k.on_delete IN ('CASCADE', 'SET NULL', 'SET DEFAULT')`,
	Attached: `SELECT name FROM sqlite_schema
		WHERE tbl_name = %[2]s COLLATE NOCASE AND (type <> 'table' OR sql LIKE '%CHECK%(%')`,
	Describe: func(name sqltext.Name) string {
		table := syntax.String(name.Table) + ", " + syntax.String(name.Schema)
		return `SELECT c.name, c.type, c.dflt_value IS NOT NULL OR c.hidden > 0 OR c.pk > 0 AND upper(c.type) = 'INTEGER',
			c."notnull" OR c.pk > 0
			OR c.name IN (SELECT i.name FROM pragma_index_list(` + table + `) l, pragma_index_info(l.name) i WHERE i.name IS NOT NULL)
			OR c.name IN (SELECT "from" FROM pragma_foreign_key_list(` + table + `))
			FROM pragma_table_xinfo(` + table + `) c ORDER BY c.cid`
	},
	ColumnOf: func(row []string) stdsql.Column {
		if strings.EqualFold(row[1], exactDecimal) {
			row[1] = exactDecimal
		}
		return stdsql.Column{Name: row[0], Type: row[1], Automatic: row[2] == "1", Pinned: row[3] == "1"}
	},
}

var types = stdsql.Types{
	FileTypes: []string{
		csvfile.Text: "TEXT", csvfile.Boolean: "BOOLEAN", csvfile.Integer: "INTEGER", csvfile.Date: "DATE",
		csvfile.Timestamp: "TIMESTAMP", csvfile.TimestampTZ: "TIMESTAMPTZ",
	},
	Decimal: func(d stdsql.Digits) string {
		if d.BeyondFloat {
			return exactDecimal
		}
		return "REAL"
	},
	PickedDecimal: func(typeName string) bool { return typeName == "REAL" || typeName == exactDecimal },
	Limits:        limits,
	Lost:          map[string]string{strings.ToLower(exactDecimal): exactDecimal},
}

// limits follows SQLite's rules of affinity, by which any column that is not for text
// or bytes makes a number of whatever looks like one.
func limits(typeName string) stdsql.Limits {
	has := func(part string) bool { return strings.Contains(typeName, part) }
	switch {
	case strings.HasPrefix(typeName, strings.ToLower(exactDecimal)):
		return stdsql.Limits{Holds: csvfile.Decimal}
	case has("int"):
		return stdsql.Limits{Holds: csvfile.Integer, FloatBits: 64, Whole: true}
	case has("char"), has("clob"), has("text"), typeName == "":
		return stdsql.Limits{}
	case has("blob"):
		return stdsql.Limits{Binary: true}
	case has("real"), has("floa"), has("doub"):
		return stdsql.Limits{Holds: csvfile.Decimal, FloatBits: 64}
	case has("bool"):
		return stdsql.Limits{Holds: csvfile.Boolean}
	case typeName == "date":
		return stdsql.Limits{Holds: csvfile.Date}
	case typeName == "timestamptz":
		return stdsql.Limits{Holds: csvfile.TimestampTZ}
	case has("timestamp"), has("datetime"):
		return stdsql.Limits{Holds: csvfile.Timestamp}
	case has("dec"), has("numeric"), has("number"):
		return stdsql.Limits{Holds: csvfile.Decimal, FloatBits: 64, Whole: true}
	}
	return stdsql.Limits{Keeps: readsBackTheSame}
}

// readsBackTheSame reports whether text is no number, or is spelled as SQLite spells that number.
func readsBackTheSame(value []byte) bool {
	text := string(value)
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(whole, 10) == text
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return err != nil || strconv.FormatFloat(number, 'f', -1, 64) == text
}

// connect takes the path from the host, the schema or both, as Airflow's forms have it.
func connect(c connection.Connection) (*sql.DB, error) {
	var settings sqlitespec.Settings
	if err := sqlitespec.Connector.Read(c, &settings); err != nil {
		return nil, err
	}
	path := filepath.Join(c.Host, c.Schema)
	if path == "" || path == ":memory:" {
		return nil, errors.New("it names no file; write sqlite:////absolute/path.db or sqlite:///relative/path.db")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + settings.Mode}
	return sql.Open("sqlite", address.String())
}

// interrupter reaches for the connection's handle, since the driver stops a query only until
// its first row, and offers no way to do so later.
func interrupter(conn *sql.Conn) (func(), error) {
	var handle uintptr
	err := conn.Raw(func(driverConn any) error {
		field := reflect.Indirect(reflect.ValueOf(driverConn)).FieldByName("db")
		if field.Kind() != reflect.Uintptr {
			return errors.New("this version of the SQLite driver hides its handle")
		}
		handle = uintptr(field.Uint())
		return nil
	})
	return func() {
		thread := libc.NewTLS()
		defer thread.Close()
		sqlite3.Xsqlite3_interrupt(thread, handle)
	}, err
}

func hasCode(err error, code int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == code
}

// word marks what a trigger has raised, and strings. SQLite's other messages name objects, and quote no row.
func word(err error) (string, bool) {
	failure, ok := errors.AsType[*sqlite.Error](err)
	switch {
	case !ok:
		return "", false
	case failure.Code() == sqlite3.SQLITE_CONSTRAINT_TRIGGER:
		return "a trigger refused the change: " + rowdata.Mark(failure.Error()), true
	default:
		return rowdata.MarkQuoted(failure.Error(), "'"), true
	}
}
