package webcall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

type noLog struct{}

func (noLog) Hide(...string)                {}
func (noLog) KeepOutOfOutput(...string)     {}
func (noLog) Waiting(string)                {}
func (noLog) DoneWaiting()                  {}
func (noLog) Redact(text string) string     { return text }
func (noLog) Conceal(...string)             {}
func (noLog) RedactData(text string) string { return text }

// with gives templates the name v.
func with(v string) *template.Context {
	return &template.Context{Names: map[string]template.Value{"v": v}}
}

// prepare takes the call's Connection for the connection's definition.
func prepare(names *template.Context, call Call) (*Request, error) {
	if call.Connection == "" {
		return NewRequest(call, nil, names, noLog{})
	}
	server, err := connection.Parse("api", call.Connection)
	if err != nil {
		return nil, err
	}
	call.Connection = server.ID
	return NewRequest(call, &server, names, noLog{})
}

func send(ctx context.Context, names *template.Context, call Call) (*Response, error) {
	request, err := prepare(names, call)
	if err != nil {
		return nil, err
	}
	return request.Send(ctx)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAddresses(t *testing.T) {
	for _, c := range []struct{ connection, url, v, want string }{
		{"", "https://a.test/u/{{ v }}/x?q={{ v }}&r=1 2", "1/b?c=d &#", "https://a.test/u/1%2Fb%3Fc%3Dd%20%26%23/x?q=1%2Fb%3Fc%3Dd%20%26%23&r=1%202"},
		{"", "{{ v }}/x", "https://a.test/b", "https://a.test/b/x"},
		{"", "https://{{ v }}.a.test/", "eu", "https://eu.a.test/"},
		{"", "https://a.test/{{ v | raw }}", "b/c?d", "https://a.test/b/c?d"},
		{"", "https://a.test/?q={{ v }}", "../..", "https://a.test/?q=..%2F.."},
		{"https://a.test/v1", "/jobs/{{ v }}?a=1", "x/y", "https://a.test/v1/jobs/x%2Fy?a=1"},
		{"https://a.test", "{{ v }}", "@b.test/", "https://a.test/@b.test/"},
		{"https://a.test/v1", "https://A.test:443/v2", "", "https://A.test:443/v2"},
		{"http://https://a.test:8443/v1", "", "", "https://a.test:8443/v1"},
		{"http://a.test/https", "x", "", "https://a.test/x"},
		{"http://[::1]:81", "x", "", "http://[::1]:81/x"},
		{`{"conn_type": "http", "password": "https://a.test/hook?sig=1"}`, "?b=2", "", "https://a.test/hook?sig=1&b=2"},
	} {
		r, err := prepare(with(c.v), Call{Connection: c.connection, URL: tasks.Code(c.url)})
		if err != nil {
			t.Errorf("%+v: %v", c, err)
		} else if r.address.String() != c.want {
			t.Errorf("%+v: got %s", c, r.address)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		call    Call
		v, want string
	}{
		{Call{}, "", "give a url"},
		{Call{URL: "ftp://a.test"}, "", "not an address"},
		{Call{URL: "https://u:hunter2/@a.test"}, "", "not an address"},
		{Call{URL: "https://a.test{{ v }}"}, "@b.test", "host's name"},
		{Call{URL: "https://a.test/a/{{ v }}/b"}, "..", "may lead elsewhere"},
		{Call{URL: "{{ v }}", Connection: "https://a.test/v1"}, "%2e%2e/admin", "may lead elsewhere"},
		{Call{URL: "{{ v }}", Connection: "https://u:hunter2@a.test"}, "https://b.test/", "not the connection's server"},
		{Call{URL: "http://a.test", Connection: "https://u:hunter2@a.test"}, "", "not the connection's server"},
		{Call{Connection: "postgres://a.test"}, "", "of type http"},
		{Call{Connection: "http://a.test?timeout=soon"}, "", "timeout"},
		{Call{URL: "https://a.test", Headers: map[string]string{"A": "hunter2\r\nB: c"}}, "", "line break"},
		{Call{URL: "https://a.test", Method: "GET /"}, "", "method"},
	} {
		_, err := prepare(with(c.v), c.call)
		if !fault.IsPermanent(err) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: want a permanent %q, got %v", c.call, c.want, err)
		}
	}
}

func TestARequestAndItsAnswer(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/problem+json; charset=utf-8")
		fmt.Fprintf(w, `[%q, %q, %q, %q, %v, %s]`, r.Method, r.Header.Get("Authorization"), r.Header.Get("X-Team"), r.Header.Get("max_connections"), r.Close, body)
	})
	for credentials, authorization := range map[string]string{"me:pw@": "Basic bWU6cHc=", ":pw@": "Bearer pw"} {
		api := strings.Replace(address, "//", "//"+credentials, 1) + "?X-Team=data&max_connections=2"
		response, err := send(t.Context(), with(""), Call{Connection: api, JSON: template.Decimal("1.50")})
		if err != nil || response.Err() != nil {
			t.Fatal(response, err)
		}
		got, _ := template.ToJSON(response.Output())
		if want := `{"status":200,"body":["POST","` + authorization + `","data","",true,1.50]}`; string(got) != want {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}

func TestCredentialsFollowARedirectOnlyOnTheirOwnServer(t *testing.T) {
	redirectOrTell := func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		fmt.Fprint(w, r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.Header.Get("X-Own"), r.Referer())
	}
	home := serve(t, redirectOrTell)
	other := serve(t, redirectOrTell)
	for to, want := range map[string]string{"/here": "Bearer pwko", other: "", other + "?to=" + home: ""} {
		response, err := send(t.Context(), with(to), Call{
			Connection: strings.Replace(home, "//", "//:pw@", 1) + "?X-Key=k", URL: "?to={{ v }}", Headers: map[string]string{"X-Own": "o"},
		})
		if err != nil {
			t.Fatal(err)
		}
		if string(response.Body) != want {
			t.Errorf("to %s: want %q, got %q", to, want, response.Body)
		}
	}
	response, err := send(t.Context(), with(home), Call{URL: "{{ v }}?to=/here", JSON: true})
	if err != nil || response.Err() == nil {
		t.Errorf("a POST became a GET: %v, %v", response, err)
	}
}

