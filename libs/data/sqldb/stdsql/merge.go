package stdsql

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// Differs is [sqldb.Merger.Differs] in standard SQL. exactText is the dialect's.
func Differs(syntax *sqltext.Syntax, columns []sqldb.Column, exactText func(string, sqldb.Column) string) string {
	conditions := make([]string, len(columns))
	for i, c := range columns {
		old, fresh := "t."+syntax.Quote(c.Name), "n."+syntax.Quote(c.Name)
		compared := func(term string) string {
			if c.Type != rows.Text && c.Type != rows.JSON {
				return term
			}
			return cmp.Or(exactText(term, c), term)
		}
		conditions[i] = fmt.Sprintf("%s <> %s OR %[3]s IS NULL AND %[4]s IS NOT NULL OR %[3]s IS NOT NULL AND %[4]s IS NULL", compared(old), compared(fresh), old, fresh)
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// IndexSQL returns the usual statement that indexes a table. Its name is free, even if a renamed table has taken its index along.
func IndexSQL(syntax *sqltext.Syntax, table sqltext.Name, keys []sqldb.Column) string {
	return "CREATE INDEX SluiceKeys" + rand.Text()[:10] + " ON " + syntax.Table(table) + " (" + sqldb.NameList(syntax, keys) + ")"
}
