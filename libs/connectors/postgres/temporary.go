package postgres

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// dropBatch is how many tables share a commit. Each holds a few of the server's locks until then.
const dropBatch = 50

func (s *session) HasTable(ctx context.Context, name string) (bool, error) {
	return s.finds(ctx, "SELECT WHERE pg_catalog.to_regclass($1) IS NOT NULL", name)
}

func (s *session) DropTemporary(ctx context.Context, isDue func(sqldb.Temporary) bool) (dropped int, err error) {
	rows, err := s.lookUp(ctx, `
		SELECT n.nspname, c.relname, pg_catalog.obj_description(c.oid, 'pg_class')
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind = 'r' AND c.relname >= $1::name AND c.relname < ($1 || '~')::name
		  AND pg_catalog.pg_has_role(c.relowner, 'USAGE')`, sqldb.TemporaryPrefix)
	if err != nil {
		return 0, err
	}
	var due []string
	for _, row := range rows {
		written, _, _ := strings.Cut(strings.TrimPrefix(row[2], stampStart), " ")
		at, _ := time.Parse(time.RFC3339, written) // zero without a stamp
		if isDue(sqldb.Temporary{Name: row[1], Written: at}) {
			due = append(due, syntax.Table(sqltext.Name{Schema: row[0], Table: row[1]}))
		}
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
