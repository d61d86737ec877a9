package sqltask

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
	"github.com/sluice-workflows/sluice/libs/handlers/load"
)

const dropTimeout = 10 * time.Second

// An importer copies the inputs that are not on a task's connection to temporary tables there.
type importer struct {
	copier
	connection string
	inputs     tasks.Inputs
	// copies is by the connection and the name of the original.
	copies map[[2]string]template.Table
	// names has the copies' names without a schema.
	names []string
	// digest sums up the copies' rows.
	digest rows.Digest
}

// bring returns the copy of a table, or of the input or the frame that it stands for.
func (m *importer) bring(ctx context.Context, table template.Table) (template.Table, error) {
	key := [2]string{table.Connection, table.Name}
	if copied, ok := m.copies[key]; ok {
		return copied, nil
	}
	dataset, label := tasks.Dataset{Table: table}, table.Name
	if input, ok := m.inputs[table.Name]; ok && !dataset.IsTable() {
		dataset = input
	} else if !dataset.IsTable() {
		dataset.Frame.Key = table.Name
		label = "a frame"
	}
	id := m.attempt.Identity()
	id.Task += fmt.Sprintf(" %q %q", table.Connection, table.Name)
	name := sqldb.TemporaryName(id)
	var digest rows.Digest
	copied, err := m.copy(ctx, source{Dataset: &dataset}, load.Spec{Connection: m.connection, Table: name, IfExists: "replace", Digest: &digest, Allowed: load.Everything})
	if errors.As(err, new(*rows.Error)) {
		err = fmt.Errorf("%w (`columns`, `nulls` and `rename` are keys of sql.load, which can make the copy first)", err)
	}
	if err != nil {
		return copied, fmt.Errorf("copy %s to connection %q: %w", label, m.connection, err)
	}
	m.digest.AddText(digest.String())
	m.attempt.Log.Printf("Copied %s of %s to connection %q.", sqldb.CountRows(copied.RowCount), label, m.connection)
	m.copies[key] = copied
	m.names = append(m.names, name)
	return copied, nil
}

// drop removes the copies, however the task ended. One that it has to leave goes with the old temporary tables.
func (m *importer) drop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropTimeout)
	defer cancel()
	for _, name := range m.names {
		_, err := tables.DropTemporary(ctx, m.session, func(table sqldb.Temporary) bool { return table.Name == name })
		if err != nil {
			m.attempt.Log.Printf("The copy %s is left for a later run to drop: %v", name, err)
		}
	}
}
