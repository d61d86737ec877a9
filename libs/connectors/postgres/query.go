package postgres

import (
	"context"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// stage is where rows wait until they go into their table. Only its own session sees it, until the commit.
var stage = sqltext.Name{Schema: "pg_temp", Table: "sluice_stage"}

// CreateFromQuery implements [sqldb.QueryCreator].
func (s *session) CreateFromQuery(ctx context.Context, table sqltext.Name, query *sqltext.Statement, stamp string) (int64, error) {
	count, err := s.run(ctx, query.Within("CREATE TABLE "+syntax.Table(table)+" AS ", ""), nil)
	if err != nil {
		return 0, err
	}
	return count, s.stamp(ctx, table, stamp)
}

// A stagedQuery is a query's rows in the stage. It implements [sqldb.StagedQuery].
type stagedQuery struct {
	session *session
	columns []sqldb.Column
	count   int64
}

// StageQuery implements [sqldb.QueryStager].
func (s *session) StageQuery(ctx context.Context, _ sqltext.Name, query *sqltext.Statement) (sqldb.StagedQuery, error) {
	count, err := s.run(ctx, query.Within("CREATE TEMPORARY TABLE "+syntax.Table(stage)+" ON COMMIT DROP AS ", ""), nil)
	if err != nil {
		return nil, err
	}
	columns, err := s.columnsOf(ctx, stage)
	return &stagedQuery{session: s, columns: columns, count: count}, err
}

func (q *stagedQuery) Columns() []sqldb.Column                           { return q.columns }
func (q *stagedQuery) Count() int64                                      { return q.count }
func (q *stagedQuery) Close(context.Context)                             {}
func (q *stagedQuery) Guard(_ context.Context, write func() error) error { return write() }

// Fits asks whether every value comes back unchanged from the other type. A cast that fails means that they do not.
func (q *stagedQuery) Fits(ctx context.Context, staged, into sqldb.Column) (bool, error) {
	changed := false
	err := q.session.undoable(ctx, func() (err error) {
		changed, err = q.session.finds(ctx, fmt.Sprintf("SELECT FROM %s WHERE %[2]s::%s::%s IS DISTINCT FROM %[2]s",
			syntax.Table(stage), syntax.Quote(staged.Name), into.Native, staged.Native))
		return err
	})
	return err == nil && !changed, nil
}

func (q *stagedQuery) InsertInto(ctx context.Context, table sqltext.Name, columns []sqldb.Column) error {
	values := sqldb.List(columns, func(c sqldb.Column) string {
		if staged := q.columns[sqldb.Index(syntax, q.columns, c.Name)]; staged.Native != c.Native {
			return syntax.Quote(c.Name) + "::" + c.Native
		}
		return syntax.Quote(c.Name)
	})
	_, err := q.session.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s",
		syntax.Table(table), sqldb.NameList(syntax, columns), values, syntax.Table(stage)))
	if err != nil {
		return err
	}
	return q.session.advanceSequences(ctx, table, columns)
}
