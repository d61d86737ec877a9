package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// stage is where a query's rows wait while it may still be reading their target.
// Only its own session sees it.
var stage = sqltext.Name{Schema: "pg_temp", Table: "sluice_stage"}

func (t *table) Store(ctx context.Context, statement sqldb.Statement) (int64, error) {
	query := statement.(*sqltext.Statement)
	if !t.exists {
		count, err := t.run(ctx, query.Within("CREATE TABLE "+syntax.Table(t.name)+" AS ", ""), nil)
		if err != nil {
			return 0, err
		}
		return count, t.stamp(ctx)
	}
	if count, stands, err := t.standingResult(ctx); err != nil {
		return 0, err
	} else if stands {
		t.log.Printf("An earlier attempt stored this result, and the query reads its own table, so it was not run again.")
		return count, nil
	}
	count, err := t.run(ctx, query.Within("CREATE TEMPORARY TABLE "+syntax.Table(stage)+" ON COMMIT DROP AS ", ""), nil)
	if err != nil {
		return 0, err
	}
	if err := t.enterIfRead(ctx, count); err != nil {
		return 0, err
	}
	return count, t.takeStage(ctx)
}

// enterIfRead records the work in the ledger if the transaction has read the table, by
// whatever view or function: the same query would then give another result next time.
func (t *table) enterIfRead(ctx context.Context, count int64) error {
	read, err := t.finds(ctx, `
		SELECT FROM pg_catalog.pg_locks
		WHERE pid = pg_catalog.pg_backend_pid() AND relation = $1::regclass AND mode = 'AccessShareLock'`, syntax.Table(t.name))
	if err != nil || !read {
		return err
	}
	claim, err := t.Claim(ctx)
	if err != nil {
		return err
	}
	return claim.Record(ctx, strconv.AppendInt(nil, count, 10))
}

func (t *table) takeStage(ctx context.Context) error {
	want, err := t.columnsOf(ctx, stage)
	if err != nil {
		return err
	}
	values := make([]string, len(want))
	for i := range want {
		c := &want[i]
		values[i] = syntax.Quote(c.Name)
		if j := indexOf(t.columns, c.Name); j >= 0 && t.columns[j].pinned && t.fitsExactly(ctx, *c, t.columns[j].Type) {
			c.Type = t.columns[j].Type
			values[i] += "::" + c.Type
		}
	}
	if err := t.empty(ctx, want); err != nil {
		return err
	}
	_, err = t.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s",
		syntax.Table(t.name), columnList(want), strings.Join(values, ", "), syntax.Table(stage)))
	return err
}

// fitsExactly reports whether every value of a staged column comes back unchanged from
// another type. A cast that fails means that they do not.
func (t *table) fitsExactly(ctx context.Context, staged column, typeName string) bool {
	if staged.Type == typeName {
		return true
	}
	changed := false
	err := t.undoable(ctx, func() (err error) {
		changed, err = t.finds(ctx, fmt.Sprintf("SELECT FROM %s WHERE %[2]s::%s::%s IS DISTINCT FROM %[2]s",
			syntax.Table(stage), syntax.Quote(staged.Name), typeName, staged.Type))
		return err
	})
	return err == nil && !changed
}
