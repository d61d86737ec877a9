package scope

import (
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/secret"
)

func TestDataMayHoldTheSettingsBesideASecret(t *testing.T) {
	stored := map[string]string{
		"service_account": `{"project_id": "acme-prod-1", "private_key": "hunter2-one"}`,
		"api_keys":        `{"maps": "hunter2-two"}`,
		"token":           "hunter2-three",
	}
	c := &template.Context{Variable: func(name string) (string, bool, error) { return stored[name], true, nil }}
	var mask secret.Mask
	GuardVariables(c, &mask)
	for name := range stored {
		_, _, _ = c.Variable(name)
	}
	const text = "acme-prod-1.sales hunter2-one hunter2-two hunter2-three"
	if data, logged := mask.RedactData(text), mask.Redact(text); data != "acme-prod-1.sales *** *** ***" || logged != "***.sales *** *** ***" {
		t.Errorf("data has %q, and a log %q", data, logged)
	}
}
