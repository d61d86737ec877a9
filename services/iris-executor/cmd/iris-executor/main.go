// Command iris-executor is the executor of SQL tasks on IRIS connections.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	irisexecutor "github.com/sluice-workflows/sluice/services/iris-executor"
)

func main() { service.Main("iris-executor", irisexecutor.Run) }
