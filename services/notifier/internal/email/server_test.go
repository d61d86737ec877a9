package email

import (
	"context"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/smtp/smtpspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/testing/connectortest"
)

func TestAWrongSettingIsRefused(t *testing.T) {
	connectortest.Driver(t, smtpspec.Connector, func(_ context.Context, c connection.Connection) error {
		_, err := configure(c)
		return err
	})
}
