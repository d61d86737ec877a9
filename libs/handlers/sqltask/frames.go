package sqltask

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/handlers/frame"
	"github.com/sluice-workflows/sluice/libs/handlers/load"
)

// floatTypes and binaryTypes have, by type of connection, the columns that a frame needs and a file
// does not. Without an entry a float is kept as a decimal, and bytes as text.
var (
	floatTypes = map[string]string{
		"postgres": "double precision", "mysql": "double", "mariadb": "double", "iris": "double", "sqlite": "real", "sqlserver": "float", "mssql": "float",
	}
	binaryTypes = map[string]string{"postgres": "bytea"}
)

func (c *copier) readFrame(ctx context.Context, source tasks.Frame, destination string, consume consumer) error {
	to, err := c.attempt.Connection(ctx, destination)
	if err != nil {
		return err
	}
	rows, err := frame.Open(ctx, c.attempt.Artifacts, source.Key)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns := make([]sqldb.Column, len(rows.Columns))
	for i, column := range rows.Columns {
		columns[i] = (sqldb.Column{Name: column.Name, Holds: column.Type})
		switch {
		case column.Empty:
			columns[i] = load.EmptyColumn(column.Name)
		case column.Float:
			columns[i].Type = floatTypes[to.Type]
		case column.Binary:
			columns[i].Type = binaryTypes[to.Type]
		}
	}
	return consume(columns, rows)
}
