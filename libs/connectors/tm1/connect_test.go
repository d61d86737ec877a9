package tm1_test

import (
	"context"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/tm1spec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/testing/connectortest"
)

func TestAWrongSettingIsRefused(t *testing.T) {
	connectortest.Driver(t, tm1spec.Connector, func(ctx context.Context, c connection.Connection) error {
		_, err := tm1.Connect(ctx, c)
		return err
	})
}
