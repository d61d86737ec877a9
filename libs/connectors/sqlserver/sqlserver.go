// Package sqlserver is the dialect of Microsoft SQL Server, from version 2016.
package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strconv"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// NoRows is of text, which converts to any type. A bare NULL is an int, which no date compares with.
var syntax = sqltext.Syntax{
	NameQuotes: `["`, StringQuotes: "'", StringPrefix: "N", LineContinuation: true, NestedComments: true, Batches: true,
	MaxName: 128, NoRows: "SELECT CAST(NULL AS varchar(1)) WHERE 1 = 0", ZonedTime: "2006-01-02 15:04:05.9999999-07:00",
}

// Engine is the dialect.
var Engine = &stdsql.Engine{
	Syntax: syntax, System: "microsoft.sql_server", Connect: connect, Refused: refused, Down: down, Word: word,
	SessionID: "SELECT @@SPID",
	Blockers: []string{`SELECT CONCAT('a lock, held by session ', r.blocking_session_id, ' (' + s.login_name + ' on ' + s.host_name + ')')
		FROM sys.dm_exec_requests r LEFT JOIN sys.dm_exec_sessions s ON s.session_id = r.blocking_session_id
		WHERE r.session_id = %[1]s AND r.blocking_session_id <> 0`},
	// ANSI_WARNINGS makes an error of text that is too long, and XACT_ABORT stops a batch at its first error.
	Greeting: "SET ANSI_WARNINGS, ANSI_NULLS, ANSI_NULL_DFLT_ON, QUOTED_IDENTIFIER, ARITHABORT ON; SET XACT_ABORT ON; SET DATEFORMAT ymd",
	OneRow:   "SET ROWCOUNT 1", AllRows: "SET ROWCOUNT 0",

	Begin:         []string{"BEGIN TRANSACTION"},
	Commit:        []string{"WHILE @@TRANCOUNT > 1 COMMIT TRANSACTION; COMMIT TRANSACTION"},
	Rollback:      []string{"IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION"},
	Uncommitted:   "SELECT 1 WHERE @@TRANCOUNT > 0",
	ReadCommitted: "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
	Savepoint:     "SAVE TRANSACTION sluice", RollbackTo: "ROLLBACK TRANSACTION sluice",
	Lock: `DECLARE @result int;
		EXEC @result = sys.sp_getapplock @Resource = %[1]s, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = -1;
		SELECT CASE WHEN @result >= 0 THEN 1 ELSE 0 END`,

	Catalog: catalog, Types: types,

	Scratch:       func(_, name string) sqltext.Name { return sqltext.Name{Table: "#" + name} },
	CreateScratch: "CREATE TABLE %[1]s (%[2]s)",
	DropScratch:   "DROP TABLE IF EXISTS %[1]s",
	Keep: func(table string, query *sqltext.Statement, _ []stdsql.Column) *sqltext.Statement {
		return query.Into(table)
	},
	Bulk: bulkCopy,
	Create: func(table sqltext.Name, columns, stamp string) string {
		return fmt.Sprintf("CREATE TABLE %s (%s); EXEC sys.sp_addextendedproperty N'Sluice', N'%s', 'SCHEMA', %s, 'TABLE', %s",
			syntax.Table(table), columns, stamp, syntax.String(table.Schema), syntax.String(table.Table))
	},
	CreateSchema:   "CREATE SCHEMA %[1]s",
	AddColumn:      "ALTER TABLE %[1]s ADD %[2]s %[3]s",
	Retype:         "ALTER TABLE %[1]s ALTER COLUMN %[2]s %[3]s",
	IdentityInsert: "SET IDENTITY_INSERT %[1]s %[2]s",
	UpdateMatches:  "UPDATE t SET %[4]s FROM %[1]s AS t JOIN %[2]s AS n ON %[3]s", Assignment: "%[1]s = n.%[1]s",
	DeleteMatches: "DELETE n FROM %[2]s AS n JOIN %[1]s AS t ON %[3]s",
	FirstRows:     "SELECT TOP (%[1]s) %[2]s",
	LedgerColumns: `(run char(36) NOT NULL, task nvarchar(400) COLLATE Latin1_General_BIN2 NOT NULL, item int NOT NULL,
		output nvarchar(max) NOT NULL, applied_at datetime2 NOT NULL DEFAULT SYSUTCDATETIME(), PRIMARY KEY (run, task, item))`,
}

