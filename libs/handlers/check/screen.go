package check

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
)

// screen puts several checks into one scan of some rows, and marks them as passed if that finds nothing. Otherwise
// each runs by itself, to tell what is wrong. It is for a database that can hash keys, and takes the first `every`.
func (s *Suite) screen(ctx context.Context, all tables.Relation) error {
	if _, canHash := s.session.(sqldb.KeyHasher); !canHash {
		return nil
	}
	terms := []string{"0"}
	var screened []*check
	var condition *sqltext.Statement
	for i := range s.checks {
		c := &s.checks[i]
		term, err := s.suspectsOf(ctx, c, all)
		if c.Every != "" && condition == nil {
			condition, err = s.parse(ctx, *c)
			screened = append(screened, c)
		}
		if err != nil {
			return c.explain(err)
		}
		if term != "" {
			terms = append(terms, term)
			screened = append(screened, c)
		}
	}
	if len(screened) < 2 {
		return nil
	}
	head, tail := "SELECT "+strings.Join(terms, " + "), " FROM "+all.String()
	query := sqltext.Own(head + tail)
	if condition != nil {
		query = condition.AsQuery(head+" + COUNT(CASE WHEN NOT (", ") THEN 1 END)"+tail)
	}
	suspects, err := s.count(ctx, query)
	for _, c := range screened {
		c.passed = suspects == 0
	}
	return err
}

// suspectsOf returns an aggregate that is 0 if a check of some columns passes. It is "" for any other.
func (s *Suite) suspectsOf(ctx context.Context, c *check, in tables.Relation) (string, error) {
	names := slices.Concat(c.NotNull, c.Unique)
	if len(names) == 0 {
		return "", nil
	}
	columns, err := s.resolve(ctx, in, names)
	switch {
	case err != nil:
		return "", err
	case len(c.NotNull) > 0:
		return "COUNT(CASE WHEN " + s.each(columns, "%s IS NULL", " OR ") + " THEN 1 END)", nil
	default:
		return s.repeatsOf(in.Alias, columns), nil
	}
}

// repeatsOf returns an aggregate that is 0 if no two rows have the same key, and seldom otherwise. It is "" if the database has no quick one.
func (s *Suite) repeatsOf(alias string, keys []column) string {
	hasher, canHash := s.session.(sqldb.KeyHasher)
	if !canHash || hasher.HashOfKey(alias, keys) == "" {
		return ""
	}
	hash := hasher.HashOfKey(alias, keys)
	return "COUNT(" + hash + ") - COUNT(DISTINCT " + hash + ")"
}
