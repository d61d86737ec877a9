package template_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"pgregory.net/rapid"
)

func TestHTML(t *testing.T) {
	for _, c := range []struct{ source, value, want string }{
		{`<p>{{ v }}</p>`, `<b>Árvíz & "Co"</b>`, `<p>&lt;b&gt;Árvíz &amp; &#34;Co&#34;&lt;/b&gt;</p>`},
		{`<p>{{ v | safe }}{{ v | raw }}</p>`, `<br>`, `<p><br><br></p>`},
		{`{{ v | e }} {{ v | e | safe }} {{ v | tojson }}`, `<`, `&lt; &lt; &#34;\u003c&#34;`},
		{`{{ v | e | replace('\n', '<br>') | safe }}`, "a<\nb", `a&lt;<br>b`},
		{`{% macro b(x) %}<b>{{ x }}</b>{% endmacro %}{{ b(v) }}{{ b(v) | safe }}`, `<`, `<b>&lt;</b><b>&lt;</b>`},
		{`<p title={{ v }} id=a>`, `x id=b`, `<p title=x&#32;id=b id=a>`},
		{`<p title={{ v }}{{ v }} id="{{ v }}">`, ``, `<p title="" id="">`},
		{`<a href="{{ v }}">`, `https://example.com/?a=1&b=2`, `<a href="https://example.com/?a=1&amp;b=2">`},
		{`<a href="https://example.com/{{ v }}?q={{ v }}">`, `a/b &c?`, `<a href="https://example.com/a/b%20%26c%3F?q=a%2Fb%20%26c%3F">`},
		{`<a href="/?q={{ v | urlencode }}&{{ {'k': v} | urlencode }}">`, `a b`, `<a href="/?q=a%20b&k=a+b">`},
		{`<a href="https://{{ v }}.example.com">`, `eu`, `<a href="https://eu.example.com">`},
		{`<a href="https://example.com{{ v }}">`, `/runs`, `<a href="https://example.com/runs">`},
		{`<a href="mailto:{{ v }}">`, `a@example.com?bcc=b`, `<a href="mailto:a@example.com%3Fbcc%3Db">`},
		{`<style>p { color: {{ v }} }</style><td style="color: {{ v }}">`, `#c00`, `<style>p { color: #c00 }</style><td style="color: #c00">`},
		{`<!--[if mso]><b>{{ v }}</b><![endif]-->`, `-->`, `<!--[if mso]><b>&#45;&#45;&gt;</b><![endif]-->`},
		{`<script></script>{{ v }}`, `a b`, `<script></script>a b`},
	} {
		if got, err := parse(c.source).HTML(names("v", c.value)); got != c.want || err != nil {
			t.Errorf("%s with %q: got %s, %v; want %s", c.source, c.value, got, err, c.want)
		}
	}
}

func TestHTMLRefusals(t *testing.T) {
	for _, c := range []struct{ source, value, want string }{
		{"\n<{{ v }}>", "b", "line 2, column 2: in a tag"},
		{`<p {{ v }}>`, "hidden", "in a tag"},
		{`<p></p {{ v }}>`, "a", "in a tag"},
		{`<!{{ v }}>`, "--", "in a tag"},
		{`<p title="{{ v }}`, "a", "in a tag"},
		{`<script>f("{{ v }}")</script>`, "a", "a script"},
		{`<p onclick="{{ v }}">`, "a", "holds code"},
		{`<p style="color: {{ v }}">`, "red; display: none", "plain values"},
		{`<a href="{{ v }}">`, " java\tscript:f()", "can only start a link"},
		{`<a href="{{ 'javascript' }}{{ v }}">`, ":f()", "can only start a link"},
		{`<a href="https://example.com{{ v }}">`, ".example.org", "host"},
		{`<a href="https://{{ v }}.example.com">`, "example.org/", "host"},
		{`{{ ['<b>'] | map(v) | join }}`, "safe", "written out"},
	} {
		if got, err := parse(c.source).HTML(names("v", c.value)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: got %s, %v; want an error with %q", c.source, c.value, got, err, c.want)
		}
	}
}

// outline lists a page's tags, with their attributes' names, and its comments.
func outline(page string) (found []string) {
	tokens := html.NewTokenizer(strings.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		switch token := tokens.Token(); kind {
		case html.TextToken:
		case html.CommentToken:
			found = append(found, "comment")
		default:
			found = append(found, token.Data)
			for _, attribute := range token.Attr {
				found = append(found, attribute.Key)
			}
		}
	}
	return found
}

var htmlPlaces = []string{
	`<p>{{ v }}</p>`, `<p title="{{ v }}" id=a>`, `<p title='a{{ v }}' id=a>`, `<p title={{ v }} id=a>`, `<p title= {{ v }}{{ v }}>`,
	`<a href="{{ v }}">`, `<a href={{ v }} id=a>`, `<a href="https://example.com/{{ v }}?q={{ v | urlencode }}">`, `<p style={{ v }} id=a>`,
	`<!-- {{ v }}> --><b>`, `<title>{{ v }}</title>`, `<textarea><{{ v }}><b></textarea>`, `<style>{{ v }}</style>`, `<i title={{ v | e }} id=a>`,
}

func checkOutlineIsKept(t interface{ Fatalf(string, ...any) }, source, value string) {
	page, err := parse(source).HTML(names("v", value))
	if err != nil {
		return
	}
	if got, want := outline(page), outline(must(parse(source).HTML(names("v", "x")))); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s with %q gives %s", source, value, page)
	}
}

func TestNoValueChangesAPagesOutline(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"<", ">", `"`, "'", " ", "\n", "\f", "=", "&", "-", "!", "/", "\x00", "`", "b", "textarea", "</title>", "é"})
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "value"), "")
		for _, source := range htmlPlaces {
			checkOutlineIsKept(t, source, value)
		}
	})
}

func FuzzHTML(f *testing.F) {
	f.Add(`"><b a='`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, source := range htmlPlaces {
			checkOutlineIsKept(t, source, text)
		}
		// As the author's text, it may be refused, but must not crash.
		if !strings.ContainsAny(text, "{}") {
			_, _ = parse(text + "{{ v }}" + text).HTML(names("v", ""))
		}
	})
}
