// Package dialects lists the databases that tasks can use.
package dialects

import (
	"github.com/sluice-workflows/sluice/libs/connectors/iris"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/irissql"
	"github.com/sluice-workflows/sluice/libs/connectors/mysql"
	"github.com/sluice-workflows/sluice/libs/connectors/postgres"
	"github.com/sluice-workflows/sluice/libs/connectors/sqlite"
	"github.com/sluice-workflows/sluice/libs/connectors/sqlserver"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// irisEngine is one for the process, so that its services share the few connections that IRIS allows.
var irisEngine = irissql.New(irissql.Driver{Name: iris.DriverName, Batches: true})

// All returns every dialect, by type of connection, with no connection open. The caller closes them.
func All() sqldb.Dialects {
	return sqldb.Dialects{
		"postgres": &postgres.Dialect{},
		"mysql":    mysql.Engine, "mariadb": mysql.Engine,
		"sqlite":    sqlite.Engine,
		"sqlserver": sqlserver.Engine, "mssql": sqlserver.Engine,
		tasks.IRISType: irisEngine,
	}
}
