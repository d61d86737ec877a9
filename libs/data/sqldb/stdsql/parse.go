package stdsql

import (
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (s *session) Parse(source *sqldb.Source) ([]sqldb.Statement, error) {
	syntax, err := s.syntaxFor(source.Text + namesIn(source))
	if err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(source)
	statements := make([]sqldb.Statement, len(parsed))
	for i, statement := range parsed {
		statements[i] = statement
	}
	return statements, err
}

func (s *session) ParseCondition(source *sqldb.Source) (sqldb.Statement, error) {
	syntax, err := s.syntaxFor("")
	if err != nil {
		return nil, err
	}
	return syntax.ParseCondition(source)
}

// namesIn joins the texts that a source's templates put into it, among which are the names of tables.
func namesIn(source *sqldb.Source) string {
	var names strings.Builder
	for _, hole := range source.Holes {
		names.WriteString(" " + hole.Text)
	}
	return names.String()
}

// syntaxFor adds the engine's collation for the columns of the tables that some SQL mentions, or of all if it is empty.
func (s *session) syntaxFor(sql string) (*sqltext.Syntax, error) {
	if s.engine.Collated == "" {
		return &s.engine.Syntax, nil
	}
	rows, err := s.lookUp(s.life, s.engine.Collated)
	sql = strings.ToLower(sql)
	var columns []string
	for _, row := range rows {
		if sql == "" || strings.Contains(sql, strings.ToLower(row[0])) {
			columns = append(columns, row[1])
		}
	}
	return s.engine.Collating(s.engine.Collation, columns), err
}
