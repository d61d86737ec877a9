package workflow_test

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func TestTheZeroTimeIsRefusedAsADate(t *testing.T) {
	settings := workflow.Settings{Timezone: "UTC"}
	for _, text := range []string{"0001-01-01", "0001-01-01T01:00+01:00", "0001-01-01T00:00:00.0000001Z"} {
		if _, err := settings.ParseDate(text); err == nil || !strings.Contains(err.Error(), "the earliest") {
			t.Errorf("%s: %v", text, err)
		}
	}
	if date, err := settings.ParseDate("0001-01-02"); err != nil || settings.Day(date) != "0001-01-02" {
		t.Errorf("the earliest date gives %v, %v", date, err)
	}
}
