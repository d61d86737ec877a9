package stdsql

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (s *session) WholeTable(name string) (sqldb.Statement, error) { return s.engine.WholeTable(name) }

func (s *session) Read(ctx context.Context, query sqldb.Statement, consume func([]sqldb.Column, sqldb.Rows) error) error {
	statement := query.(*sqltext.Statement)
	declared, err := s.declaredTypes(ctx, statement.Table)
	if err != nil {
		return err
	}
	var refusal error // the consumer's, which is not the query's fault
	err = s.observe(ctx, statement, func() error {
		reading, stop := context.WithCancel(ctx)
		defer stop()
		return s.query(reading, statement.SQL, func(rows *result) error {
			columns := rows.describe()
			for i := 0; declared != nil && i < len(columns); i++ {
				columns[i].Type = declared[columns[i].Name]
			}
			refusal = consume(columns, rows)
			if refusal != nil {
				stop() // or closing the result would read the rest of it
			}
			return nil
		})
	})
	if refusal != nil {
		return refusal
	}
	return err
}

// declaredTypes has the types of a table's columns by name, for another table to be made with: a
// driver leaves out their lengths. It is nil if no table is named, or the engine's ResultType will do.
func (s *session) declaredTypes(ctx context.Context, table sqltext.Name) (map[string]string, error) {
	if table.Table == "" || s.engine.ResultType != nil {
		return nil, nil
	}
	table, err := s.locate(ctx, table)
	if err != nil {
		return nil, err
	}
	columns, err := s.describe(ctx, table)
	types := make(map[string]string, len(columns))
	for _, c := range columns {
		types[c.Name] = c.Type
	}
	return types, err
}
