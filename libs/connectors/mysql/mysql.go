// Package mysql is the dialect of MySQL and MariaDB.
package mysql

import (
	"cmp"
	"database/sql"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice-workflows/sluice/libs/connectors/mysql/mysqlspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

const tableOptions = " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

var syntax = sqltext.Syntax{
	NameQuotes: "`", StringQuotes: `'"`, Backslashes: true, MySQLComments: true, MaxName: 64,
	NoRows: "SELECT NULL FROM DUAL WHERE 1 = 0", ZonedTime: "2006-01-02 15:04:05.999999",
}

// Engine is the dialect. It loads with INSERT, since LOAD DATA LOCAL makes warnings of errors.
var Engine = &stdsql.Engine{
	Syntax: syntax, System: "mysql", Connect: connect, Refused: refused, Down: down, Word: word,
	// A session cannot set the server's keepalives, so wait_timeout ends one whose executor has vanished.
	Heartbeat: sqldb.KeepAlive.Interval,
	Greeting: `SET NAMES utf8mb4, autocommit = 1, wait_timeout = ` + strconv.Itoa(int(sqldb.KeepAliveLimit.Seconds())) + `, time_zone = '+00:00', sql_mode = CONCAT(
		'STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO',
		IF(@@sql_mode LIKE '%ONLY_FULL_GROUP_BY%', ',ONLY_FULL_GROUP_BY', ''))`,
	SessionID: "SELECT CONNECTION_ID()", Kill: "KILL %[1]s", KillStatement: "KILL QUERY %[1]s", Blockers: blockers,
	LexingChanged: `SELECT 1 FROM DUAL WHERE @@character_set_client NOT LIKE 'utf8%'
		OR @@sql_mode LIKE '%NO_BACKSLASH_ESCAPES%' OR @@sql_mode LIKE '%ANSI_QUOTES%'`,
	OneRow: "SET sql_select_limit = 1", AllRows: "SET sql_select_limit = DEFAULT",

	// Unlike BEGIN, this outlasts the commit that DDL makes.
	Begin:         []string{"SET autocommit = 0"},
	Commit:        []string{"COMMIT", "SET autocommit = 1"},
	Rollback:      []string{"ROLLBACK", "SET autocommit = 1"},
	Uncommitted:   "SELECT 1 FROM DUAL WHERE @@autocommit = 0",
	ReadCommitted: "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
	Savepoint:     "SAVEPOINT sluice", RollbackTo: "ROLLBACK TO sluice",
	Lock: "SELECT GET_LOCK(%[1]s, 1)", Unlock: "DO RELEASE_ALL_LOCKS()",
	LockHolder: "SELECT " + sessionOf("IS_USED_LOCK(%[1]s)"),
	Swap:       "RENAME TABLE %[1]s TO %[2]s, %[3]s TO %[1]s", CreateLike: "CREATE TABLE %[1]s LIKE %[2]s",
	Rebuild: "ALTER TABLE %[1]s %[2]s, FORCE", // or dropped columns would go on taking room in a row

	Catalog: catalog, Types: types,

	Scratch:       func(schema, name string) sqltext.Name { return sqltext.Name{Schema: schema, Table: name} },
	CreateScratch: "CREATE TEMPORARY TABLE %[1]s (%[2]s) DEFAULT CHARSET=utf8mb4",
	DropScratch:   "DROP TEMPORARY TABLE IF EXISTS %[1]s",
	Keep:          keep,
	Create: func(table sqltext.Name, columns, stamp string) string {
		return "CREATE TABLE " + syntax.Table(table) + " (" + columns + ")" + tableOptions + " COMMENT='" + stamp + "'"
	},
	CreateSchema:  "CREATE DATABASE %[1]s CHARACTER SET utf8mb4",
	AddColumn:     "ALTER TABLE %[1]s ADD COLUMN %[2]s %[3]s",
	Retype:        "ALTER TABLE %[1]s MODIFY COLUMN %[2]s %[3]s",
	UpdateMatches: "UPDATE %[1]s AS t JOIN %[2]s AS n ON %[3]s SET %[4]s", Assignment: "t.%[1]s = n.%[1]s",
	DeleteMatches: "DELETE n FROM %[2]s AS n JOIN %[1]s AS t ON %[3]s",
	FirstRows:     "SELECT %[2]s LIMIT %[1]s",
	LedgerColumns: `(run char(36), task varchar(512), item int, PRIMARY KEY (run, task, item),
		output longtext NOT NULL, applied_at datetime NOT NULL DEFAULT CURRENT_TIMESTAMP)` + tableOptions,
}

// sessionOf is an expression that words the session with some id. Its account and host are shown only to some.
func sessionOf(id string) string {
	return "CONCAT('session ', " + id + ", COALESCE((SELECT CONCAT(' (', user, '@', host, ')') FROM information_schema.processlist WHERE id = " + id + "), ''))"
}

// blockers ends with all who may hold a table's lock, since only performance_schema knows which does.
var blockers = []string{
	"SELECT CONCAT('a lock on a row of ', locked_table, ', held by ', " + sessionOf("blocking_pid") + ") FROM sys.innodb_lock_waits WHERE waiting_pid = %[1]s",
	"SELECT CONCAT('a lock on table ', object_name, ', held by ', " + sessionOf("blocking_pid") + ") FROM sys.schema_table_lock_waits WHERE waiting_pid = %[1]s AND blocking_pid <> %[1]s",
	`SELECT CONCAT('a lock on a table, held by another session', COALESCE((
			SELECT CONCAT(': one of ', GROUP_CONCAT('session ', p.id, ' (', p.user, '@', p.host, ')' ORDER BY p.id SEPARATOR ', '))
			FROM information_schema.processlist p
			WHERE p.id NOT IN (w.id, CONNECTION_ID()) AND p.db = w.db AND COALESCE(p.state, '') NOT LIKE 'Waiting for table%lock'), ''))
		FROM information_schema.processlist w WHERE w.id = %[1]s AND w.state LIKE 'Waiting for table%lock'`,
}

// keep indexes the keys, without which a join would compare every pair of rows.
func keep(table string, query *sqltext.Statement, keys []stdsql.Column) *sqltext.Statement {
	const indexedCharacters, tinyTextCharacters = 700, 63 // at four bytes each
	var parts []string
	for _, key := range keys {
		part := syntax.Quote(key.Name)
		prefix := indexedCharacters / len(keys)
		if key.Type == "tinytext" {
			prefix = min(prefix, tinyTextCharacters)
		}
		if strings.Contains(key.Type, "text") || limits(key.Type).Length > prefix {
			part += "(" + strconv.Itoa(prefix) + ")"
		}
		parts = append(parts, part)
	}
	index := ""
	if len(parts) > 0 {
		index = " (KEY (" + strings.Join(parts, ", ") + "))"
	}
	return query.Within("CREATE TEMPORARY TABLE "+table+index+" AS ", "")
}

var catalog = stdsql.Catalog{
	DefaultSchema: "SELECT DATABASE()",
	SchemaExists:  "SELECT 1 FROM information_schema.schemata WHERE schema_name = %[1]s",
	FindTable: `SELECT table_comment, CASE
			WHEN table_type LIKE '%VIEW' THEN 'is a view, not a table'
			WHEN e.transactions <> 'YES' THEN CONCAT('uses the engine ', t.engine, ', which cannot undo a failed write; make it InnoDB') END
		FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
		WHERE table_schema = %[1]s AND table_name = %[2]s`,
	Temporaries: `SELECT table_schema, table_name, table_comment FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' AND LEFT(table_name, 8) = '_sluice_'`,
	Views: `SELECT CONVERT(table_schema USING utf8mb4), CONVERT(table_name USING utf8mb4), CONVERT(view_definition USING utf8mb4)
		FROM information_schema.views WHERE table_schema NOT IN ('sys', 'mysql')
		UNION ALL SELECT CONVERT(routine_schema USING utf8mb4), CONVERT(routine_name USING utf8mb4), CONVERT(routine_definition USING utf8mb4)
		FROM information_schema.routines WHERE routine_type = 'FUNCTION' AND routine_schema NOT IN ('sys', 'mysql')`,
	Cascades: `SELECT table_name FROM information_schema.referential_constraints
		WHERE unique_constraint_schema = %[1]s AND referenced_table_name = %[2]s AND table_name <> %[2]s
		  AND delete_rule IN ('CASCADE', 'SET NULL', 'SET DEFAULT')`,
	Attached: `SELECT CONCAT('the trigger ', trigger_name) FROM information_schema.triggers
		WHERE event_object_schema = %[1]s AND event_object_table = %[2]s
		UNION ALL SELECT CONCAT('the foreign key ', constraint_name) FROM information_schema.referential_constraints
		WHERE constraint_schema = %[1]s AND table_name = %[2]s OR unique_constraint_schema = %[1]s AND referenced_table_name = %[2]s`,
	Describe: func(name sqltext.Name) string { return "SHOW FULL COLUMNS FROM " + syntax.Table(name) },
	ColumnOf: columnOf,
}

func columnOf(row []string) stdsql.Column {
	name := row[0]
	typeName := row[1]
	nullable := row[3]
	key := row[4]
	byDefault := row[5]
	extra := row[6]
	comment := row[8]
	switch {
	case typeName == "bigint(20)": // MariaDB's display width
		typeName = "bigint"
	case typeName == "datetime(6)" && comment == "UTC":
		typeName = zonedType
	case typeName == "binary(0)": // of SELECT NULL
		typeName = "longtext"
	}
	return stdsql.Column{Name: name, Type: typeName, Automatic: byDefault != "" || extra != "", Pinned: nullable == "NO" || key != ""}
}

// zonedType stands in for timestamp, which ends in 2038.
const zonedType = "datetime(6) COMMENT 'UTC'"

var types = stdsql.Types{
	FileTypes: []string{
		csvfile.Text: "longtext", csvfile.Boolean: "tinyint(1)", csvfile.Integer: "bigint", csvfile.Date: "date",
		csvfile.Timestamp: "datetime(6)", csvfile.TimestampTZ: zonedType,
	},
	Decimal: func(d stdsql.Digits) string {
		if d.Fraction > 30 || d.Whole+d.Fraction > 65 {
			return ""
		}
		return fmt.Sprintf("decimal(65,%d)", d.Fraction)
	},
	PickedDecimal: func(typeName string) bool { return strings.HasPrefix(typeName, "decimal(65,") },
	Limits:        limits,
	Value: func(typeName string, value any) any {
		if text, ok := value.([]byte); ok && (typeName == "datetime" || typeName == "timestamp") && slices.Contains(text, '.') {
			return []byte(strings.TrimSuffix(strings.TrimRight(string(text), "0"), "."))
		}
		return value
	},
}

func limits(typeName string) stdsql.Limits {
	base, sizes := stdsql.SplitType(typeName)
	sizes = append(sizes, 0, 0)
	switch base {
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint", "year":
		if typeName == "tinyint(1)" {
			return stdsql.Limits{Holds: csvfile.Boolean}
		} else if base == "bigint" && strings.Contains(typeName, "unsigned") {
			return stdsql.Limits{Holds: csvfile.Decimal, Scaled: true}
		}
		return stdsql.Limits{Holds: csvfile.Integer, Scaled: true}
	case "decimal", "numeric":
		return stdsql.Limits{Holds: csvfile.Decimal, Scaled: true, Scale: sizes[1]}
	case "float":
		return stdsql.Limits{Holds: csvfile.Decimal, FloatBits: 32, Scaled: len(sizes) == 4, Scale: sizes[1]}
	case "double", "real":
		return stdsql.Limits{Holds: csvfile.Decimal, FloatBits: 64, Scaled: len(sizes) == 4, Scale: sizes[1]}
	case "date":
		return stdsql.Limits{Holds: csvfile.Date, Length: len(time.DateOnly)}
	case "datetime", "timestamp":
		if base == "timestamp" || strings.EqualFold(typeName, zonedType) {
			return stdsql.Limits{Holds: csvfile.TimestampTZ, Scaled: true, Scale: sizes[0]}
		}
		return stdsql.Limits{Holds: csvfile.Timestamp, Scaled: true, Scale: sizes[0]}
	case "time":
		return stdsql.Limits{Scaled: true, Scale: sizes[0]}
	case "char", "varchar":
		return stdsql.Limits{Length: sizes[0]}
	}
	return stdsql.Limits{Binary: base == "bit" || strings.HasSuffix(base, "binary") || strings.HasSuffix(base, "blob")}
}

func connect(c connection.Connection) (*sql.DB, error) {
	var settings mysqlspec.Settings
	if err := mysqlspec.Connector.Read(c, &settings); err != nil {
		return nil, err
	}
	config := mysql.NewConfig()
	config.User = c.Login
	config.Passwd = c.Password
	config.DBName = c.Schema
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(cmp.Or(c.Host, "localhost"), strconv.Itoa(cmp.Or(c.Port, mysqlspec.Connector.Address.Port)))
	config.TLSConfig = settings.TLS
	if settings.UnixSocket != "" {
		config.Net = "unix"
		config.Addr = settings.UnixSocket
		config.TLSConfig = ""
	}
	config.Timeout = time.Duration(settings.ConnectTimeout) * time.Second
	config.ClientFoundRows = true
	config.Logger = &mysql.NopLogger{}
	config.DialFunc = (&net.Dialer{KeepAliveConfig: sqldb.KeepAlive}).DialContext
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
