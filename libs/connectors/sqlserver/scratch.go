package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

func (s *session) ScratchName(_, name string) sqltext.Name { return sqltext.Name{Table: "#" + name} }

func isScratch(table sqltext.Name) bool { return table.Schema == "" }

func (s *session) DropScratchSQL(scratch sqltext.Name) string {
	return "DROP TABLE IF EXISTS " + syntax.Table(scratch)
}

// stagedType is the type in which a column's values are sent. The server converts text to all the others exactly.
func stagedType(c sqldb.Column) rows.Type {
	if c.Type == rows.Bytes || c.Type == rows.Float {
		return c.Type
	}
	return rows.Text
}

func (s *session) Stage(ctx context.Context, table sqltext.Name, columns []sqldb.Column, source rows.Reader) (sqldb.Batch, error) {
	return s.StageBy(ctx, s, table, columns, source)
}

func (s *session) CreateScratch(ctx context.Context, scratch sqltext.Name, columns []sqldb.Column) error {
	definitions := sqldb.List(columns, func(c sqldb.Column) string { return syntax.Quote(c.Name) + " " + picked[stagedType(c)] })
	return s.Send(ctx, "CREATE TABLE "+syntax.Table(scratch)+" ("+definitions+")")
}

// ScratchFromQuery gives the table of a merge a union for its query, since that passes on no identity.
func (s *session) ScratchFromQuery(scratch sqltext.Name, query *sqltext.Statement, staging *sqldb.Staging) *sqltext.Statement {
	if staging == nil {
		return query.Into(syntax.Table(scratch))
	}
	union, err := syntax.Parse(&sqltext.Source{Text: query.SQL + " UNION ALL " + query.SQL})
	if err != nil {
		panic(err) // it is Sluice's own SQL
	}
	return sqltext.Own(union[0].Into(syntax.Table(scratch)).SQL)
}

// FillScratch sends a bulk copy.
func (s *session) FillScratch(ctx context.Context, scratch sqltext.Name, columns []sqldb.Column, source rows.Reader) (count int64, _ error) {
	options := mssql.BulkOptions{KeepNulls: true, Tablock: true}
	bulk, err := s.Driver().PrepareContext(ctx, mssql.CopyIn(syntax.Table(scratch), options, sqldb.Names(columns)...))
	if err != nil {
		return 0, s.Explain(ctx, err)
	}
	defer bulk.Close()
	args := make([]any, len(columns))
	for ; source.Next(); count++ {
		for i, value := range source.Values() {
			args[i] = stdsql.Argument(value, stagedType(columns[i]))
		}
		if _, err := bulk.ExecContext(ctx, args...); err != nil {
			return 0, s.Explain(ctx, err)
		}
	}
	if count > 0 {
		// No values end the copy, which must happen even after a bad row if the session is to go on.
		_, err = bulk.ExecContext(ctx)
	}
	return count, cmp.Or(source.Err(), s.Explain(ctx, err))
}

// CopyRows lets an identity column be given, after which the server moves its counter on.
func (s *session) CopyRows(ctx context.Context, into sqltext.Name, columns []sqldb.Column, from sqltext.Name) (int64, error) {
	sql := stdsql.CopySQL(syntax, into, columns, from)
	if !isScratch(into) && slices.ContainsFunc(columns, func(c sqldb.Column) bool { return c.Identity }) {
		sql = fmt.Sprintf("SET IDENTITY_INSERT %[1]s ON; %[2]s; SET IDENTITY_INSERT %[1]s OFF", syntax.Table(into), sql)
	}
	return s.Exec(ctx, sqltext.Own(sql))
}
