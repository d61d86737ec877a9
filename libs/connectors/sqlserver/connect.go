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
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// driverKeys are the keys of a connection's extra that are passed on, in any letter case.
var driverKeys = []string{"database", "encrypt", "trustservercertificate", "certificate", "hostnameincertificate", "applicationintent", "multisubnetfailover"}

func address(c connection.Connection) string {
	query := url.Values{"app name": {"sluice"}, "dial timeout": {cmp.Or(c.Extra["connect_timeout"], "10")}, "database": {c.Schema}}
	for key, value := range c.Extra {
		key = strings.ToLower(key)
		if slices.Contains(driverKeys, key) {
			query.Set(key, value)
		}
	}
	// The driver would encrypt only the login, and check no certificate even if it is given one.
	if !query.Has("encrypt") {
		query.Set("encrypt", "true")
		if !query.Has("trustservercertificate") {
			query.Set("trustservercertificate", strconv.FormatBool(!query.Has("certificate") && !query.Has("hostnameincertificate")))
		}
	}
	host, instance, _ := strings.Cut(cmp.Or(c.Host, "localhost"), `\`)
	instance = cmp.Or(c.Extra["instance"], instance)
	if c.Port != 0 || instance == "" {
		host = net.JoinHostPort(host, strconv.Itoa(cmp.Or(c.Port, 1433)))
	}
	return (&url.URL{Scheme: "sqlserver", User: url.UserPassword(c.Login, c.Password), Host: host, Path: instance, RawQuery: query.Encode()}).String()
}

func connect(c connection.Connection) (*sql.DB, error) {
	connector, err := mssql.NewConnector(address(c))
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
