package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// Locate goes by the search path.
func (s *session) Locate(ctx context.Context, name sqltext.Name) (sqltext.Name, error) {
	if name.Schema != "" {
		return name, nil
	}
	found, err := s.lookUp(ctx, `
		SELECT coalesce((SELECT n.nspname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		                 WHERE c.relname = $1 AND c.relpersistence <> 't' AND pg_catalog.pg_table_is_visible(c.oid)), current_schema())`, name.Table)
	if err != nil {
		return name, err
	}
	name.Schema = found[0][0]
	if name.Schema == "" {
		return name, fault.Permanent(fmt.Errorf("the search path has no schema for table %s; write it as schema.table", name))
	}
	return name, nil
}

// NameForLaterTasks keeps the author's name, unless only this session would find the
// table by it. A temporary table has to be found under any search path.
func (s *session) NameForLaterTasks(ctx context.Context, written string, table sqltext.Name) (_ string, err error) {
	qualify := strings.HasPrefix(table.Table, sqldb.TemporaryPrefix)
	if !qualify && s.ranAuthorSQL {
		qualify, err = s.finds(ctx, `
			SELECT FROM pg_catalog.pg_settings WHERE name = 'search_path' AND (setting <> reset_val OR current_user <> session_user)`)
	}
	if qualify || err != nil {
		return table.String(), err
	}
	name, err := syntax.ParseName(written)
	return name.String(), err
}

// fromRelation finds the relation $2 in the schema $1. It reads the catalog itself, since the server's cache of it may be stale after a wait.
const fromRelation = " FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = $2"

func (s *session) Exists(ctx context.Context, table sqltext.Name) (bool, error) {
	return s.finds(ctx, "SELECT"+fromRelation, table.Schema, table.Table)
}

func (s *session) Readable(ctx context.Context, table sqltext.Name) (bool, error) {
	return s.finds(ctx, "SELECT"+fromRelation+" AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT')", table.Schema, table.Table)
}

func (s *session) Describe(ctx context.Context, name sqltext.Name) (*sqldb.TableInfo, error) {
	const numbersForMoves = 1200 // of the 1,600 columns that a table may ever have had
	// obj_description would parse and plan a query of its own, while other loads wait for the table.
	const comment = "(SELECT description FROM pg_catalog.pg_description WHERE objoid = c.oid AND classoid = c.tableoid AND objsubid = 0)"
	found, err := s.lookUp(ctx, "SELECT c.relkind IN ('r', 'p'), "+comment+", c.relnatts"+fromRelation, name.Schema, name.Table)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if found[0][0] != "t" {
		return nil, fault.Permanent(fmt.Errorf("%s is a view or another object that is not a table", name))
	}
	table := &sqldb.TableInfo{Name: name, Comment: found[0][1]}
	table.Columns, err = s.columnsOf(ctx, name)
	numbersUsed, _ := strconv.Atoi(found[0][2])
	table.FixedOrder = numbersUsed+len(table.Columns) > numbersForMoves
	return table, err
}

// columnsOf reads only the catalog, so it takes no lock on the table and needs no right to read it.
func (s *session) columnsOf(ctx context.Context, table sqltext.Name) (columns []sqldb.Column, _ error) {
	const name, native, domain, automatic, computed, pinned = 0, 1, 2, 3, 4, 5
	found, err := s.lookUp(ctx, `
		SELECT attname, pg_catalog.format_type(atttypid, atttypmod), (SELECT t.oid FROM pg_catalog.pg_type t WHERE t.oid = atttypid AND typtype = 'd'),
		       atthasdef OR attidentity <> '', attgenerated <> '',
		       attnotnull OR attacl IS NOT NULL OR relkind = 'p' OR relispartition OR NOT pg_catalog.pg_has_role(relowner, 'USAGE')
		       OR attnum = ANY (ARRAY(SELECT refobjsubid FROM pg_catalog.pg_depend
		                              WHERE refclassid = 'pg_catalog.pg_class'::regclass AND refobjid = $1::regclass))
		FROM pg_catalog.pg_class c
		JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
		WHERE c.oid = $1::regclass
		ORDER BY attnum`, syntax.Table(table))
	for _, row := range found {
		base := row[native]
		if row[domain] != "" && err == nil {
			base, err = s.baseTypeOf(ctx, row[domain])
		}
		c := s.column(row[name], row[native], base)
		c.Automatic = row[automatic] == "t"
		c.Computed = row[computed] == "t"
		c.Pinned = row[pinned] == "t"
		columns = append(columns, c)
	}
	return columns, err
}

// baseTypeOf names the type beneath the domain of that oid, and beneath any domain that this rests on.
func (s *session) baseTypeOf(ctx context.Context, domain string) (string, error) {
	found, err := s.lookUp(ctx, `
		WITH RECURSIVE beneath (depth, type, modifier) AS (
			SELECT 0, $1::oid, -1
			UNION ALL
			SELECT depth + 1, typbasetype, typtypmod FROM beneath JOIN pg_catalog.pg_type t ON t.oid = beneath.type AND typtype = 'd')
		SELECT pg_catalog.format_type(type, modifier) FROM beneath ORDER BY depth DESC LIMIT 1`, domain)
	if err != nil {
		return "", err
	}
	return found[0][0], nil
}

func (s *session) Cascade(ctx context.Context, table sqltext.Name) (string, error) {
	found, err := s.lookUp(ctx, `
		SELECT conrelid::regclass FROM pg_catalog.pg_constraint
		WHERE confrelid = $1::regclass AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')`, syntax.Table(table))
	if err != nil || len(found) == 0 {
		return "", err
	}
	return found[0][0], nil
}

// PrimaryKey finds none for a table that others inherit from, since it shows their rows, which its key does not cover.
func (s *session) PrimaryKey(ctx context.Context, table sqltext.Name) ([]string, error) {
	found, err := s.lookUp(ctx, `
		SELECT attname FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
		WHERE conrelid = $1::regclass AND contype = 'p' AND NOT EXISTS (
			SELECT FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class child ON child.oid = inhrelid WHERE inhparent = conrelid AND NOT child.relispartition)
		ORDER BY pg_catalog.array_position(conkey, attnum)`, syntax.Table(table))
	return sqldb.FirstValues(found), err
}

func (s *session) TablesIn(ctx context.Context, schema string) ([]string, error) {
	found, err := s.lookUp(ctx, `
		SELECT relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND relkind IN ('r', 'p') AND NOT relispartition`, schema)
	return sqldb.FirstValues(found), err
}

func (s *session) Temporaries(ctx context.Context) (tables []sqldb.TableInfo, _ error) {
	found, err := s.lookUp(ctx, `
		SELECT n.nspname, c.relname, pg_catalog.obj_description(c.oid, 'pg_class')
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind = 'r' AND c.relname >= $1::name AND c.relname < ($1 || '~')::name
		  AND pg_catalog.pg_has_role(c.relowner, 'USAGE')`, sqldb.TemporaryPrefix)
	for _, row := range found {
		tables = append(tables, sqldb.TableInfo{Name: sqltext.Name{Schema: row[0], Table: row[1]}, Comment: row[2]})
	}
	return tables, err
}
