// Command sensor-poller is the executor of sensors.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	sensorpoller "github.com/sluice-workflows/sluice/services/sensor-poller"
)

func main() { service.Main("sensor-poller", sensorpoller.Run) }
