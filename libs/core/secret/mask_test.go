package secret_test

import (
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/secret"
)

func TestOnlyWhatCannotBeChanceIsKeptOutOfData(t *testing.T) {
	var mask secret.Mask
	mask.KeepOutOfOutput("postgres", "12345678", "a1", `p<ss"w0rd`, "correcthorsebattery")
	mask.Hide("from-another-task")
	for document, refused := range map[string]bool{
		`["postgres", 12345678, "a1", "from-another-task"]`: false,
		`{"dsn": "u:p<ss\"w0rd@host"}`:                      true,
		`"p\u003css\"w0rd"`:                                 true,
		`{"correcthorsebattery": 1}`:                        true,
	} {
		if err := mask.Check([]byte(document)); (err != nil) != refused {
			t.Errorf("%s gives %v", document, err)
		}
	}
	const text = `postgres p<ss"w0rd from-another-task`
	if logged, data := mask.Redact(text), mask.RedactData(text); logged != "*** *** ***" || data != "postgres *** from-another-task" {
		t.Errorf("a log has %q, and data %q", logged, data)
	}
}
