package sqlserver

import (
	"cmp"
	"database/sql"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/connectors/sqlserver/sqlserverspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

func address(c connection.Connection) (string, error) {
	settings, err := sqlserverspec.Connector.Values(c)
	if err != nil {
		return "", err
	}
	query := url.Values{"app name": {"sluice"}, "database": {c.Schema}}
	host, instance, _ := strings.Cut(cmp.Or(c.Host, "localhost"), `\`)
	for name, value := range settings {
		switch name {
		case "instance":
			instance = value
		case "connect_timeout":
			query.Set("dial timeout", value)
		default:
			query.Set(strings.ToLower(name), value)
		}
	}
	// The driver would encrypt only the login, and check no certificate even if it is given one.
	if !query.Has("encrypt") {
		query.Set("encrypt", "true")
		if !query.Has("trustservercertificate") {
			query.Set("trustservercertificate", strconv.FormatBool(!query.Has("certificate") && !query.Has("hostnameincertificate")))
		}
	}
	if c.Port != 0 || instance == "" {
		host = net.JoinHostPort(host, strconv.Itoa(cmp.Or(c.Port, sqlserverspec.Connector.Address.Port)))
	}
	return (&url.URL{Scheme: "sqlserver", User: url.UserPassword(c.Login, c.Password), Host: host, Path: instance, RawQuery: query.Encode()}).String(), nil
}

func connect(c connection.Connection) (*sql.DB, error) {
	dsn, err := address(c)
	if err != nil {
		return nil, err
	}
	connector, err := mssql.NewConnector(dsn)
	if err != nil {
		return nil, errors.New("its settings are not valid") // the error's own text may quote the password
	}
	connector.Dialer = &net.Dialer{KeepAliveConfig: sqldb.KeepAlive}
	return sql.OpenDB(connector), nil
}

func refused(err error) bool {
	const unknownDatabase, loginFailed, disabled, passwordExpired, mustChangePassword = 4060, 18456, 18470, 18487, 18488
	server, ok := errors.AsType[mssql.Error](err)
	return ok && slices.Contains([]int32{unknownDatabase, loginFailed, disabled, passwordExpired, mustChangePassword}, server.Number)
}

func down(err error) bool {
	const shuttingDown, starting, unavailable = 6005, 17187, 40613
	server, ok := errors.AsType[mssql.Error](err)
	return ok && slices.Contains([]int32{shuttingDown, starting, unavailable}, server.Number)
}

// word marks a message from its first quote on, unless it only names objects.
func word(err error) (string, bool) {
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
