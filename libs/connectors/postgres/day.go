package postgres

import (
	"context"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

var midnight = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]00:00:00[+-]`)

// typesWithDays returns the types of a statement's parameters, with a date for each zoned midnight,
// such as a logical date, whose place calls for one. As a timestamptz it would fall on the day
// of the session's zone.
func (s *session) typesWithDays(ctx context.Context, statement *sqltext.Statement) []uint32 {
	open := slices.Clone(statement.Types)
	for i, oid := range open {
		if oid == pgtype.TimestamptzOID && midnight.Match(statement.Values[i]) {
			open[i] = 0
		}
	}
	if slices.Equal(open, statement.Types) {
		return statement.Types
	}
	types := slices.Clone(statement.Types)
	// If the server cannot infer them, no place calls for a date.
	_ = s.undoable(ctx, func() error {
		described, err := s.conn.Prepare(ctx, "", statement.Bound.SQL, open)
		if err != nil {
			return err
		}
		for i, oid := range described.ParamOIDs {
			if oid == pgtype.DateOID && types[i] == pgtype.TimestamptzOID {
				types[i] = oid
			}
		}
		return nil
	})
	return types
}
