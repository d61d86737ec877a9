// Command notifier is the executor of `email` and `http` tasks, and of alerts.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/services/notifier"
)

func main() { service.Main("notifier", notifier.Run) }
