package database_test

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

func written(sql string) *sqltext.Statement {
	return &sqltext.Statement{Form: sqltext.Form{SQL: sql}, Redacted: "SELECT ?"}
}

func TestShownSQLHasNoSecretHoweverItIsEscaped(t *testing.T) {
	var shown strings.Builder
	log := worker.NewLog(func(text string) { shown.WriteString(text) })
	log.Hide(`it's \ secret`)
	database.Show(log, written(`SELECT E'it''s \\ secret'`), written(`SELECT 'it\'s \\ secret'`), written("SELECT\n  'open';"), written(strings.Repeat("x", 70_000)))
	log.Flush()
	if want := "SQL> SELECT ?;\nSQL> SELECT ?;\nSQL> SELECT\nSQL>   'open';\nSQL> -- The rest is left out of the log.\n"; shown.String() != want {
		t.Errorf("the log is %q", shown.String())
	}
}
