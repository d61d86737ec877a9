// Command gateway serves Sluice's HTTP API.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/services/gateway"
)

func main() { service.Main("gateway", gateway.Run) }
