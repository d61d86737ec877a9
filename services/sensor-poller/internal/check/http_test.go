package check_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/sensor-poller/internal/check"
)

// httpSensor's connection "api" answers with the status that is its path, and the body that is its query's.
func httpSensor(t testing.TB) (sensor, *httptest.Server) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		if r.URL.Query().Has("large") {
			_, _ = w.Write(make([]byte, webcall.MaxBody+1))
		}
		fmt.Fprint(w, cmp.Or(r.URL.Query().Get("body"), r.Header.Get("X-Day"), r.Header.Get("Authorization")))
	}))
	t.Cleanup(server.Close)
	task := workertest.NewTask()
	task.Connections = map[string]string{"api": strings.Replace(server.URL, "//", "//:hunter2@", 1)}
	return sensor{task, t, check.HTTP()}, server
}

func TestHTTPOutcomes(t *testing.T) {
	s, server := httpSensor(t)
	const done = "{{ response.body.state == 'done' }}"
	for _, c := range []struct{ url, until, want, part string }{
		{"200?body=ok", "", `found: {"status":200,"body":"ok"}`, ""},
		{"404", "", "not yet: " + server.URL + " answered 404 Not Found", ""},
		{"429", "", "not yet", ""},
		{"503", "", "not yet", ""},
		{"400", "", "error", "400 Bad Request"},
		{"401", "", "fatal: the login was refused", ""},
		{"403", "{{ response.status > 0 }}", "fatal: the login was refused", ""},
		{`200?body={"state":"done"}`, done, `found: {"status":200,"body":{"state":"done"}}`, ""},
		{`200?body={"state":"busy"}`, done, "not yet", `with «{"state":"busy"}», for which until is false`},
		{"200?body={}", done, "fatal: until:", "state"},
		{"502?body=oops", done, "not yet", "502"},
		{"502?body=oops", "{{ 'busy' not in response.body }}", "not yet", "502"},
		{"404", "{{ response.status == 404 }}", "found", ""},
		{"200", "{{ false }}", "not yet", `"Bearer ***"`},
		{"200?large", "", `found: {"status":200,"body_omitted":true}`, ""},
		{"200?large", done, "fatal: until:", "over the limit of 2 MB"},
	} {
		s.want(fields{"connection": "api", "url": c.url, "until": c.until}, c.want, c.part)
	}
	s.want(fields{"url": server.URL + "/200", "headers": fields{"X-Day": "{{ ds }}"}}, `found: {"status":200,"body":"2026-01-02"}`)
	for _, step := range [][2]string{{"a", "not yet"}, {"b", "not yet"}, {"b", "found"}} {
		s.want(fields{"connection": "api", "url": "200?body=" + step[0], "stable_for": "0.001ms"}, step[1])
	}
	server.Close()
	s.want(fields{"url": server.URL}, "not yet: no answer from "+server.URL)
}

func BenchmarkHTTPCheck(b *testing.B) {
	s, _ := httpSensor(b)
	b.ReportAllocs()
	for b.Loop() {
		s.want(fields{"connection": "api", "url": "404?day={{ ds }}"}, "not yet")
	}
}
