package mysql

import (
	"context"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

var catalogSQL = &stdsql.CatalogSQL{
	DefaultSchema: "SELECT DATABASE()",
	FindTable: `SELECT table_comment, CASE
			WHEN table_type LIKE '%VIEW' THEN 'is a view, not a table'
			WHEN e.transactions <> 'YES' THEN CONCAT('uses the engine ', t.engine, ', which cannot undo a failed write; make it InnoDB') END
		FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
		WHERE table_schema = {schema} AND table_name = {table}`,
	// This leaves out the invisible key that ColumnsOf does.
	PrimaryKey: `SELECT column_name FROM information_schema.statistics WHERE table_schema = {schema} AND table_name = {table}
		AND index_name = 'PRIMARY' AND column_name NOT IN ('my_row_id', 'sluice_row_id') ORDER BY seq_in_index`,
	TablesIn: "SELECT table_name FROM information_schema.tables WHERE table_schema = {schema} AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')",
	Temporaries: `SELECT table_schema, table_name, table_comment FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' AND LEFT(table_name, 8) = '_sluice_'`,
	Views: `SELECT CONVERT(table_schema USING utf8mb4), CONVERT(table_name USING utf8mb4), CONVERT(view_definition USING utf8mb4)
		FROM information_schema.views WHERE table_schema NOT IN ('sys', 'mysql')
		UNION ALL SELECT CONVERT(routine_schema USING utf8mb4), CONVERT(routine_name USING utf8mb4), CONVERT(routine_definition USING utf8mb4)
		FROM information_schema.routines WHERE routine_type = 'FUNCTION' AND routine_schema NOT IN ('sys', 'mysql')`,
	ViewsReadOwnSchema: true,
	Cascades: `SELECT table_name FROM information_schema.referential_constraints
		WHERE unique_constraint_schema = {schema} AND referenced_table_name = {table} AND table_name <> {table}
		  AND delete_rule IN ('CASCADE', 'SET NULL', 'SET DEFAULT')`,
}

const findSchema = "SELECT 1 FROM information_schema.schemata WHERE schema_name = {schema}"

// findAttached gives what a copy of the table would lack.
const findAttached = `SELECT CONCAT('the trigger ', trigger_name) FROM information_schema.triggers
	WHERE event_object_schema = {schema} AND event_object_table = {table}
	UNION ALL SELECT CONCAT('the foreign key ', constraint_name) FROM information_schema.referential_constraints
	WHERE constraint_schema = {schema} AND table_name = {table} OR unique_constraint_schema = {schema} AND referenced_table_name = {table}`

// ColumnsOf implements [stdsql.Describer]. It leaves out the invisible key that the server, or Sluice, gives a table that has none.
func (s *session) ColumnsOf(ctx context.Context, table sqltext.Name) (columns []sqldb.Column, _ error) {
	const name, native, collation, nullable, key, byDefault, extra, comment = 0, 1, 2, 3, 4, 5, 6, 8
	found, err := s.Rows(ctx, "SHOW FULL COLUMNS FROM "+s.syntax.Table(table))
	for _, row := range found {
		has := func(word string) bool { return strings.Contains(row[extra], word) }
		if has("auto_increment") && has("INVISIBLE") && strings.HasSuffix(row[name], "_row_id") {
			continue
		}
		c := sqldb.NewColumn(row[name], s.TypeOf(usualSpelling(row[native], row[comment])))
		c.ImpliedUTC = c.Native == zonedType
		c.Collation = row[collation]
		c.Automatic = row[byDefault] != "" || row[extra] != ""
		c.Computed = has("VIRTUAL") || has("STORED")
		c.Pinned = row[nullable] == "NO" || row[key] != ""
		columns = append(columns, c)
	}
	return columns, err
}

// usualSpelling returns a type of the catalog's as Sluice would write it.
func usualSpelling(native, comment string) string {
	switch {
	case native == "bigint(20)": // MariaDB's display width
		return "bigint"
	case native == "datetime(6)" && comment == "UTC":
		return zonedType
	case native == "binary(0)", native == "varbinary(0)": // of SELECT NULL
		return "longtext"
	default:
		return native
	}
}
