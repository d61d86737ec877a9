// Package sqlserverspec declares the connection type sqlserver.
package sqlserverspec

import (
	"reflect"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Settings have the names that they have in Microsoft's connection strings.
type Settings struct {
	Instance               string `json:"instance" label:"Instance" basic:"true" doc:"A named instance. It may also follow the host, after a backslash."`
	Database               string `json:"database" doc:"The database, in place of the address's."`
	Encrypt                string `json:"encrypt" doc:"true, false or strict. Left out, it encrypts, and checks a certificate only if you name one."`
	TrustServerCertificate *bool  `json:"TrustServerCertificate" doc:"Whether any certificate is accepted."`
	Certificate            string `json:"certificate" doc:"The file of the authority to trust."`
	HostNameInCertificate  string `json:"HostNameInCertificate" doc:"The name that the certificate must have, if it is not the host's."`
	ApplicationIntent      string `json:"ApplicationIntent" enum:"ReadWrite,ReadOnly" doc:"With ReadOnly, an availability group may answer from a replica."`
	MultiSubnetFailover    *bool  `json:"MultiSubnetFailover" doc:"Whether all of the host's addresses are tried at once."`
	ConnectTimeout         int    `json:"connect_timeout" default:"10" doc:"The seconds allowed to connect."`
}

// Connector is SQL Server's.
var Connector = &connection.Connector{
	Name: "sqlserver", Aliases: []string{"mssql"}, Title: "SQL Server", Guide: "databases.md#connections",
	Example:  "sqlserver://user:password@host:1433/database",
	Address:  connection.Address{Host: "Host", Port: 1433, Schema: "Database"},
	Settings: reflect.TypeFor[Settings](),
	Ignored:  connection.WithSQLHookExtras("driver", "charset", "tds_version", "appname", "sqlalchemy_scheme"),
	Queue:    tasks.SQLQueue, Database: true, Test: "signs in afresh",
}
