// Package irissql is the dialect of InterSystems IRIS. It reaches the server only through
// database/sql, so it works with any driver.
package irissql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// A Driver describes a registered driver whose DSN is iris://user:password@host:port/NAMESPACE.
type Driver struct {
	Name string
	// Batches says that a statement takes many rows as one argument of type [][]any.
	Batches bool
	// Check, if set, refuses a DSN that the driver cannot serve.
	Check func(dsn string) error
	// SQLCode gives an error's negative code, or 0. It is needed unless the errors have a method of that name.
	SQLCode func(error) int
}

// codeOf is 0 for an error that is not the server's.
func (d Driver) codeOf(err error) int {
	var coded interface{ SQLCode() int }
	switch {
	case errors.As(err, &coded):
		return coded.SQLCode()
	case err != nil && d.SQLCode != nil:
		return d.SQLCode(err)
	default:
		return 0
	}
}

func (d Driver) is(codes ...int) func(error) bool {
	return func(err error) bool { return slices.Contains(codes, d.codeOf(err)) }
}

// A message has the cause, a detail after a colon, and with Sluice's own driver the code.
var messageParts = regexp.MustCompile(`(?s)^(.*?: )(.*?)( \(SQLCODE -?\d+\))?$`)

// word marks a message's detail, except where that only names objects.
func (d Driver) word(err error) (string, bool) {
	code := d.codeOf(err)
	text := err.Error()
	parts := messageParts.FindStringSubmatch(text)
	if parts == nil || slices.Contains(namesOnly, code) {
		return text, code != 0
	}
	return parts[1] + rowdata.Mark(parts[2]) + parts[3], code != 0
}

var namesOnly = []int{noField, noTable, notPrivileged, fieldRequired, writerLocked, tableExists}

// The SQLCODEs that Sluice acts on.
const (
	noField       = -29
	noTable       = -30
	noLicence     = -98
	notPrivileged = -99
	fieldRequired = -108
	writerLocked  = -110
	readerLocked  = -114
	tableExists   = -201
	accessDenied  = -417
)

var syntax = sqltext.Syntax{
	NameQuotes: `"`, StringQuotes: "'", Braces: true, OneRowValues: true, BareVarchar: "(4096)", TimeEscapes: true,
	MaxName: 128, NoRows: "SELECT 1 WHERE 1 = 0", ZonedTime: "2006-01-02 15:04:05.999999",
}

// New returns the dialect, with a pool of its own.
func New(driver Driver) *stdsql.Engine {
	return &stdsql.Engine{
		Syntax: syntax, System: "intersystems.cache", Pool: &pool{driver: driver}, Refused: driver.is(accessDenied), Word: driver.word,
		Catalog: catalog, Types: types,
		Direct: &stdsql.Direct{
			Lock: lock, Locked: driver.is(writerLocked, readerLocked), Missing: driver.is(noTable),
			Create: create, Bind: bind, Insert: driver.insert,
			RenameColumn: "ALTER TABLE %[1]s ALTER COLUMN %[2]s RENAME %[3]s",
			Index:        "CREATE INDEX SluiceKeys ON %[1]s (%[2]s)",
		},
		AddColumn:     "ALTER TABLE %[1]s ADD %[2]s %[3]s",
		Retype:        "ALTER TABLE %[1]s ALTER COLUMN %[2]s %[3]s",
		UpdateMatches: "UPDATE %[1]s AS t SET %[4]s FROM %[2]s AS n WHERE %[3]s", Assignment: "t.%[1]s = n.%[1]s",
		DeleteMatches: "DELETE FROM %[2]s WHERE %ID IN (SELECT n.%ID FROM %[2]s AS n JOIN %[1]s AS t ON %[3]s)",
		FirstRows:     "SELECT TOP %[1]s %[2]s",
		LedgerColumns: `(run VARCHAR(36) NOT NULL, task VARCHAR(400) COLLATE %EXACT NOT NULL, item INTEGER NOT NULL,
			"output" VARCHAR(3600000) NOT NULL, applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (run, task, item))`,
	}
}

// lock picks one of 16 empty tables by a key's first hexadecimal digit. IRIS has no lock on a mere
// name, and one on the table to be written would need that to exist.
func lock(key string) (create, lock, unlock string) {
	table := "Sluice.Lock_" + key[:1]
	return "CREATE TABLE " + table + " (unused INTEGER)", "LOCK TABLE " + table + " IN EXCLUSIVE MODE WAIT 2", "UNLOCK TABLE " + table + " IN EXCLUSIVE MODE"
}

