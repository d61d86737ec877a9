// Package irisexecutor is the executor of SQL tasks on IRIS connections.
package irisexecutor

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/irisspec"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/irissql"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/handlers/sqltask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Run serves the IRIS queue until ctx ends, and then drains.
func Run(ctx context.Context, config worker.Config) error { return serve(ctx, config, dialects.All()) }

// WithDriver is Run over another driver than Sluice's own.
func WithDriver(driver irissql.Driver) func(context.Context, worker.Config) error {
	return func(ctx context.Context, config worker.Config) error {
		databases := dialects.All()
		databases[irisspec.Connector.Name] = irissql.New(driver)
		return serve(ctx, config, databases)
	}
}

// serve has the other databases too, from which a task may copy.
func serve(ctx context.Context, config worker.Config, databases sqldb.Dialects) error {
	defer databases.Close()
	probe := func(ctx context.Context, attempt *worker.Attempt, id string) (string, error) {
		databases[irisspec.Connector.Name].Close() // an idle connection would hide a login that no longer works
		return database.Probe(ctx, databases, attempt, id)
	}
	return worker.Executor{Queue: irisspec.Queue, Concurrency: 4, Handlers: sqltask.Handlers(databases), Probe: probe}.Run(ctx, config)
}
