// Package files gives a task's handler the files that its fields name, in any place and any packing.
package files

import (
	"github.com/sluice-workflows/sluice/libs/connectors/s3"
	"github.com/sluice-workflows/sluice/libs/connectors/webfile"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/location/local"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// drivers lists every kind of place.
var drivers = []location.Driver{
	local.Driver,
	webfile.Driver,
	s3.Driver,
}

// NewResolver returns the resolver of an attempt's addresses. The caller must close it.
func NewResolver(attempt *worker.Attempt) *location.Resolver {
	return &location.Resolver{Drivers: drivers, Lookup: attempt.Connection, Log: attempt.Log}
}
