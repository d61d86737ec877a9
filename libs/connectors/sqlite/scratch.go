package sqlite

import (
	"context"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

func (s *session) ScratchName(_, name string) sqltext.Name {
	return sqltext.Name{Schema: "temp", Table: name}
}

func (s *session) DropScratchSQL(scratch sqltext.Name) string {
	return "DROP TABLE IF EXISTS " + syntax.Table(scratch)
}

func (s *session) ScratchFromQuery(scratch sqltext.Name, query *sqltext.Statement, _ *sqldb.Staging) *sqltext.Statement {
	return query.Within("CREATE TABLE "+syntax.Table(scratch)+" AS ", "")
}

func (s *session) CopyRows(ctx context.Context, into sqltext.Name, columns []sqldb.Column, from sqltext.Name) (int64, error) {
	return s.Exec(ctx, sqltext.Own(stdsql.CopySQL(syntax, into, columns, from)))
}

// StageQuery gives back the types that a query's columns lose on their way to a table, and without which they would be read wrongly.
func (s *session) StageQuery(ctx context.Context, table sqltext.Name, query *sqltext.Statement) (sqldb.StagedQuery, error) {
	staged, err := s.Scratch.StageQuery(ctx, table, query)
	if err != nil {
		return nil, err
	}
	err = s.Read(ctx, sqltext.Own("SELECT * FROM ("+query.SQL+") LIMIT 0"), func(result rows.Reader) error {
		columns := staged.Columns()
		for i, c := range result.Columns() {
			if native := strings.ToUpper(c.Native); native == exactDecimal || native == picked[rows.Bytes] {
				columns[i] = sqldb.NewColumn(columns[i].Name, s.TypeOf(native))
			}
		}
		return nil
	})
	if err != nil {
		staged.Close(ctx)
		return nil, err
	}
	return staged, nil
}
