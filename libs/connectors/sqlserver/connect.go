package sqlserver

import (
	"cmp"
	"database/sql"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"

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
