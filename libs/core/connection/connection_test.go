package connection_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/core/connection"
)

type (
	conn  = connection.Connection
	extra = map[string]string
)

var accepted = map[string]conn{
	"postgresql://etl:pw@db.example.test:5432/sales?sslmode=require": {
		Type: "postgres", Login: "etl", Password: "pw", Host: "db.example.test", Port: 5432, Schema: "sales", Extra: extra{"sslmode": "require"},
	},
	"Google-Cloud-Platform://":       {Type: "google_cloud_platform"},
	" iris://DB.Example.Test/USER\n": {Type: "iris", Host: "db.example.test", Schema: "USER"},
	"iris://a%40b:p%23%2F%3F%25@h":   {Type: "iris", Login: "a@b", Password: "p#/?%", Host: "h"},
	"iris://u:a+b@c:d@h":             {Type: "iris", Login: "u", Password: "a+b@c:d", Host: "h"},
	"iris://:pw@h:/":                 {Type: "iris", Password: "pw", Host: "h"},
	"postgres://[::1]:6432/db":       {Type: "postgres", Host: "::1", Port: 6432, Schema: "db"},
	"postgres://u@/db?host=/run/pg":  {Type: "postgres", Login: "u", Schema: "db", Extra: extra{"host": "/run/pg"}},
	"sqlite:////data/a.db":           {Type: "sqlite", Schema: "/data/a.db"},
	"sqlite:////home/a@b/a.db":       {Type: "sqlite", Schema: "/home/a@b/a.db"},
	"sqlite://%2FData%2FA.db":        {Type: "sqlite", Host: "/Data/A.db"},
	"smtp://h:25?from_email=a@b":     {Type: "smtp", Host: "h", Port: 25, Extra: extra{"from_email": "a@b"}},
	"tm1://h?a=1&a=2&b=x+y&c=":       {Type: "tm1", Host: "h", Extra: extra{"a": "2", "b": "x y", "c": ""}},
	"tm1://h?verbose":                {Type: "tm1", Host: "h", Extra: extra{"verbose": ""}},
	"odbc://h?options=a=1;b=2":       {Type: "odbc", Host: "h", Extra: extra{"options": "a=1;b=2"}},
	"tm1://h?__extra__=" + url.QueryEscape(`{"ssl": false, "n": [1], "s": "x", "z": null}`): {
		Type: "tm1", Host: "h", Extra: extra{"ssl": "false", "n": "[1]", "s": "x", "z": ""},
	},
	"http://https://api.example.test:8443/v1": {Type: "http", Host: "https://api.example.test", Port: 8443, Schema: "v1"},
	"http://https://u:pw@API.example.test":    {Type: "http", Login: "u", Password: "pw", Host: "https://api.example.test"},
	"http://h?proxy=http://p:3128":            {Type: "http", Host: "h", Extra: extra{"proxy": "http://p:3128"}},

	`{"conn_type": "iris", "description": null, "login": "etl", "password": "p@ss", "host": "db.example.test",
	  "port": 1972, "schema": "USER", "extra": "{\"timeout\": 5}"}`: {
		Type: "iris", Login: "etl", Password: "p@ss", Host: "db.example.test", Port: 1972, Schema: "USER", Extra: extra{"timeout": "5"},
	},
	`{"conn_type": "postgresql", "port": "5432", "extra": {"sslmode": "off"}}`: {Type: "postgres", Port: 5432, Extra: extra{"sslmode": "off"}},
	`{"conn_type": "a-b", "port": null, "extra": null}`:                        {Type: "a_b"},
	`{"conn_type": "a", "port": "", "extra": "", "id": "other"}`:               {Type: "a"},
}

