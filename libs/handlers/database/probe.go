package database

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Probe answers `sluice connections test`. It signs in, and tells whether appends would find the ledger that they need.
func Probe(ctx context.Context, dialects sqldb.Dialects, attempt *worker.Attempt, id string) (string, error) {
	session, err := Open(ctx, dialects, attempt, id)
	if err != nil {
		return "", err
	}
	defer session.Close(ctx)
	return "signed in to the database" + ledgerNote(ctx, session, id), nil
}

// ledgerNote is empty if all is well, or if the account may not even ask.
func ledgerNote(ctx context.Context, session sqldb.Session, id string) string {
	const remedy = "`sluice connections ledger %s --schema %s` prints what an administrator has to run"
	if checker, ok := session.(sqldb.LedgerChecker); ok {
		schemas, err := checker.SchemasWithoutLedger(ctx)
		if err != nil || len(schemas) == 0 {
			return ""
		}
		return fmt.Sprintf("; an append in %s would fail, as the account can neither use nor create %s there: "+remedy,
			strings.Join(schemas, " or "), sqldb.LedgerTable, id, schemas[0])
	}
	ledger, err := session.Locate(ctx, sqltext.Name{Table: sqldb.LedgerTable})
	if err != nil {
		return ""
	}
	if exists, err := session.Exists(ctx, ledger); err != nil || exists {
		return ""
	}
	return fmt.Sprintf("; the first append will create %s, and if the account may not, "+remedy, sqldb.LedgerTable, id, ledger.Schema)
}
