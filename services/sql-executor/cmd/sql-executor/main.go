// Command sql-executor is the executor of SQL tasks.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	sqlexecutor "github.com/sluice-workflows/sluice/services/sql-executor"
)

func main() { service.Main("sql-executor", sqlexecutor.Run) }
