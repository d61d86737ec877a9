package tables

import (
	"context"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// DropTemporary drops the temporary tables that are due. It logs those that it has to leave.
func DropTemporary(ctx context.Context, db sqldb.Session, isDue func(sqldb.Temporary) bool) (dropped int, _ error) {
	all, err := db.Temporaries(ctx)
	if err != nil {
		return 0, err
	}
	var due []sqltext.Name
	for _, table := range all {
		if isDue(sqldb.Temporary{Name: table.Name.Table, Written: stampTime(table.Comment)}) {
			due = append(due, table.Name)
		}
	}
	return db.DropTables(ctx, due)
}

// stampTime is zero for a comment that holds no stamp, or one that someone has edited.
func stampTime(comment string) time.Time {
	_, stamp, _ := strings.Cut(comment, sqldb.StampStart)
	text, _, _ := strings.Cut(stamp, " ")
	written, _ := time.Parse(time.RFC3339, text)
	return written
}
