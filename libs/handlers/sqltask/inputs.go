package sqltask

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/handlers/load"
)

const dropPatience = 10 * time.Second

// An importer copies the inputs that are not on a task's connection to temporary tables there.
type importer struct {
	copier
	connection string
	inputs     tasks.Inputs
	copies     map[template.Table]template.Table
	// names has the copies' names without a schema.
	names []string
	// digest sums up the copies' rows.
	digest sqldb.Digest
}

// bring returns the copy of a table, or of the input or the frame that it stands for.
func (m *importer) bring(ctx context.Context, table template.Table) (template.Table, error) {
	if copied, ok := m.copies[table]; ok {
		return copied, nil
	}
	source, label := tasks.Dataset{Table: table}, table.Name
	if input, ok := m.inputs[table.Name]; ok && !source.IsTable() {
		source = input
	} else if !source.IsTable() {
		source.Frame.Key = table.Name
		label = "a frame"
	}
	id := m.attempt.Identity()
	id.Task += fmt.Sprintf(" %q %q", table.Connection, table.Name)
	name := sqldb.TemporaryName(id)
	var rows sqldb.Digest
	copied, err := m.copy(ctx, &source, load.Spec{Connection: m.connection, Table: name, IfExists: "replace", Digest: &rows, Allowed: load.Everything})
	if err != nil {
		return copied, fmt.Errorf("copy %s to connection %q: %w", label, m.connection, err)
	}
	m.digest.AddText(rows.String())
	m.attempt.Log.Printf("Copied %s of %s to connection %q.", sqldb.CountRows(copied.RowCount), label, m.connection)
	m.copies[table] = copied
	m.names = append(m.names, name)
	return copied, nil
}

// drop removes the copies, however the task ended. One that it has to leave goes with the old temporary tables.
func (m *importer) drop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropPatience)
	defer cancel()
	for _, name := range m.names {
		_, err := m.session.DropTemporary(ctx, func(table sqldb.Temporary) bool { return table.Name == name })
		if err != nil {
			m.attempt.Log.Printf("The copy %s is left for a later run to drop: %v", name, err)
		}
	}
}
