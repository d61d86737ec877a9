package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// dropBatch is how many tables share a commit. Each holds a few of the server's locks until then.
const dropBatch = 50

func (s *session) DropTables(ctx context.Context, tables []sqltext.Name) (dropped int, _ error) {
	due := make([]string, len(tables))
	for i, table := range tables {
		due[i] = syntax.Table(table)
	}
	for batch := range slices.Chunk(due, dropBatch) {
		if s.drop(ctx, batch...) == nil {
			dropped += len(batch)
			continue
		}
		for _, name := range batch {
			switch err := s.drop(ctx, name); {
			case err == nil:
				dropped++
			case hasCode(err, dependentObjects, lockNotAvailable):
				s.log.Printf("%s is in use, and is left for a later run to drop: %v", name, err)
			default:
				return dropped, err
			}
		}
	}
	return dropped, nil
}

// drop drops tables, unless something depends on one or keeps it locked.
func (s *session) drop(ctx context.Context, names ...string) error {
	return s.Transaction(ctx, sqldb.ServerDefault, func() error {
		if err := s.send(ctx, "SET LOCAL lock_timeout = '1s'; SET LOCAL client_min_messages = warning"); err != nil {
			return err
		}
		_, err := s.exec(ctx, "DROP TABLE IF EXISTS "+strings.Join(names, ", "))
		return err
	})
}
