package secret_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/secret"
)

func TestAConcealedSecretIsFoundAndMasked(t *testing.T) {
	var mask secret.Mask
	mask.Conceal("correcthorse", "sales", "4711", "é/\"", "absent")
	for document, want := range map[string]string{
		`"correcthorse"`:                        `"***"`,
		`{"dsn": "etl:correcthorse@db", "n":1}`: `{"dsn": "etl:***@db", "n":1}`,
		`["sales", "wholesales", "my sales."]`:  `["***", "wholesales", "my ***."]`,
		`[4711, 47110, "pin 4711"]`:             `["***", 47110, "pin ***"]`,
		`"\u00e9\/\""`:                          `"***"`,
		`{"rows": [1.50, null, true]}`:          `{"rows": [1.50, null, true]}`,
	} {
		found := mask.ConcealedIn([]byte(document))
		if got := string(secret.MaskJSON([]byte(document), found)); got != want || slices.Contains(found, "absent") {
			t.Errorf("%s has %q, and is shown as %s", document, found, got)
		}
	}
}

func TestTokensAreFoundByTheirNames(t *testing.T) {
	for reply, want := range map[string][]string{
		`{"access_token": "abc1", "token_type": "Bearer", "expires_in": 60}`:  {"abc1"},
		`{"data": [{"sessionId": "abc1", "auth": {"refreshToken": "abc2"}}]}`: {"abc2", "abc1"},
		`{"token": {"value": "abc1", "expires": "soon"}}`:                     {"abc1"},
		`{"nextPageToken": "abc1", "continuation_token": "abc2"}`:             nil,
		`{"link": "https://example.com/?api_key=abc1&page=2"}`:                {"abc1"},
		`access_token=abc1&scope=all`:                                         {"abc1"},
		`<login><sessionId>abc1</sessionId></login>`:                          {"abc1"},
		`eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln`:                            {"eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln"},
	} {
		if got := secret.TokensIn([]byte(reply)); !slices.Equal(got, want) {
			t.Errorf("%s has %q", reply, got)
		}
	}
}

func FuzzMaskJSON(f *testing.F) {
	f.Add(`{"a\"b": [1234, "x 1234\\"]}`, "1234")
	f.Fuzz(func(t *testing.T, document, hidden string) {
		if masked := secret.MaskJSON([]byte(document), []string{hidden}); json.Valid([]byte(document)) && !json.Valid(masked) {
			t.Errorf("%s becomes %s", document, masked)
		}
	})
}
