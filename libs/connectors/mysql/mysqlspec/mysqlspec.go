// Package mysqlspec declares the connection type mysql, which also serves MariaDB.
package mysqlspec

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Settings has nothing that would let the server read a file, or a statement hide another.
type Settings struct {
	TLS            string `json:"tls" label:"TLS" basic:"true" enum:"preferred,true,skip-verify,false" default:"preferred" doc:"With true, TLS is required and the certificate is checked. skip-verify requires it, and preferred uses it if it can; neither checks."`
	UnixSocket     string `json:"unix_socket" doc:"The path of a socket, in place of the host."`
	ConnectTimeout int    `json:"connect_timeout" default:"10" doc:"The seconds allowed to connect."`
}

// Connector is MySQL's and MariaDB's.
var Connector = &connection.Connector{
	Name: "mysql", Aliases: []string{"mariadb"}, Title: "MySQL or MariaDB", Guide: "databases.md#connections",
	Example:  "mysql://user:password@host:3306/database",
	Address:  connection.Address{Host: "Host", Port: 3306, Schema: "Database"},
	Settings: reflect.TypeFor[Settings](),
	Ignored:  connection.WithSQLHookExtras("charset", "client", "cursor", "local_infile"),
	Queue:    tasks.SQLQueue, Database: true, Test: "signs in afresh",
}
