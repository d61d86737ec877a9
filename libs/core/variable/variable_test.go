package variable_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/core/variable"
)

func TestWhatIsPublic(t *testing.T) {
	for name := range strings.FieldsSeq("db_password API_KEY apikey api-key privateKey slack.token my_secret_x passwd sentry_dsn webhook_url") {
		if value, hidden := (variable.Variable{Name: name, Value: "x"}).Public(); value != nil || !hidden {
			t.Errorf("%s is shown", name)
		}
	}
	for text, want := range map[string]string{
		"Europe":                      "Europe",
		`{"b": 1.50, "key": "a"}`:     `{"b": 1.50, "key": "a"}`,
		`[{"token": 7, "n": 1.50}]`:   `[{"n":1.50,"token":"***"}]`,
		`{"secrets": {"a": ["<b>"]}}`: `{"secrets":{"a":["***"]}}`,
	} {
		if value, hidden := (variable.Variable{Name: "passage_key", Value: text}).Public(); *value != want || hidden != (want != text) {
			t.Errorf("%s is shown as %s, hidden: %t", text, *value, hidden)
		}
	}
}

func TestASecretIsListedAndNotPublicAtAnyDepth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := "s3cret" + rapid.String().Draw(t, "secret")
		keys := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "[]"}), 0, 4).Draw(t, "keys")
		keys = append(slices.Insert(keys, rapid.IntRange(0, len(keys)).Draw(t, "at"), "password"), "a")
		var value any = secret
		for _, key := range keys {
			if key == "[]" {
				value = []any{value}
			} else {
				value = map[string]any{key: value}
			}
		}
		text, _ := json.MarshalIndent(value, "", " ")
		v := variable.Variable{Name: "settings", Value: string(text)}
		if shown, _ := v.Public(); strings.Contains(*shown, "s3cret") || !slices.Contains(v.Secrets(), secret) {
			t.Fatalf("shown as %s, with the secrets %q", *shown, v.Secrets())
		}
	})
}

func TestRefusals(t *testing.T) {
	for want, v := range map[string]variable.Variable{
		"one line":     {Name: "a\nb"},
		"no space":     {Name: "a "},
		"not UTF-8":    {Name: "a", Value: "\xff"},
		"limit of 500": {Name: "a", Value: strings.Repeat("\x01", variable.MaxSize/5)},
	} {
		if err := v.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, not %q", err, want)
		}
	}
}
