package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// ResultColumns implements [sqldb.QueryLoader].
func (s *session) ResultColumns(ctx context.Context, query *sqltext.Statement) ([]rows.Column, error) {
	reader, err := s.prepareReader(ctx, query)
	if err != nil {
		return nil, err
	}
	return reader.columns, nil
}

// asColumns gives a query's columns the names and types of some others, in order. Only those of a user's
// type, which are read as text, need the cast. Text loses its collation, as it would on its way through the executor.
func asColumns(query *sqltext.Statement, columns []sqldb.Column) *sqltext.Statement {
	values := sqldb.List(columns, func(c sqldb.Column) string {
		value := syntax.Quote(c.Name) + "::" + c.Native
		if isCharacters(c.Native) {
			value += ` COLLATE pg_catalog."default"`
		}
		return value + " AS " + syntax.Quote(c.Name)
	})
	return query.AsQuery("SELECT "+values+" FROM (", ") AS sluice_source ("+sqldb.NameList(syntax, columns)+")")
}

func isCharacters(native string) bool {
	return native == "text" || strings.HasPrefix(native, "character")
}

// StreamQuery implements [sqldb.QueryLoader].
func (s *session) StreamQuery(query *sqltext.Statement) sqldb.Batch {
	return &queryBatch{session: s, query: query}
}

// A queryBatch is a query that has not been run yet. It implements [sqldb.Batch].
type queryBatch struct {
	session *session
	query   *sqltext.Statement
	count   int64
}

func (b *queryBatch) Count() int64                                      { return b.count }
func (b *queryBatch) Close(context.Context)                             {}
func (b *queryBatch) Guard(_ context.Context, write func() error) error { return write() }

func (b *queryBatch) InsertInto(ctx context.Context, table sqltext.Name, columns []sqldb.Column) (err error) {
	insert := fmt.Sprintf("INSERT INTO %s (%s) ", syntax.Table(table), sqldb.NameList(syntax, columns))
	b.count, err = b.session.run(ctx, asColumns(b.query, columns).Within(insert, ""), nil)
	return err
}

// SetQueryAside implements [sqldb.QueryLoader].
func (s *session) SetQueryAside(ctx context.Context, query *sqltext.Statement, columns []sqldb.Column) (sqldb.Batch, error) {
	mayStage, err := s.finds(ctx, "SELECT WHERE pg_catalog.has_database_privilege(pg_catalog.current_database(), 'TEMPORARY')")
	if err != nil || !mayStage {
		return nil, err
	}
	return s.StageQuery(ctx, stage, asColumns(query, columns))
}

// StageChanges implements [sqldb.QueryLoader]. Unlike an UPDATE or a MERGE, the query that finds them can use several processors.
func (s *session) StageChanges(ctx context.Context, query *sqltext.Statement, merge sqldb.QueryMerge) (sqldb.Batch, error) {
	source := asColumns(query, merge.Columns)
	total, areSound, err := s.surveyKeys(ctx, source, merge)
	if err != nil || !areSound {
		return nil, err
	}
	isChange := each(merge.Keys[:1], "t.%s IS NULL")
	if len(merge.Updated) > 0 {
		isChange += " OR " + s.Differs(merge.Updated)
	}
	// The table may have a key twice, and the join would then give its new row twice.
	changes := source.AsQuery("SELECT DISTINCT ON ("+each(merge.Keys, "n.%s")+") n.* FROM (",
		") AS n LEFT JOIN "+syntax.Table(merge.Table)+" AS t ON "+merge.On+" WHERE "+isChange)
	staged, err := s.StageQuery(ctx, stage, changes)
	if err != nil {
		return nil, err
	}
	// The source may have changed since its survey.
	hasNull, err := s.finds(ctx, "SELECT FROM "+syntax.Table(stage)+" AS n WHERE NOT "+hasWholeKey(merge.Keys))
	if err != nil || hasNull {
		return nil, err
	}
	return changesBatch{Batch: staged, total: total}, nil
}

func hasWholeKey(keys []sqldb.Column) string { return "(" + each(keys, "n.%s") + ") IS NOT NULL" }

// surveyKeys counts the rows of a merge, and reports whether it is sure that no key is NULL or repeated.
func (s *session) surveyKeys(ctx context.Context, source *sqltext.Statement, merge sqldb.QueryMerge) (total int64, areSound bool, _ error) {
	keys := make([]rows.Column, len(merge.Keys))
	for i, key := range merge.Keys {
		keys[i] = key.Column
	}
	hash := s.HashOfKey("n", keys)
	equatesOtherText, err := s.finds(ctx, `
		SELECT FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_collation c ON c.oid = attcollation
		WHERE attrelid = $1::regclass AND NOT collisdeterministic`, syntax.Table(merge.Table))
	if err != nil || hash == "" || equatesOtherText {
		return 0, false, err
	}
	found, err := s.LookUp(ctx, source.AsQuery("SELECT count(*), count(DISTINCT "+hash+") FILTER (WHERE "+hasWholeKey(merge.Keys)+") FROM (", ") AS n"))
	if err != nil {
		return 0, false, err
	}
	total, err = strconv.ParseInt(found[0][0], 10, 64)
	return total, found[0][0] == found[0][1], err
}

// A changesBatch has only the rows that change their table, and counts the others too.
type changesBatch struct {
	sqldb.Batch
	total int64
}

func (b changesBatch) Count() int64 { return b.total }
