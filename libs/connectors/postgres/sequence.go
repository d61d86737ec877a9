package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// findSequences gives each column of a table that draws on a sequence, with that sequence, whether it counts up, and whether the session may move it.
const findSequences = `
	SELECT a.attname, s.seqrelid::regclass, s.seqincrement > 0,
	       pg_catalog.has_sequence_privilege(s.seqrelid, 'UPDATE') AND pg_catalog.has_sequence_privilege(s.seqrelid, 'SELECT')
	       AND pg_catalog.has_column_privilege(a.attrelid, a.attnum, 'SELECT')
	FROM pg_catalog.pg_attribute a,
	LATERAL (SELECT objid FROM pg_catalog.pg_depend
	         WHERE classid = 'pg_catalog.pg_class'::regclass AND refclassid = classid
	           AND refobjid = a.attrelid AND refobjsubid = a.attnum AND deptype = 'i'
	         UNION SELECT d.refobjid FROM pg_catalog.pg_attrdef f
	         JOIN pg_catalog.pg_depend d ON d.classid = 'pg_catalog.pg_attrdef'::regclass AND d.objid = f.oid AND d.refclassid = 'pg_catalog.pg_class'::regclass
	         WHERE f.adrelid = a.attrelid AND f.adnum = a.attnum) used (oid)
	JOIN pg_catalog.pg_sequence s ON s.seqrelid = used.oid
	WHERE a.attrelid = $1::regclass`

// advanceSequences moves each sequence past the numbers that its column has been given, which the
// next ordinary INSERT would otherwise meet. It never moves one back.
func (s *session) advanceSequences(ctx context.Context, table sqltext.Name, written []sqldb.Column) error {
	const column, sequence, countsUp, mayMove = 0, 1, 2, 3
	counted := slices.DeleteFunc(slices.Clone(written), func(c sqldb.Column) bool { return !c.Automatic || !c.Type.IsNumber() })
	if len(counted) == 0 || table == stage {
		return nil
	}
	found, err := s.lookUp(ctx, findSequences, syntax.Table(table))
	if err != nil {
		return err
	}
	for _, row := range found {
		if sqldb.Index(syntax, counted, row[column]) < 0 {
			continue
		}
		if row[mayMove] != "t" {
			s.log.Printf("The sequence %s does not follow the values of column %q; for that the role needs SELECT on the column, and SELECT and UPDATE on the sequence.", row[sequence], row[column])
			continue
		}
		if err := s.advanceSequence(ctx, row[sequence], table, row[column], row[countsUp] == "t"); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) advanceSequence(ctx context.Context, sequence string, table sqltext.Name, column string, countsUp bool) error {
	furthest, isPast := "max", ">="
	if !countsUp {
		furthest, isPast = "min", "<="
	}
	_, err := s.lookUp(ctx, fmt.Sprintf(`
		SELECT pg_catalog.setval(s.seqrelid, given.value::bigint)
		FROM (SELECT %s(%s) AS value FROM %s) given, %s state, pg_catalog.pg_sequence s
		WHERE s.seqrelid = $1::regclass AND given.value %s state.last_value AND given.value BETWEEN s.seqmin AND s.seqmax`,
		furthest, syntax.Quote(column), syntax.Table(table), sequence, isPast), sequence)
	return err
}