func (d Driver) insert(ctx context.Context, statement *sql.Stmt, rows [][]any) error {
	if d.Batches {
		rows = [][]any{{rows}}
	}
	for _, args := range rows {
		if _, err := statement.ExecContext(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// create puts generated keys first, and other generated columns last. As in an ORM's model, a key
// that is one integer counts by itself, unless the rows give it.
func create(table sqltext.Name, columns, generated []stdsql.Column, rows int64, stamp string) string {
	var first, last []stdsql.Column
	for _, c := range generated {
		if c.Key || strings.HasPrefix(c.Constraints, identity) {
			first = append(first, c)
		} else {
			last = append(last, c)
		}
	}
	all := slices.Concat(first, columns, last)
	var keys []string
	for _, c := range all {
		if c.Key {
			keys = append(keys, syntax.Quote(c.Name))
		}
	}
	elements, options := []string{"%DESCRIPTION " + syntax.String(stamp)}, ""
	for i, c := range all {
		if c.Key && len(keys) == 1 && c.Constraints == "" && isInteger(c.Type) && (i < len(first) || rows == 0) {
			c.Constraints = identity
		}
		if strings.HasPrefix(c.Constraints, identity) {
			options = " WITH %CLASSPARAMETER ALLOWIDENTITYINSERT = 1"
		}
		elements = append(elements, strings.TrimSpace(fmt.Sprint(syntax.Quote(c.Name), " ", cmp.Or(c.Type, pickDecimal(stdsql.Digits{})), " ", c.Constraints)))
	}
	if keys != nil {
		elements = append(elements, "PRIMARY KEY ("+strings.Join(keys, ", ")+")")
	}
	return "CREATE TABLE " + syntax.Table(table) + " (" + strings.Join(elements, ", ") + ")" + options
}

var catalog = stdsql.Catalog{
	DefaultSchema: "SELECT 'SQLUser'",
	FindTable: `SELECT DESCRIPTION, CASE WHEN TABLE_TYPE LIKE '%VIEW' THEN 'is a view, not a table' END
		FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = %[1]s AND TABLE_NAME = %[2]s`,
	Temporaries: "SELECT TABLE_SCHEMA, TABLE_NAME, DESCRIPTION FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_NAME %STARTSWITH '_sluice_'",
	Views:       "SELECT TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION FROM INFORMATION_SCHEMA.VIEWS",
	Cascades: `SELECT CONSTRAINT_TABLE_NAME FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS
		WHERE UNIQUE_CONSTRAINT_SCHEMA = %[1]s AND UNIQUE_CONSTRAINT_TABLE = %[2]s AND DELETE_RULE <> 'NO ACTION'
		  AND NOT (CONSTRAINT_SCHEMA = %[1]s AND CONSTRAINT_TABLE_NAME = %[2]s)`,
	Describe: func(name sqltext.Name) string {
		where := "WHERE TABLE_SCHEMA = " + syntax.String(name.Schema) + " AND TABLE_NAME = " + syntax.String(name.Table)
		return `SELECT COLUMN_NAME, DATA_TYPE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE, IS_IDENTITY,
			CASE WHEN AUTO_INCREMENT = 'YES' OR COLUMN_DEFAULT IS NOT NULL THEN 1 ELSE 0 END,
			CASE WHEN IS_NULLABLE = 'NO' OR COLUMN_NAME IN (SELECT COLUMN_NAME FROM INFORMATION_SCHEMA.INDEXES ` + where + `) THEN 1 ELSE 0 END,
			DESCRIPTION FROM INFORMATION_SCHEMA.COLUMNS ` + where + " ORDER BY ORDINAL_POSITION"
	},
	ColumnOf: func(row []string) stdsql.Column {
		typeName, isIdentity := spellType(row[1], cmp.Or(row[2], row[3]), row[4]), row[5] == "YES"
		if typeName == "timestamp" && row[8] == "UTC" {
			typeName = zonedType
		}
		return stdsql.Column{
			Name: row[0], Type: typeName, Identity: isIdentity, Automatic: isIdentity || row[6] == "1", Pinned: row[7] == "1",
		}
	},
}