const (
	objectID = "OBJECT_ID(QUOTENAME(%[1]s) + '.' + QUOTENAME(%[2]s))"
	stampOf  = `(SELECT CAST(p.value AS nvarchar(400)) FROM sys.extended_properties p
		WHERE p.class = 1 AND p.major_id = o.object_id AND p.minor_id = 0 AND p.name = 'Sluice')`
)

var catalog = stdsql.Catalog{
	DefaultSchema: "SELECT SCHEMA_NAME()",
	SchemaExists:  "SELECT 1 FROM sys.schemas WHERE name = %[1]s",
	FindTable: "SELECT " + stampOf + `, CASE WHEN o.type <> 'U' THEN 'is a view or another object that is not a table' END
		FROM sys.objects o WHERE o.object_id = ` + objectID,
	Temporaries: "SELECT SCHEMA_NAME(o.schema_id), o.name, " + stampOf + " FROM sys.tables o WHERE LEFT(o.name, 8) = '_sluice_'",
	Views: `SELECT SCHEMA_NAME(schema_id), name, OBJECT_DEFINITION(object_id) FROM sys.objects WHERE type IN ('V', 'FN', 'IF', 'TF')
		UNION ALL SELECT SCHEMA_NAME(schema_id), name, 'FROM ' + base_object_name FROM sys.synonyms`,
	Cascades: `SELECT OBJECT_NAME(parent_object_id) FROM sys.foreign_keys
		WHERE delete_referential_action <> 0 AND parent_object_id <> referenced_object_id AND referenced_object_id = ` + objectID,
	Describe: describe,
	ColumnOf: columnOf,
}

func describe(name sqltext.Name) string {
	sys, object := "sys", syntax.Table(name)
	if name.Schema == "" {
		sys = "tempdb.sys"
		object = "tempdb.." + name.Table
	}
	return fmt.Sprintf(`SELECT c.name, COALESCE(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)), c.max_length, c.precision, c.scale, c.is_identity,
		CASE WHEN c.is_computed = 1 OR c.default_object_id <> 0 OR c.system_type_id = 189 THEN 1 ELSE 0 END,
		CASE WHEN c.is_nullable = 0
			OR EXISTS (SELECT 1 FROM %[1]s.index_columns i WHERE i.object_id = c.object_id AND i.column_id = c.column_id)
			OR EXISTS (SELECT 1 FROM %[1]s.foreign_key_columns k WHERE k.parent_object_id = c.object_id AND k.parent_column_id = c.column_id)
			THEN 1 ELSE 0 END
		FROM %[1]s.columns c WHERE c.object_id = OBJECT_ID(%[2]s) ORDER BY c.column_id`, sys, syntax.String(object))
}

func columnOf(row []string) stdsql.Column {
	typeName := row[1]
	length := row[2]
	precision := row[3]
	scale := row[4]
	identity := row[5] == "true"
	switch typeName {
	case "char", "varchar", "nchar", "nvarchar", "binary", "varbinary":
		if size, _ := strconv.Atoi(length); size < 0 {
			length = "max"
		} else if typeName[0] == 'n' {
			length = strconv.Itoa(size / 2) // the catalog counts bytes
		}
		typeName += "(" + length + ")"
	case "decimal", "numeric":
		typeName = "decimal(" + precision + "," + scale + ")"
	case "time", "datetime2", "datetimeoffset":
		typeName += "(" + scale + ")"
	}
	return stdsql.Column{Name: row[0], Type: typeName, Identity: identity, Automatic: identity || row[6] == "1", Pinned: row[7] == "1"}
}

func bulkCopy(ctx context.Context, conn *sql.Conn, table string, columns []string, next func() ([]any, error)) error {
	statement, err := conn.PrepareContext(ctx, mssql.CopyIn(table, mssql.BulkOptions{KeepNulls: true, Tablock: true}, columns...))
	if err != nil {
		return err
	}
	defer statement.Close()
	for sent := false; ; sent = true {
		row, failure := next()
		if row == nil && !sent {
			return failure
		}
		// No values end the copy, which must happen even after a bad row if the session is to go on.
		if _, err := statement.ExecContext(ctx, row...); err != nil || row == nil {
			return cmp.Or(failure, err)
		}
	}
}
