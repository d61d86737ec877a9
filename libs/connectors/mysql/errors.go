package mysql

import (
	"errors"
	"regexp"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

func hasNumber(err error, numbers ...uint16) bool {
	server, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, server.Number)
}

func refused(err error) bool {
	const databaseDenied, accessDenied, unknownDatabase, hostDenied, noPassword, passwordExpired = 1044, 1045, 1049, 1130, 1698, 1862
	return hasNumber(err, databaseDenied, accessDenied, unknownDatabase, hostDenied, noPassword, passwordExpired)
}

func down(err error) bool {
	const shuttingDown, connectionKilled, idleTooLong = 1053, 1927, 4031
	return errors.Is(err, mysql.ErrInvalidConn) || hasNumber(err, shuttingDown, connectionKilled, idleTooLong)
}

// namesOnly lists errors that name objects and quote no row, besides those of the classes 21 and 42.
var namesOnly = []uint16{
	1046,       // no database
	1048, 1364, // a column lacks its value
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

// word marks the whole of a message unless it is known where that has a value.
func word(err error) (string, bool) {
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
