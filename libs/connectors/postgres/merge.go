package postgres

import (
	"context"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (s *session) StageForMerge(ctx context.Context, table sqltext.Name, columns, _ []sqldb.Column, batch sqldb.Batch) (sqltext.Name, error) {
	_, err := s.exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA",
		syntax.Table(stage), sqldb.NameList(syntax, columns), syntax.Table(table)))
	if err != nil {
		return stage, err
	}
	if err := batch.InsertInto(ctx, stage, columns); err != nil {
		return stage, err
	}
	return stage, s.send(ctx, "ANALYZE "+syntax.Table(stage))
}

func (s *session) ExactText(string) string { return "" }

// UpdateMatches does not write again the rows that would not change. They are compared as text, which every type has.
func (s *session) UpdateMatches(ctx context.Context, join sqldb.Join, columns []sqldb.Column) error {
	each := func(format string) string {
		return sqldb.List(columns, func(c sqldb.Column) string { return fmt.Sprintf(format, syntax.Quote(c.Name)) })
	}
	_, err := s.exec(ctx, fmt.Sprintf("UPDATE %s t SET %s FROM %s n WHERE %s AND ROW(%s)::text <> ROW(%s)::text",
		syntax.Table(join.Table), each("%[1]s = n.%[1]s"), syntax.Table(join.Staged), join.On, each("t.%s"), each("n.%s")))
	return err
}

func (s *session) InsertUnmatched(ctx context.Context, join sqldb.Join, columns []sqldb.Column) error {
	_, err := s.exec(ctx, fmt.Sprintf("INSERT INTO %[1]s (%[2]s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %[3]s n WHERE NOT EXISTS (SELECT FROM %[1]s t WHERE %[4]s)",
		syntax.Table(join.Table), sqldb.NameList(syntax, columns), syntax.Table(join.Staged), join.On))
	if err != nil {
		return err
	}
	return s.advanceSequences(ctx, join.Table, columns)
}
