package stdsql

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// mergeRows gives the rows the table's own types, so that keys compare as the table's do,
// and pairs them with the old rows by a join, which needs no unique index.
func (w *write) mergeRows(ctx context.Context) error {
	e := w.engine
	var keys []Column
	for _, key := range w.merge.Keys {
		keys = append(keys, w.want[indexOf(w.want, key)])
	}
	if e.Direct != nil {
		typed, err := w.stageForMerge(ctx, keys)
		if err != nil {
			return err
		}
		return w.mergeFrom(ctx, typed, keys)
	}
	name, drop := w.scratch(ctx, "typed")
	typed := e.Table(name)
	none := "SELECT " + e.names(w.want) + " FROM " + w.sql + " WHERE 1 = 0"
	if e.IdentityInsert != "" {
		none += " UNION ALL " + none // which passes on no identity
	}
	if err := w.send(ctx, e.Keep(typed, e.Own(none), keys).SQL); err != nil {
		return err
	}
	defer drop()
	if err := w.insert(ctx, typed, w.stage); err != nil {
		return err
	}
	return w.mergeFrom(ctx, typed, keys)
}

func (w *write) mergeFrom(ctx context.Context, typed string, keys []Column) error {
	e := w.engine
	others := slices.DeleteFunc(slices.Clone(w.want), func(c Column) bool { return indexOf(keys, c.Name) >= 0 })
	same := e.list(keys, "t.%[1]s = n.%[1]s", " AND ")
	key := e.list(keys, "n.%[1]s", ", ")
	refusals := [][2]string{
		{"WHERE " + e.list(keys, "%[1]s IS NULL", " OR "), sqldb.NullKey},
		{"GROUP BY " + key + " HAVING COUNT(*) > 1", sqldb.RepeatedKey},
	}
	if w.merge.OnConflict == sqldb.ConflictFail {
		refusals = append(refusals, [2]string{"JOIN " + w.sql + " AS t ON " + same, sqldb.ExistingKey})
	}
	for _, refusal := range refusals {
		if found, err := w.lookUp(ctx, fill(e.FirstRows, "1", fmt.Sprintf("%s FROM %s AS n %s", key, typed, refusal[0]))); err != nil {
			return err
		} else if len(found) > 0 {
			return w.merge.Refuse(found[0], refusal[1])
		}
	}
	if w.merge.OnConflict == sqldb.ConflictUpdate && len(others) > 0 {
		if err := w.send(ctx, fill(e.UpdateMatches, w.sql, typed, same, e.list(others, e.Assignment, ", "))); err != nil {
			return err
		}
	}
	if err := w.send(ctx, fill(e.DeleteMatches, w.sql, typed, same)); err != nil {
		return err
	}
	return w.insert(ctx, w.sql, typed)
}
