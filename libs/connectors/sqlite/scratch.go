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

// CreateScratch gives the columns no type, so that each value stays as it is bound.
func (s *session) CreateScratch(ctx context.Context, scratch sqltext.Name, columns []sqldb.Column) error {
	return s.Send(ctx, "CREATE TABLE "+syntax.Table(scratch)+" ("+sqldb.NameList(syntax, columns)+")")
}

func (s *session) ScratchFromQuery(scratch sqltext.Name, query *sqltext.Statement, _ *sqldb.Staging) *sqltext.Statement {
	return query.Within("CREATE TABLE "+syntax.Table(scratch)+" AS ", "")
}

// batchValues is about how many values one INSERT takes.
const batchValues = 512

// FillScratch binds the values, so that floats and bytes arrive as they are.
func (s *session) FillScratch(ctx context.Context, scratch sqltext.Name, columns []sqldb.Column, source rows.Reader) (count int64, _ error) {
	rowsInBatch := max(1, batchValues/len(columns))
	whole, err := s.Driver().PrepareContext(ctx, insertSQL(scratch, rowsInBatch, len(columns)))
	if err != nil {
		return 0, s.Explain(ctx, err)
	}
	defer whole.Close()
	var args []any
	for ; source.Next(); count++ {
		for i, value := range source.Values() {
			args = append(args, stdsql.Argument(value, columns[i].Type))
		}
		if len(args) < rowsInBatch*len(columns) {
			continue
		}
		if _, err := whole.ExecContext(ctx, args...); err != nil {
			return 0, s.Explain(ctx, err)
		}
		args = args[:0]
	}
	if source.Err() != nil || len(args) == 0 {
		return count, source.Err()
	}
	_, err = s.Driver().ExecContext(ctx, insertSQL(scratch, len(args)/len(columns), len(columns)), args...)
	return count, s.Explain(ctx, err)
}

func insertSQL(table sqltext.Name, height, width int) string {
	row := "(?" + strings.Repeat(",?", width-1) + ")"
	return "INSERT INTO " + syntax.Table(table) + " VALUES " + row + strings.Repeat(","+row, height-1)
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
