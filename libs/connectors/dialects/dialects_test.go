package dialects_test

import (
	"context"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/connectortest"
)

func TestEveryDatabaseHasADriverThatChecksItsSettings(t *testing.T) {
	all := dialects.All()
	defer all.Close()
	for _, connector := range connection.Connectors() {
		dialect := all[connector.Name]
		if connector.Database != (dialect != nil) {
			t.Fatalf("%s is a database: %t, and has a dialect: %t", connector.Name, connector.Database, dialect != nil)
		}
		if dialect == nil {
			continue
		}
		t.Run(connector.Name, func(t *testing.T) {
			connectortest.Driver(t, connector, func(ctx context.Context, c connection.Connection) error {
				_, err := dialect.Open(ctx, c, worker.NewLog(func(string) {}))
				if !fault.IsPermanent(err) {
					t.Errorf("this would be retried: %v", err)
				}
				return err
			})
		})
	}
}
