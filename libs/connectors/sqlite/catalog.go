package sqlite

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

var catalogSQL = &stdsql.CatalogSQL{
	DefaultSchema: "SELECT 'main'",
	FindTable: `SELECT sql, CASE WHEN type <> 'table' THEN 'is a view or an index, not a table' END
		FROM sqlite_schema WHERE name = {table} COLLATE NOCASE AND type <> 'trigger'`,
	PrimaryKey:  "SELECT name FROM pragma_table_info({table}, {schema}) WHERE pk > 0 ORDER BY pk",
	TablesIn:    "SELECT name FROM pragma_table_list WHERE schema = {schema} AND type = 'table' AND name NOT GLOB 'sqlite_*'",
	Temporaries: "SELECT 'main', name, sql FROM sqlite_schema WHERE type = 'table' AND name GLOB '_sluice_*'",
	Views:       "SELECT 'main', name, sql FROM sqlite_schema WHERE type = 'view'",
	Cascades: `SELECT s.name FROM sqlite_schema s, pragma_foreign_key_list(s.name) k
		WHERE s.type = 'table' AND k."table" = {table} COLLATE NOCASE AND s.name <> {table} COLLATE NOCASE
		  AND k.on_delete IN ('CASCADE', 'SET NULL', 'SET DEFAULT')`,
}

// findAttached gives what would be lost with the table.
const findAttached = `SELECT name FROM sqlite_schema
	WHERE tbl_name = {table} COLLATE NOCASE AND (type <> 'table' OR sql LIKE '%CHECK%(%')`

const findColumns = `SELECT c.name, c.type, c.dflt_value IS NOT NULL OR c.hidden > 0 OR c.pk > 0 AND upper(c.type) = 'INTEGER', c.hidden > 1,
		c."notnull" OR c.pk > 0
		OR c.name IN (SELECT i.name FROM pragma_index_list({table}, {schema}) l, pragma_index_info(l.name) i WHERE i.name IS NOT NULL)
		OR c.name IN (SELECT "from" FROM pragma_foreign_key_list({table}, {schema}))
	FROM pragma_table_xinfo({table}, {schema}) c ORDER BY c.cid`

// ColumnsOf implements [stdsql.Describer].
func (s *session) ColumnsOf(ctx context.Context, table sqltext.Name) (columns []sqldb.Column, _ error) {
	const name, native, automatic, computed, pinned = 0, 1, 2, 3, 4
	found, err := s.Ask(ctx, findColumns, table)
	for _, row := range found {
		if strings.EqualFold(row[native], exactDecimal) {
			row[native] = exactDecimal
		}
		c := sqldb.NewColumn(row[name], s.TypeOf(row[native]))
		c.Automatic = row[automatic] == "1"
		c.Computed = row[computed] == "1"
		c.Pinned = row[pinned] == "1"
		columns = append(columns, c)
	}
	return columns, err
}

func (s *session) Describe(ctx context.Context, table sqltext.Name) (*sqldb.TableInfo, error) {
	if !strings.EqualFold(table.Schema, "main") {
		return nil, fault.Permanent(fmt.Errorf("table: this database has no schemas, so write %q in place of %q", table.Table, table.Schema+"."+table.Table))
	}
	return s.Catalog.Describe(ctx, table)
}
