package webcall

import (
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

func TestAValueIsEncodedOnce(t *testing.T) {
	c := &template.Context{Names: map[string]template.Value{"v": "a b&c"}}
	for _, source := range []tasks.Code{"/find?q={{ v }}", "/find?q={{ v | urlencode }}"} {
		if got, err := renderURL(source, c); got != "/find?q=a%20b%26c" {
			t.Errorf("%s gives %s, %v", source, got, err)
		}
	}
}
