package sqlite

import (
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// serverErrors tells SQLite's errors apart.
type serverErrors struct{}

func (serverErrors) IsDown(error) bool     { return false }
func (serverErrors) IsBusy(err error) bool { return hasCode(err, sqlite3.SQLITE_BUSY) }

func (serverErrors) IsRefusal(err error) bool {
	return hasCode(err, sqlite3.SQLITE_CANTOPEN) || hasCode(err, sqlite3.SQLITE_NOTADB)
}

func hasCode(err error, code int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == code
}

// Message marks what a trigger has raised, and strings. SQLite's other messages name objects, and quote no row.
func (serverErrors) Message(err error) (string, bool) {
	failure, ok := errors.AsType[*sqlite.Error](err)
	switch {
	case !ok:
		return "", false
	case failure.Code() == sqlite3.SQLITE_CONSTRAINT_TRIGGER:
		return "a trigger refused the change: " + rowdata.Mark(failure.Error()), true
	default:
		return rowdata.MarkQuoted(failure.Error(), "'"), true
	}
}
