package webcall

import (
	"context"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/webcall/httpspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/testing/connectortest"
)

func TestAWrongSettingIsRefused(t *testing.T) {
	connectortest.Driver(t, httpspec.HTTP, func(_ context.Context, c connection.Connection) error { return new(endpoint).configure(c) })
}
