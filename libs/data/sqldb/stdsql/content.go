package stdsql

import (
	"context"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (t *table) HasRows(ctx context.Context, where sqldb.Statement) (bool, error) {
	condition := t.engine.Own("1 = 1")
	if where != nil {
		condition = where.(*sqltext.Statement)
	}
	query := fill(t.engine.FirstRows, "1", "1 FROM "+t.sql+" WHERE ("+sqldb.Hole+")")
	before, after, _ := strings.Cut(query, sqldb.Hole)
	found := false
	statement := condition.Within(before, after)
	err := t.observe(ctx, statement, func() error {
		rows, err := t.lookUp(ctx, statement.SQL)
		found = len(rows) > 0
		return err
	})
	return found, err
}

func (t *table) IsPlaceholder(ctx context.Context, column string) (bool, error) {
	if !stampParts.MatchString(t.stamp) {
		return false, nil
	}
	rows, err := t.lookUp(ctx, fill(t.engine.FirstRows, "1", "1 FROM "+t.sql+" WHERE "+t.engine.Quote(column)+" IS NOT NULL"))
	return len(rows) == 0, err
}
