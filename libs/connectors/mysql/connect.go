package mysql

import (
	"cmp"
	"database/sql"
	"net"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/sluice-workflows/sluice/libs/connectors/mysql/mysqlspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

func connect(c connection.Connection) (*sql.DB, error) {
	var settings mysqlspec.Settings
	if err := mysqlspec.Connector.Read(c, &settings); err != nil {
		return nil, err
	}
	config := mysql.NewConfig()
	config.User = c.Login
	config.Passwd = c.Password
	config.DBName = c.Schema
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(cmp.Or(c.Host, "localhost"), strconv.Itoa(cmp.Or(c.Port, mysqlspec.Connector.Address.Port)))
	config.TLSConfig = settings.TLS
	if settings.UnixSocket != "" {
		config.Net = "unix"
		config.Addr = settings.UnixSocket
		config.TLSConfig = ""
	}
	config.Timeout = time.Duration(settings.ConnectTimeout) * time.Second
	config.ClientFoundRows = true
	config.Logger = &mysql.NopLogger{}
	config.DialFunc = (&net.Dialer{KeepAliveConfig: sqldb.KeepAlive}).DialContext
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
