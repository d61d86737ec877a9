package database

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// readLocally gives consume the rows of a query, and lets it use the session that reads them. So they pass through a file, unless
// the database can load them itself. A second session would not do: it could wait for ever on the locks of the first.
func readLocally(ctx context.Context, session sqldb.Session, query *sqltext.Statement, consume func(rows.Reader) error) (err error) {
	local := &localRows{query: query, spool: func() (*rows.Spooled, error) { return Spool(ctx, session, query, nil) }}
	defer local.close()
	if loader, ok := session.(sqldb.QueryLoader); ok {
		local.columns, err = loader.ResultColumns(ctx, query)
	} else {
		err = local.open()
	}
	if err != nil {
		return err
	}
	return consume(local)
}

// localRows runs its query once a row is asked for. It implements [tables.LocalRows].
type localRows struct {
	rows.Counter
	query   *sqltext.Statement
	columns []rows.Column
	spool   func() (*rows.Spooled, error)
	spooled *rows.Spooled
	err     error
}

func (r *localRows) Query() *sqltext.Statement { return r.query }
func (r *localRows) Columns() []rows.Column    { return r.columns }
func (r *localRows) Values() [][]byte          { return r.spooled.Values() }
func (r *localRows) Err() error                { return r.err }

func (r *localRows) open() error {
	spooled, err := r.spool()
	if err == nil {
		r.spooled = spooled
		r.columns = spooled.Columns()
	}
	return err
}

func (r *localRows) Next() bool {
	if r.spooled == nil && r.err == nil {
		r.err = r.open()
	}
	if r.err != nil {
		return false
	}
	if !r.spooled.Next() {
		r.err = r.spooled.Err()
		return false
	}
	r.Count++
	return true
}

func (r *localRows) close() {
	if r.spooled != nil {
		_ = r.spooled.Close()
	}
}
