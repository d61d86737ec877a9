package sqlserver

import (
	"errors"
	"slices"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// serverErrors tells the errors of the server apart.
type serverErrors struct{}

func (serverErrors) IsRefusal(err error) bool {
	const unknownDatabase, loginFailed, disabled, passwordExpired, mustChangePassword = 4060, 18456, 18470, 18487, 18488
	server, ok := errors.AsType[mssql.Error](err)
	return ok && slices.Contains([]int32{unknownDatabase, loginFailed, disabled, passwordExpired, mustChangePassword}, server.Number)
}

func (serverErrors) IsDown(err error) bool {
	const shuttingDown, starting, unavailable = 6005, 17187, 40613
	server, ok := errors.AsType[mssql.Error](err)
	return ok && slices.Contains([]int32{shuttingDown, starting, unavailable}, server.Number)
}

// Message marks a message from its first quote on, unless it only names objects.
func (serverErrors) Message(err error) (string, bool) {
	const noColumn, noObject, denied, nullRefused, constraintConflict, deadlock, firstRaised = 207, 208, 229, 515, 547, 1205, 50000
	server, ok := errors.AsType[mssql.Error](err)
	if !ok {
		return "", false
	}
	cause, quoted, hasQuote := strings.Cut(server.Message, "'")
	switch {
	case slices.Contains([]int32{noColumn, noObject, denied, nullRefused, constraintConflict, deadlock}, server.Number):
	case hasQuote && server.Number < firstRaised:
		server.Message = cause + rowdata.Mark("'"+quoted)
	default:
		server.Message = rowdata.Mark(server.Message)
	}
	return server.Error(), true
}
