package connection

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAWebhooksKeyIsASecret(t *testing.T) {
	const key = "AbCdEfGhIjKlMnOpQrStUvWx"
	for _, text := range []string{"https://hooks.example.com/services/T1/" + key, `{"conn_type": "http", "host": "https://hooks.example.com/` + key + `"}`} {
		c, err := Parse("hook", text)
		if shown := fmt.Sprint(c.Public()); err != nil || strings.Contains(shown, key) || !strings.Contains(shown, "hooks.example.com") || !slices.Contains(c.Secrets(), key) {
			t.Errorf("%s is shown as %s, %v", text, shown, err)
		}
	}
}
