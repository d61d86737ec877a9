// Command scheduler turns triggers and results into runs and task commands.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/services/scheduler"
)

func main() { service.Main("scheduler", scheduler.Run) }
