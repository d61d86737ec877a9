package mysql

import (
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// serverErrors tells the errors of the server apart.
type serverErrors struct{}

func hasNumber(err error, numbers ...uint16) bool {
	server, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, server.Number)
}

// IsRefusal implements [stdsql.LoginJudge].
func (serverErrors) IsRefusal(err error) bool {
	const databaseDenied, accessDenied, unknownDatabase, hostDenied, noPassword, passwordExpired = 1044, 1045, 1049, 1130, 1698, 1862
	return hasNumber(err, databaseDenied, accessDenied, unknownDatabase, hostDenied, noPassword, passwordExpired)
}

// IsDown implements [stdsql.Server].
func (serverErrors) IsDown(err error) bool {
	const shuttingDown, connectionKilled, idleTooLong = 1053, 1927, 4031
	return errors.Is(err, mysql.ErrInvalidConn) || hasNumber(err, shuttingDown, connectionKilled, idleTooLong)
}

// namesOnly lists errors that name objects and quote no row, besides those of the classes 21 and 42.
var namesOnly = []uint16{
	1046,             // no database
	1048, 1263, 1364, // a column lacks its value
	1052,       // an ambiguous column
	1114, 1290, // a full table, and a server that is read-only
	1205, 1213, 1317, 1969, // a wait or a statement was ended
	1264, 1265, 1406, // a value does not fit its column
	1451, 1452, 3819, 4025, // a foreign key or a check
}

// These split a message around the value that it quotes: before its place, as in "Duplicate entry 'x' for key 'PRIMARY'", or at its end.
var (
	valueInPlace = regexp.MustCompile(`(?s)^([^']*)'(.*)'( for key '[^']*'| for function \w+| for column \S+ at row \d+| at line \d+)$`)
	valueAtEnd   = regexp.MustCompile(`(?s)^([^']*)'(.*)'()$`)
)

// Message marks the whole of a message unless it is known where that has a value.
func (serverErrors) Message(err error) (string, bool) {
	const syntaxError, signalled = 1064, 1644
	server, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return "", false
	}
	marked := *server
	class := string(server.SQLState[:2])
	parts := valueInPlace.FindStringSubmatch(server.Message)
	if parts == nil {
		parts = valueAtEnd.FindStringSubmatch(server.Message)
	}
	switch {
	case server.Number == signalled:
		marked.Message = rowdata.Mark(server.Message)
	case slices.Contains(namesOnly, server.Number), class == "21", class == "42" && server.Number != syntaxError:
	case parts != nil:
		marked.Message = parts[1] + rowdata.Mark(parts[2]) + parts[3]
	default:
		marked.Message = rowdata.Mark(server.Message)
	}
	return marked.Error(), true
}

// CannotPrepare implements [stdsql.Preparer]. Only the result of a prepared statement has all the digits of a FLOAT.
func (serverErrors) CannotPrepare(err error) bool {
	const unsupported, tooManyPrepared = 1295, 1461
	return hasNumber(err, unsupported, tooManyPrepared)
}

// refusedCell finds the column and the row in a message about a value. MariaDB also names the table, in backticks.
var refusedCell = regexp.MustCompile("(?s)(?: for)? column (?:'(.*)'|.*`\\.`(.*)`) at row (\\d+)$")

// locateRow returns an error that names a row of a statement as a [rows.Error], and any other as it is.
// before counts the rows that came before the statement.
func locateRow(err error, source rows.Reader, before int) error {
	const nullInNotNull = 1263
	server, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return err
	}
	cell := refusedCell.FindStringSubmatch(server.Message)
	if cell == nil {
		return err
	}
	row, _ := strconv.Atoi(cell[3])
	position, positionErr := source.PositionOf(before + row)
	if positionErr != nil {
		return err
	}
	located := &rows.Error{Position: position, Column: cell[1] + cell[2]}
	located.Cause = refusedCell.ReplaceAllString(err.Error(), "") + "; " + sqldb.RefusedValueAdvice
	if server.Number == nullInNotNull {
		located.Cause = "the column cannot be null"
	}
	return located
}
