package connection

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestASecretIsFoundWhereverItWasTyped(t *testing.T) {
	const secret = "opensesame"
	for _, fields := range []string{
		`"conn_type": "http", "host": "http://api:opensesame@example.com"`,
		`"conn_type": "http", "host": "api:opensesame@example.com/v1"`,
		`"conn_type": "https", "host": "https://opensesame@example.com"`,
		`"conn_type": "http", "host": "https://example.com/v1?v=2&api_key=opensesame"`,
		`"conn_type": "http", "host": "https://example.com/v1?code=opensesame"`,
		`"conn_type": "http", "host": "example.com", "schema": "v1?sig=opensesame"`,
		`"conn_type": "http", "host": "example.com", "extra": {"Cookie": "a=1; session=opensesame"}`,
		`"conn_type": "http", "host": "example.com", "extra": {"X-Signature": "opensesame"}`,
		`"conn_type": "http", "host": "example.com", "extra": {"X-Anything": "opensesame"}`,
		`"conn_type": "http", "host": "example.com", "extra": {"Authorization": "Token opensesame"}`,
		`"conn_type": "postgres", "host": "etl:opensesame@example.com"`,
		`"conn_type": "mongodb", "host": "mongodb+srv://etl:opensesame@example.com/db"`,
		`"conn_type": "jdbc", "host": "jdbc:sqlserver://example.com:1433;user=etl;password=opensesame"`,
		`"conn_type": "tm1", "extra": {"base_url": "https://example.com/api?apikey=opensesame"}, "host": "example.com"`,
	} {
		c, err := Parse("c", "{"+fields+"}")
		shown := c.Public()
		if text := fmt.Sprint(shown); err != nil || strings.Contains(text, secret) || !strings.Contains(text, "example.com") {
			t.Errorf("%s is shown as %s, %v", fields, text, err)
		}
		if !slices.Contains(c.Secrets(), secret) || !slices.Contains(c.OutputSecrets(), secret) || slices.Contains(c.Secrets(), "2") {
			t.Errorf("%s has the secrets %q", fields, c.Secrets())
		}
		if restored := shown.WithSecretsOf(c); !slices.Equal(restored.Secrets(), c.Secrets()) {
			t.Errorf("%s comes back from its form as %v", fields, restored)
		}
	}
}

func TestALoginInAWebHostMovesToItsFields(t *testing.T) {
	for host, want := range map[string][3]string{
		"https://api:p%40ss@example.com/v1": {"https://example.com/v1", "api", "p@ss"},
		"https://api:a/b#c@d@example.com":   {"https://example.com", "api", "a/b#c@d"},
		"https://example.com:8443/@team":    {"https://example.com:8443/@team"},
		"https://example.com/users/a@b":     {"https://example.com/users/a@b"},
	} {
		c := Connection{Type: "http", Host: host}.Normalized()
		if got := [3]string{c.Public().Host, c.Login, c.Password}; got != want {
			t.Errorf("%s gives %q", host, got)
		}
	}
}

func TestEachFormThatIsSentIsASecret(t *testing.T) {
	for kind, sent := range map[string]string{"http": "ada:a b/c", "smtp": "\x00ada\x00a b/c", "tm1": "ada:a b/c"} {
		forms := Connection{Type: kind, Login: "ada", Password: "a b/c"}.Encoded()
		for _, want := range []string{base64.RawStdEncoding.EncodeToString([]byte(sent)), "a+b%2Fc", "a%20b%2Fc", `a b\/c`} {
			if !slices.Contains(forms, want) {
				t.Errorf("%s lacks %s: %q", kind, want, forms)
			}
		}
	}
}
