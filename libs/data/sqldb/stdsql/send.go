package stdsql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// persist repeats a call that met a lock, which the driver has by then waited on for a moment.
// It does not within the author's own transaction, where two could wait for each other.
func (s *session) persist(ctx context.Context, call func() error) error {
	const quietTries = 10
	err := call()
	for tries := 1; s.mayPersist(ctx, err); tries++ {
		if tries == quietTries {
			s.log.Waiting(fmt.Sprintf("the database of connection %q, which another task or program has locked", s.target.ID))
		}
		err = call()
		if err == nil && tries >= quietTries {
			s.log.DoneWaiting()
		}
	}
	return s.explain(ctx, err)
}

func (s *session) mayPersist(ctx context.Context, err error) bool {
	isBusy := err != nil && s.engine.Busy != nil && s.engine.Busy(err)
	return isBusy && ctx.Err() == nil && !s.stopping.Load() && (s.managed || !s.open)
}

func (s *session) exec(ctx context.Context, sql string, args ...any) (count int64, _ error) {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	err := s.persist(ctx, func() error {
		result, err := s.conn.ExecContext(ctx, sql, args...)
		if err == nil {
			count, err = result.RowsAffected()
		}
		return err
	})
	return count, err
}

// send runs statements of Sluice's own, and passes over empty ones.
func (s *session) send(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if sql == "" {
			continue
		}
		if _, err := s.exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// query gives the first result of some SQL to read.
func (s *session) query(ctx context.Context, query string, read func(*result) error) error {
	s.inUse.Lock()
	defer s.inUse.Unlock()
	var rows *sql.Rows
	if err := s.persist(ctx, func() (err error) {
		rows, err = s.conn.QueryContext(ctx, query)
		return err
	}); err != nil {
		return err
	}
	defer rows.Close()
	if s.interrupt != nil {
		done := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			s.interrupt()
			close(done)
		})
		defer func() {
			if !stop() {
				<-done // so that it cannot reach a later statement, or a closed connection
			}
		}()
	}
	result, err := newResult(s.engine, rows)
	if err == nil {
		result.explain = func(err error) error { return s.explain(ctx, err) }
		err = read(result)
	}
	if err != nil {
		return err
	}
	for rows.NextResultSet() { // a later statement of a batch may yet fail
		for rows.Next() {
			continue
		}
	}
	return cmp.Or(result.Err(), s.explain(ctx, rows.Close()))
}

// lookUp runs a small query of Sluice's own. A NULL comes back as "".
func (s *session) lookUp(ctx context.Context, query string) (found [][]string, _ error) {
	err := s.query(ctx, query, func(rows *result) error {
		for rows.Next() {
			row := make([]string, len(rows.values))
			for i, value := range rows.values {
				row[i] = string(value)
			}
			found = append(found, row)
		}
		return nil
	})
	return found, err
}

// lookUpOne returns the first value of a query's first row, or "".
func (s *session) lookUpOne(ctx context.Context, query string) (string, error) {
	rows, err := s.lookUp(ctx, query)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// catalog runs one of the [Catalog]'s queries.
func (s *session) catalog(ctx context.Context, query string, name sqltext.Name) ([][]string, error) {
	return s.lookUp(ctx, fill(query, s.engine.String(name.Schema), s.engine.String(name.Table)))
}
