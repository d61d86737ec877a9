package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

func (s *session) ScratchName(schema, name string) sqltext.Name {
	return sqltext.Name{Schema: schema, Table: name}
}

func (s *session) DropScratchSQL(scratch sqltext.Name) string {
	return "DROP TEMPORARY TABLE IF EXISTS " + s.syntax.Table(scratch)
}

// withPrimaryKey adds an invisible key to a table's definitions, if the server would otherwise refuse the table or add one itself.
func (s *session) withPrimaryKey(definitions ...string) string {
	if s.needsPrimaryKey {
		definitions = slices.Insert(definitions, 0, "sluice_row_id bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY")
	}
	return strings.Join(definitions, ", ")
}

// ScratchFromQuery indexes the keys, without which a join would compare every pair of rows.
func (s *session) ScratchFromQuery(scratch sqltext.Name, query *sqltext.Statement, staging *sqldb.Staging) *sqltext.Statement {
	var indexes []string
	if staging != nil && len(staging.Keys) > 0 {
		indexes = append(indexes, s.indexOn(staging.Keys))
	}
	definitions := s.withPrimaryKey(indexes...)
	if definitions != "" {
		definitions = " (" + definitions + ")"
	}
	return query.Within("CREATE TEMPORARY TABLE "+s.syntax.Table(scratch)+definitions+" AS ", "")
}

func (s *session) indexOn(keys []sqldb.Column) string {
	return "KEY (" + sqldb.List(keys, func(key sqldb.Column) string { return s.indexPart(key, len(keys)) }) + ")"
}

// indexPart names a column in an index of so many, with as much of a long value as fits.
func (s *session) indexPart(key sqldb.Column, parts int) string {
	const indexedCharacters, tinyCharacters = 700, 63 // at four bytes each
	prefix := indexedCharacters / parts
	if strings.HasPrefix(key.Native, "tiny") {
		prefix = min(prefix, tinyCharacters)
	}
	isLong := strings.HasSuffix(key.Native, "text") || strings.HasSuffix(key.Native, "blob") || key.Limits.Length > prefix
	if isLong {
		return s.syntax.Quote(key.Name) + "(" + strconv.Itoa(prefix) + ")"
	}
	return s.syntax.Quote(key.Name)
}

func (s *session) CopyRows(ctx context.Context, into sqltext.Name, columns []sqldb.Column, from sqltext.Name) (int64, error) {
	return s.Exec(ctx, sqltext.Own(stdsql.CopySQL(s.syntax, into, columns, from)))
}
