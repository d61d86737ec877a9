package stdsql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (t *table) Store(ctx context.Context, statement sqldb.Statement) (_ int64, err error) {
	e, query := t.engine, statement.(*sqltext.Statement)
	w := &write{table: t, replace: true}
	if t.exists && t.isReadBy(query.SQL) {
		if count, stands, err := w.guardAgainstRepeat(ctx); err != nil || stands {
			return count, err
		}
	}
	if e.Direct != nil {
		return w.storeDirectly(ctx, query)
	}
	name, drop := t.scratch(ctx, "new")
	w.stage = e.Table(name)
	if _, err := t.run(ctx, e.Keep(w.stage, query, nil), nil, -1); err != nil {
		return 0, err
	}
	defer drop()
	w.count, err = t.count(ctx, "SELECT COUNT(*) FROM "+w.stage)
	if err != nil {
		return 0, err
	}
	w.want, err = t.describe(ctx, name)
	if err != nil {
		return 0, err
	}
	if err := w.restoreLost(ctx, query); err != nil {
		return 0, err
	}
	for i, c := range w.want {
		if j := indexOf(t.columns, c.Name); j >= 0 && (t.columns[j].Pinned || t.columns[j].Automatic) && t.columns[j].Type != c.Type {
			if err := w.checkFits(ctx, c, t.columns[j].Type); err != nil {
				return 0, err
			}
			w.want[i].Type = t.columns[j].Type
		}
	}
	return w.count, w.apply(ctx)
}

// restoreLost gives back the types that the query's columns lost on their way to the stage.
func (w *write) restoreLost(ctx context.Context, query *sqltext.Statement) error {
	if w.engine.Lost == nil {
		return nil
	}
	return w.query(ctx, fill(w.engine.FirstRows, "0", "* FROM ("+query.SQL+")"), func(rows *result) error {
		for i, c := range rows.columns {
			w.want[i].Type = cmp.Or(w.engine.Lost[c.Type], w.want[i].Type)
		}
		return nil
	})
}

// checkFits refuses a staged column that another type would round or cut.
func (w *write) checkFits(ctx context.Context, staged Column, typeName string) error {
	limits := w.engine.limitsOf(typeName)
	if limits.Binary {
		return nil
	}
	return w.query(ctx, "SELECT "+w.engine.Quote(staged.Name)+" FROM "+w.stage, func(rows *result) error {
		for rows.Next() {
			if value := rows.Text(0); value != nil && !limits.keeps(value) {
				return fault.Permanent(fmt.Errorf("column %q of %s keeps its type, as something relies on it, but %s", staged.Name, w.shown, sqldb.WouldChange(value, typeName)))
			}
		}
		return nil
	})
}

// guardAgainstRepeat reports whether the table still holds what an earlier attempt left. If not,
// it has the write enter what it leaves in the ledger. That entry may be committed ahead of a
// swap, since it counts only while the table matches it.
func (w *write) guardAgainstRepeat(ctx context.Context) (count int64, stands bool, _ error) {
	claim, err := w.Claim(ctx)
	if err != nil {
		return 0, false, err
	}
	w.filled = func(table string) error {
		_, mark, err := w.fingerprint(ctx, table)
		if err != nil {
			return err
		}
		return claim.Record(ctx, []byte(strconv.Quote(mark)))
	}
	if claim.Earlier == nil {
		return 0, false, nil
	}
	count, mark, err := w.fingerprint(ctx, w.sql)
	stands = err == nil && mark == strings.Trim(string(claim.Earlier), `"`)
	if stands {
		w.log.Printf("An earlier attempt stored this result, and the query reads its own table, so it was not run again.")
	}
	return count, stands, err
}

// fingerprint sums up a table's rows, in whatever order they come.
func (s *session) fingerprint(ctx context.Context, table string) (count int64, mark string, _ error) {
	var sum uint64
	var row []byte
	err := s.query(ctx, "SELECT * FROM "+table, func(rows *result) error {
		for ; rows.Next(); count++ {
			row = row[:0]
			for _, value := range rows.Values() {
				row = append(binary.AppendUvarint(strconv.AppendBool(row, value == nil), uint64(len(value))), value...)
			}
			hash := sha256.Sum256(row)
			sum += binary.BigEndian.Uint64(hash[:])
		}
		return nil
	})
	return count, fmt.Sprintf("%d rows, %016x", count, sum), err
}
