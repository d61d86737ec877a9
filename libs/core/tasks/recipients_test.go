package tasks_test

import (
	"net/mail"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

func addresses(entry string, value template.Value) ([]*mail.Address, error) {
	return tasks.Recipients{tasks.Code(entry)}.Addresses(&template.Context{Names: map[string]template.Value{"v": value}})
}

func TestRecipients(t *testing.T) {
	for _, c := range []struct {
		entry string
		value template.Value
		want  string
	}{
		{"a@x.test, b@x.test;c@x.test\r\n d@x.test;", nil, "|a@x.test |b@x.test |c@x.test |d@x.test"},
		{`"Sales, \"EU\"" <a@x.test>; Zoë O'Neil <zoë@példa.test>`, nil, `Sales, "EU"|a@x.test Zoë O'Neil|zoë@példa.test`},
		{"a@x.test (Ops, nights), <b@x.test>, c@x.test <c@x.test>", nil, "Ops, nights|a@x.test |b@x.test c@x.test|c@x.test"},
		{"{{ v }}", "a@x.test; Ops <b@x.test>", "|a@x.test Ops|b@x.test"},
		{"{{ v }}", template.NewList("a@x.test", "b@x.test"), "|a@x.test |b@x.test"},
		{"{{ v }}", nil, ""},
		{"a@x.test, {{ v }}", "", "|a@x.test"},
		{"a@x.test, {{ v }}", "Ops <b@x.test>", "|a@x.test Ops|b@x.test"},
		{"{% for u in v %}{{ u }}@x.test,{% endfor %}", template.NewList("a", "b"), "|a@x.test |b@x.test"},
		{"{{ v }} <a@x.test>", "b@y.test, <c@y.test>", "b@y.test, <c@y.test>|a@x.test"},

		{"{{ v }}@x.test", "b@y.test, a", "refused"},
		{"{{ v }}@x.test", "<b@y.test> (", "refused"},
		{"a@x.test, {{ v }}", "b@y.test, c@y.test", "refused"},
		{"{{ v }}", "a@x.test\r\nBcc: b@y.test", "refused"},
		{"{{ v }} <a@x.test>", "A\r\nBcc: b@y.test", "refused"},
		{"{{ v }}", template.NewDict(), "refused"},
		{"ops, Sales <a@x.test>", nil, "refused"},
		{"a@x.test b@x.test", nil, "refused"},
		{"a@x.test Ops <b@x.test>", nil, "refused"},
		{"Ops <a@x.test> Sales <b@x.test>", nil, "refused"},
	} {
		found, err := addresses(c.entry, c.value)
		var shown []string
		for _, address := range found {
			shown = append(shown, address.Name+"|"+address.Address)
		}
		if err != nil {
			shown = []string{"refused"}
		}
		if got := strings.Join(shown, " "); got != c.want {
			t.Errorf("%q with %q: got %s (%v); want %s", c.entry, c.value, got, err, c.want)
		}
	}
}

func TestAWrongAddressIsRefusedOnLoad(t *testing.T) {
	var recipients tasks.Recipients
	if err := recipients.Set(template.NewList("{{ params.to }}", "ops.example.com")); err == nil || !strings.Contains(err.Error(), `"ops.example.com" is not one address`) {
		t.Errorf("got %v", err)
	}
}

func FuzzRecipients(f *testing.F) {
	f.Add(`"a, b" <a@x.test>; c@x.test (d)`)
	f.Add("b@y.test> <")
	f.Fuzz(func(t *testing.T, value string) {
		for _, entry := range []string{"{{ v }}", "{{ v }}@x.test", "{{ v }} <a@x.test>", `"{{ v }}" <a@x.test>`, "a@x.test ({{ v }})"} {
			found, err := addresses(entry, value)
			if err == nil && entry != "{{ v }}" && (len(found) != 1 || !strings.HasSuffix(found[0].Address, "@x.test")) {
				t.Errorf("%s gives %v", entry, found)
			}
			for _, address := range found {
				if strings.ContainsAny(address.Address, "\r\n<>, ") || strings.ContainsAny(address.Name, "\r\n") {
					t.Errorf("%s gives %q", entry, address)
				}
			}
		}
	})
}
