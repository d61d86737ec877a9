package database

import (
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// maxShown is how many bytes of a task's SQL go into a log.
const maxShown = 64 << 10

// Show puts statements in an attempt's log as they were rendered. Escaping could disguise
// a secret from the log's own search, so a statement that holds one is shown without any values. So is each
// in a log that omits the values of rows, as the strings of a query may be those.
func Show(log *worker.Log, statements ...*sqltext.Statement) {
	var shown strings.Builder
	for _, statement := range statements {
		text := statement.SQL
		if log.OmitsRowValues() || log.Reveals(text) {
			text = statement.Redacted
		}
		for line := range strings.Lines(log.Redact(strings.TrimSuffix(strings.TrimSpace(text), ";")) + ";\n") {
			if shown.Len()+len(line) > maxShown {
				log.Printf("%s%s-- The rest is left out of the log.", &shown, record.SQLPrefix)
				return
			}
			shown.WriteString(record.SQLPrefix + line)
		}
	}
	_, _ = log.Write([]byte(shown.String()))
}
