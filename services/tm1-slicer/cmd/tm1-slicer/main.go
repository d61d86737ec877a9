// Command tm1-slicer is the executor of TM1 tasks.
package main

import (
	"github.com/sluice-workflows/sluice/libs/platform/service"
	tm1slicer "github.com/sluice-workflows/sluice/services/tm1-slicer"
)

func main() { service.Main("tm1-slicer", tm1slicer.Run) }
