// Command script-runner is the executor of `echo` and `shell` tasks.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	scriptrunner "github.com/sluice-workflows/sluice/services/script-runner"
)

func main() { service.Main("script-runner", scriptrunner.Run) }
