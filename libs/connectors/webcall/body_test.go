package webcall

import (
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

const awkward = `a&b="<c> d`

func TestValuesStayDataInAQueryAndAForm(t *testing.T) {
	values := template.DictOf("q", awkward, "gone", nil, "tag", template.NewList(int64(1), true))
	r, err := prepare(with(""), Call{URL: "http://example.com/?q=old&kept=1", Query: values, Form: values})
	const pairs = "q=a%26b%3D%22%3Cc%3E%20d&tag=1&tag=true"
	if err != nil || r.address.RawQuery != "kept=1&"+pairs || string(r.Body) != pairs || r.contentType != formType || r.Method() != "POST" {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestValuesStayDataInABody(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"text/xml", "<q>{{ v }}</q>", "<q>a&amp;b=&#34;&lt;c&gt; d</q>"},
		{"text/xml", "{{ v }}", awkward},
		{"text/plain", "q: {{ v }}", "q: " + awkward},
		{formType, "q={{ v }}", "q=a%26b%3D%22%3Cc%3E%20d"},
		{"application/json", `["\"{{ '"' }}", {{ '1, 2' }}, {{ 3 }}, {{ none }}]`, `["\"\"", "1, 2", 3, null]`},
	} {
		r, err := prepare(with(awkward), Call{URL: "http://example.com", Headers: map[string]string{"Content-Type": c.contentType}, Body: tasks.Code(c.body)})
		if err != nil {
			t.Fatal(err)
		}
		if string(r.Body) != c.want {
			t.Errorf("%s gives %s", c.body, r.Body)
		}
	}
}

func TestAClientIDIsAHeaderUnlessThereIsATokenURL(t *testing.T) {
	for extra, want := range map[string]string{"": "abc", "&token_url=https://example.com/token": ""} {
		r, err := prepare(with(""), Call{Connection: "https://example.com?client_id=abc&client_secret=def" + extra})
		if err != nil || r.header.Get("client_id") != want {
			t.Errorf("%+v, %v", r, err)
		}
	}
}
