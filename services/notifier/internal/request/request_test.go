package request_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/notifier/internal/request"
)

func call(t *testing.T, fields string, serve http.HandlerFunc) (string, error) {
	server := httptest.NewServer(serve)
	defer server.Close()
	task := workertest.NewTask()
	task.Params = `{"n": 12.50, "name": "a/b c"}`
	task.Connections = map[string]string{"api": strings.Replace(server.URL, "//", "//:secret-token@", 1)}
	return task.Run(t.Context(), worker.Handle(request.Run), strings.ReplaceAll(fields, "URL", server.URL))
}

func TestRequests(t *testing.T) {
	for fields, want := range map[string]string{
		`{"url": "URL/{{ params.name }}"}`:                                  "GET /a%2Fb%20c",
		`{"url": "URL", "json": {"n": "{{ params.n }}"}}`:                   `POST / {"n":12.50}`,
		`{"url": "URL", "method": "put", "headers": {"X-Day": "{{ ds }}"}}`: "PUT / 2026-01-02",
		`{"connection": "api", "url": "runs"}`:                              "GET /runs Bearer secret-token",
	} {
		var got string
		output, err := call(t, fields, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got = strings.TrimSpace(fmt.Sprintf("%s %s %s%s%s", r.Method, r.RequestURI, body, r.Header.Get("X-Day"), r.Header.Get("Authorization")))
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusCreated)
			_ = json.NewEncoder(w).Encode([]int{1})
		})
		if got != want || output != `{"status":201,"body":[1]}` || err != nil {
			t.Errorf("%s sent %s, and gave %s, %v", fields, got, output, err)
		}
	}
}

func TestAFailureHasTheStartOfTheBody(t *testing.T) {
	// The secret lies across the cut.
	_, err := call(t, `{"connection": "api"}`, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "out of\n  disk "+strings.Repeat("é", 482)+"secret-token"+strings.Repeat("x", 9000), http.StatusServiceUnavailable)
	})
	if err == nil || fault.IsPermanent(err) || !strings.Contains(err.Error(), "503 Service Unavailable: «out of disk é") || !strings.HasSuffix(err.Error(), "é***xxx…»") {
		t.Errorf("got %v", err)
	}
}

func TestADefaultConnectionCountsOnlyWhereItFits(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization") != "")
	}))
	defer server.Close()
	for connection, signedIn := range map[string]bool{
		strings.Replace(server.URL, "//", "//:secret-token@", 1): true,
		"http://:secret-token@other.example.test":                false,
		"postgres://etl:secret@db.example.test/sales":            false,
	} {
		task := workertest.NewTask()
		task.Connections = map[string]string{"shared": connection}
		fields := fmt.Sprintf(`{"url": "{{ '%s' }}", "connection": "shared", "connection_is_default": true}`, server.URL)
		output, err := task.Run(t.Context(), worker.Handle(request.Run), fields)
		if output != fmt.Sprintf(`{"status":200,"body":"%t"}`, signedIn) || err != nil {
			t.Errorf("%s gives %s, %v", connection, output, err)
		}
	}
}

func TestAWriteWithoutAnAnswerHasAnUnknownOutcome(t *testing.T) {
	for method, unknown := range map[string]bool{"POST": true, "DELETE": true, "GET": false} {
		_, err := call(t, `{"url": "URL", "method": "`+method+`"}`, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		if err == nil || fault.IsOutcomeUnknown(err) != unknown {
			t.Errorf("%s gives %v", method, err)
		}
	}
}
