package secret_test

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/secret"
)

func TestHowLikelyANameIsASecrets(t *testing.T) {
	for want, names := range map[secret.Likelihood]string{
		secret.Unlikely: "region host photo_kenya design sslmode",
		secret.Possible: "sslkey auth_type passage_key X-Signature x-amz-sig cookie_sales credentials_path",
		secret.Likely:   "token_prod token_type my_secret_x nextPageToken API-KEY-2 connectionString slack.webhook_url",
		secret.Certain:  "access_token db_pwd X-Api-Key apikey privateKey sessionId Set-Cookie Authorization sslpassword",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := secret.OfName(name); got != want {
				t.Errorf("%s: got %d, want %d", name, got, want)
			}
		}
	}
}