func TestAirflowForms(t *testing.T) {
	for text, want := range accepted {
		want.ID = "warehouse"
		got, err := connection.Parse("warehouse", text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

const password = "hunter2"

var refused = map[string]string{
	"postgres://h?max_connections=0":   "max_connections is not a whole number",
	"":                                 "not a URI",
	"hunter2":                          "not a URI",
	"postgres://u:hunter2":             "not a URI",
	"postgres://u:hunter2#x@h/db":      "%23",
	"postgres://u:hunter2/x@h/db":      "%2F",
	"postgres://u:12/hunter2@h/db":     "%2F",
	"postgres://u:12?hunter2@h/db":     "%3F",
	"postgres://u:12?hunter2@h/db?a=b": "%3F",
	"postgres://u://hunter2@h/db":      "%2F",
	"postgres://u:hunter2%@h/db":       "%25",
	"postgres://h?password=hunter2%":   "%25",
	"postgres://u:hunter2@h:65536":     "port is not a number from 1 to 65535",
	"postgres://u:hunter2%E9@h":        "not UTF-8",
	"postgres://h?__extra__=hunter2":   "extra is not a JSON object",

	`{"password": "hunter2"}`:                      "conn_type is missing",
	`{"conn_type": "a", "password": hunter2}`:      "not a JSON object",
	`{"conn_type": "a", "pasword": "hunter2"}`:     "not a JSON object of conn_type",
	`{"conn_type": "a", "password": ["hunter2"]}`:  "password is not text",
	`{"conn_type": "a"} {"password": "hunter2"}`:   "not a JSON object",
	`{"conn_type": "a", "port": "hunter2"}`:        "port is not a number",
	`{"conn_type": "a", "port": -1}`:               "port is not a number from 1 to 65535",
	`{"conn_type": "a", "extra": "token=hunter2"}`: "extra is not a JSON object",
}

func TestRefusalsNameTheConnectionAndNeverThePassword(t *testing.T) {
	for text, want := range refused {
		got, err := connection.Parse("warehouse", text)
		message := fmt.Sprint(err)
		if !strings.HasPrefix(message, `connection "warehouse": `) || !strings.Contains(message, want) || strings.Contains(message, password) {
			t.Errorf("%s: got %+v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestSecretsAreListedAndLeftOutOfThePublicForm(t *testing.T) {
	harmless := extra{"sslmode": "require", "headers2": `{"Accept": "text/csv"}`, "mirror": "https://user@example.test"}
	c := conn{Type: "other", Login: "etl", Password: "s1", Extra: extra{
		"API_Key": "s2", "sslpassword": "s3", "token": "",
		"headers": `{"Accept": "text/csv", "Authorization": "s4"}`,
		"hosts":   `[{"name": "a", "credentials": {"pin": 12345678}}]`,
		"proxy":   "http://user:s%35@example.test",
	}}
	maps.Copy(c.Extra, harmless)

	if diff := cmp.Diff([]string{"12345678", "s%35", "s1", "s2", "s3", "s4", "s5"}, c.Secrets()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(conn{Type: "other", Login: "etl", Extra: harmless}, c.Public()); diff != "" {
		t.Error(diff)
	}
	if c.Extra["API_Key"] != "s2" {
		t.Error("Public changed the original")
	}
}

func TestAnyTextSurvivesEncodingInAURI(t *testing.T) {
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
	rapid.Check(t, func(t *rapid.T) {
		text := func(label string) string { return rapid.String().Draw(t, label) }
		want := conn{
			ID: "c", Type: "iris", Login: text("login"), Password: text("password"), Host: "/" + text("host"),
			Port: rapid.IntRange(1, 65535).Draw(t, "port"), Schema: text("schema"), Extra: extra{"k": text("value")},
		}
		got, err := connection.Parse("c", "iris://"+fmt.Sprintf("%s:%s@%s:%d/%s?k=%s",
			escape(want.Login), escape(want.Password), escape(want.Host), want.Port, escape(want.Schema), escape(want.Extra["k"])))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
	})
}

// Connections are stored and sent as JSON, so whatever is accepted must come back from it unchanged.
func FuzzParse(f *testing.F) {
	for text := range accepted {
		f.Add(text)
	}
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := connection.Parse("c", text)
		if err != nil {
			if strings.Contains(err.Error(), password) {
				t.Fatalf("the error quotes its input: %v", err)
			}
			return
		}
		stored, err := json.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		again, err := connection.Parse("c", string(stored))
		if diff := cmp.Diff(c, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("%s: %v\n%s", stored, err, diff)
		}
		if left := c.Public().Secrets(); len(left) > 0 {
			t.Fatalf("the public form holds %q", left)
		}
	})
}
