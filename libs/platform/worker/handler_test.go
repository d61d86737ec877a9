package worker_test

import (
	"context"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

func TestDataMayHoldWhatOnlyLooksLikeAConnectionsSecret(t *testing.T) {
	const plain = "0b9e1c52-77aa-4c1e-9d10-5f0c2b7e8a11 client_credentials https://login.example.com/token order_number"
	attempt := &worker.Attempt{Log: worker.NewLog(func(string) {}), Lookup: func(context.Context, string) (connection.Connection, error) {
		return connection.Connection{
			Type: "http", Host: "https://api.example.com/tenants/0b9e1c52-77aa-4c1e-9d10-5f0c2b7e8a11", Password: "hunter2-one",
			Extra: map[string]string{
				"auth_type": "client_credentials", "tokenUrl": "https://login.example.com/token", "primary_key": "order_number",
				"X-Api-Key": "hunter2-two", "auth_header": "hunter2-three",
			},
		}, nil
	}}
	if _, err := attempt.Connection(t.Context(), "api"); err != nil {
		t.Fatal(err)
	}
	if got := attempt.Log.Mask().RedactData(plain + " hunter2-one hunter2-two hunter2-three"); got != plain+" *** *** ***" {
		t.Errorf("data becomes %s", got)
	}
	if got := attempt.Log.Redact(plain); got != "*** *** *** ***" {
		t.Errorf("the log has %s", got)
	}
}
