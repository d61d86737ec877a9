package connectors_test

import (
	"testing"

	_ "github.com/sluice-workflows/sluice/libs/connectors"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/testing/connectortest"
)

func TestEveryConnectorKeepsTheContract(t *testing.T) {
	if len(connection.Connectors()) == 0 {
		t.Fatal("no connector is registered")
	}
	for _, connector := range connection.Connectors() {
		t.Run(connector.Name, func(t *testing.T) { connectortest.Spec(t, connector) })
	}
}
