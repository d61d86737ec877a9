package contract_test

import (
	"context"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	opening "github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// probe returns what `sluice connections test` says of the database.
func (d *database) probe() string {
	d.Helper()
	all := dialects.All()
	defer all.Close()
	probing := worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *tasks.Merge) (template.Value, error) {
		return opening.Probe(ctx, all, attempt, spec.Connection)
	})
	answer, err := d.task().Run(d.Context(), probing, fields{"source": []any{}, "table": "t", "keys": "id"}.JSON())
	if err != nil {
		d.Fatal(err)
	}
	return answer
}

func roleAppendsWithLedger(d *database) {
	role, limited := d.newAccount()
	d.sql("CREATE SCHEMA sales; CREATE TABLE sales.t (id int); GRANT USAGE ON SCHEMA sales TO " + role + "; GRANT INSERT ON sales.t TO " + role)
	d.wantLedgerToAllowAppends(limited, "sales", role)
}

func accountAppendsWithLedger(d *database) {
	user, limited := d.newAccount()
	d.sql("CREATE TABLE t (id int)", "GRANT INSERT ON t TO "+user)
	d.wantLedgerToAllowAppends(limited, d.cells(d.sql("SELECT DATABASE() AS name"))[0], user)
}

// wantLedgerToAllowAppends takes an account that may only add rows to the table t of a schema.
func (d *database) wantLedgerToAllowAppends(limited *database, schema, account string) {
	const command = "sluice connections ledger"
	appending := with(d.loading("id\n1\n", "append"), "table", schema+".t")
	_ = limited.task().fails("csv.load", appending, command, "--schema "+schema)
	if answer := limited.probe(); !strings.Contains(answer, command+" db --schema "+schema) {
		d.Errorf("without a ledger, the test says %s", answer)
	}
	for range 2 { // as for a second account
		d.sql(dialects.All()[d.kind].LedgerSQL(schema, account)...)
	}
	if answer := limited.probe(); strings.Contains(answer, "ledger") {
		d.Errorf("with a ledger, the test says %s", answer)
	}
	k := limited.task()
	for range 2 {
		k.must("csv.load", appending)
	}
	d.want("SELECT id FROM "+schema+".t", "1")
}
