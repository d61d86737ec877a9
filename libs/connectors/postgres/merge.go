package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// merge stages the rows, with the table's own types, and pairs them with the old rows by
// a join, which unlike ON CONFLICT needs no unique index.
func (t *table) merge(ctx context.Context, columns []column, rows sqldb.Rows, merge *sqldb.Merge) (int64, error) {
	target := syntax.Table(t.name)
	list := columnList(columns)
	var keys, nullKeys, sameKeys, assignments, oldValues, newValues []string
	for _, key := range merge.Keys {
		name := syntax.Quote(key)
		keys = append(keys, "staged."+name)
		nullKeys = append(nullKeys, name+" IS NULL")
		sameKeys = append(sameKeys, "kept."+name+" = staged."+name)
	}
	for _, c := range columns {
		if name := syntax.Quote(c.Name); !slices.Contains(merge.Keys, c.Name) {
			assignments = append(assignments, name+" = staged."+name)
			oldValues = append(oldValues, "kept."+name)
			newValues = append(newValues, "staged."+name)
		}
	}
	key := strings.Join(keys, ", ")
	same := strings.Join(sameKeys, " AND ")
	staged := syntax.Table(stage) + " staged"
	twin := "SELECT FROM " + target + " kept WHERE " + same

	if _, err := t.exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA", syntax.Table(stage), list, target)); err != nil {
		return 0, err
	}
	count, err := t.copyIn(ctx, stage, columns, rows)
	if err != nil {
		return 0, err
	}
	if err := t.send(ctx, "ANALYZE "+syntax.Table(stage)); err != nil {
		return 0, err
	}
	refusals := [][2]string{
		{"WHERE " + strings.Join(nullKeys, " OR "), sqldb.NullKey},
		{"GROUP BY " + key + " HAVING count(*) > 1", sqldb.RepeatedKey},
	}
	if merge.OnConflict == sqldb.ConflictFail {
		refusals = append(refusals, [2]string{"WHERE EXISTS (" + twin + ")", sqldb.ExistingKey})
	}
	for _, refusal := range refusals {
		// A bare LIMIT has the planner count on an early find, and compare every pair of rows where there is none.
		query := fmt.Sprintf("WITH found AS MATERIALIZED (SELECT %s FROM %s %s) SELECT * FROM found LIMIT 1", key, staged, refusal[0])
		if found, err := t.lookUp(ctx, query); err != nil {
			return 0, err
		} else if len(found) > 0 {
			return 0, merge.Refuse(found[0], refusal[1])
		}
	}
	if merge.OnConflict == sqldb.ConflictUpdate && len(assignments) > 0 {
		// Rows that would not change are not written again. They are compared as text, which every type has.
		if _, err := t.exec(ctx, fmt.Sprintf("UPDATE %s kept SET %s FROM %s WHERE %s AND ROW(%s)::text <> ROW(%s)::text",
			target, strings.Join(assignments, ", "), staged, same, strings.Join(oldValues, ", "), strings.Join(newValues, ", "))); err != nil {
			return 0, err
		}
	}
	_, err = t.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %s WHERE NOT EXISTS (%s)", target, list, staged, twin))
	return count, err
}
