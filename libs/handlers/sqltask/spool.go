package sqltask

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// readAside passes a table through a file, so that consume may use the same session. A
// second session would not do: it could wait for ever on the locks of the first.
func (c *copier) readAside(ctx context.Context, table string, consume consumer) error {
	var columns []sqldb.Column
	var spooled *sqldb.Spooled
	err := c.readTable(ctx, c.session, table, func(read []sqldb.Column, rows sqldb.Rows) (err error) {
		columns = read
		spooled, err = sqldb.Spool(rows, len(read))
		return err
	})
	if spooled != nil {
		defer spooled.Close()
	}
	if err != nil {
		return err
	}
	return consume(columns, spooled)
}
