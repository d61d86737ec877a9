package postgres

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (t *table) HasRows(ctx context.Context, where sqldb.Statement) (bool, error) {
	query := "SELECT FROM " + syntax.Table(t.name)
	if where == nil {
		return t.finds(ctx, query)
	}
	count, err := t.run(ctx, where.(*sqltext.Statement).Within(query+" WHERE (", ") LIMIT 1"), nil)
	return count > 0, err
}

func (t *table) IsPlaceholder(ctx context.Context, column string) (bool, error) {
	filled, err := t.finds(ctx, "SELECT FROM "+syntax.Table(t.name)+" WHERE "+syntax.Quote(column)+" IS NOT NULL")
	if err != nil || filled {
		return false, err
	}
	return t.finds(ctx, "SELECT WHERE pg_catalog.starts_with(pg_catalog.obj_description($1::regclass, 'pg_class'), $2)", syntax.Table(t.name), stampStart)
}