func TestServersThatMisbehave(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/endless":
			for chunk := make([]byte, 1<<16); r.Context().Err() == nil; {
				_, _ = w.Write(chunk)
			}
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/silent":
			<-r.Context().Done()
		}
	})
	get := func(address string, timeout time.Duration) (*Response, error) {
		return send(t.Context(), with(address), Call{URL: "{{ v }}?sig=hunter2", Timeout: timeout})
	}
	if response, err := get(address+"/endless", 0); err != nil || !response.BodyOmitted || response.Body != nil {
		t.Errorf("an endless body: %v", err)
	}
	if _, err := get(address+"/loop", 0); !fault.IsPermanent(err) {
		t.Errorf("a loop: %v", err)
	}
	if _, err := get(address+"/silent", time.Millisecond); !errors.Is(err, ErrNoAnswer) || err.Error() != "no answer from "+address+": it took over 1ms" {
		t.Errorf("silence: %v", err)
	}
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	if _, err := get(untrusted.URL, 0); !fault.IsPermanent(err) || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate: %v", err)
	}
}

func FuzzAValueStaysData(f *testing.F) {
	for _, seed := range []string{"a b", "a/b?c=d&e#f", "%2e%2e", "..", "\r\n", "é+;", "\xff", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, v string) {
		r, err := prepare(with(v), Call{Connection: "https://a.test/v1", URL: "u/{{ v }}/x?q={{ v }}&last=1"})
		if err != nil {
			if !strings.Contains(v, "..") {
				t.Fatal(err)
			}
			return
		}
		parts := strings.Split(r.address.EscapedPath(), "/")
		query := r.address.Query()
		inPath, _ := url.PathUnescape(parts[3])
		if r.address.Host != "a.test" || len(parts) != 5 || inPath != v || v == ".." || len(query) != 2 || query.Get("q") != v {
			t.Fatalf("%q gave %s", v, r.address)
		}
	})
}

func TestAValueFromOutsideNamesNoHost(t *testing.T) {
	for _, c := range []struct {
		connection, url, v string
		refused            bool
	}{
		{"", "{{ v }}", "https://b.test/", true},
		{"", "https://{{ v }}.a.test/", "eu", true},
		{"", "https://a.test{{ v }}", ".b.test", true},
		{"", "https://a.test:{{ v }}/", "81", true},
		{"https://a.test/v1", "{{ v }}", "https://a.test/admin", true},
		{"https://a.test/v1", "{{ v }}", "/jobs", false},
		{"", "https://a.test/{{ v }}", "https://b.test/", false},
		{"", "{{ v | raw }}", "https://b.test/", false},
	} {
		names := with(c.v)
		names.Provenance.Of = func([]string) template.Origin { return template.Outside }
		_, err := prepare(names, Call{URL: tasks.Code(c.url), Connection: c.connection})
		if fault.IsPermanent(err) != c.refused || !c.refused && err != nil {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
