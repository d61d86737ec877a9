package apiload_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/handlers/apiload"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type fields = map[string]any

var byCursor = fields{"query": fields{"cursor": "{{ response.body.next }}"}}

// A site is an API, and a database to load it into.
type site struct {
	testing.TB
	url, database string
	handler       worker.Handler
	conn          *pgx.Conn

	mu     sync.Mutex
	answer http.HandlerFunc
	asked  []string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return startSite(t)
}

func startSite(t testing.TB) *site {
	all := dialects.All()
	t.Cleanup(all.Close)
	s := &site{TB: t, database: pgtest.NewDatabase(t), handler: apiload.Handler(all)}
	var err error
	s.conn, err = pgx.Connect(t.Context(), s.database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.conn.Close(t.Context()) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.URL.RawQuery)
		answer := s.answer
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) serve(answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer, s.asked = answer, nil
}

// servePages answers by the value of one key of the query.
func (s *site) servePages(key string, pages map[string]string) {
	s.serve(func(w http.ResponseWriter, r *http.Request) {
		page, exists := pages[r.URL.Query().Get(key)]
		if !exists {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprint(w, page)
	})
}

func (s *site) serveRecords(records string) {
	s.servePages("", map[string]string{"": `{"data": [` + records + `]}`})
}

func (s *site) queries() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.asked, " ")
}

func (s *site) task() *workertest.Task {
	task := workertest.NewTask()
	task.Artifacts, _ = artifact.Open(s.TempDir())
	task.Connections = map[string]string{"db": s.database, "api": s.url}
	return task
}

// attempt loads the table t, by the key id unless own says otherwise.
func (s *site) attempt(task *workertest.Task, own fields) (string, error) {
	all := fields{"source": fields{"connection": "api", "url": "/items"}, "records": "data", "connection": "db", "table": "t", "keys": "id"}
	maps.Copy(all, own)
	document, _ := json.Marshal(all)
	return task.Run(s.Context(), s.handler, string(document))
}

func (s *site) load(own fields) (output string) {
	s.Helper()
	output, err := s.attempt(s.task(), own)
	if err != nil {
		s.Fatal(err)
	}
	return output
}

func (s *site) refuses(own fields, want string) {
	s.Helper()
	if _, err := s.attempt(s.task(), own); !strings.Contains(fmt.Sprint(err), want) {
		s.Errorf("expected %q, got %v", want, err)
	}
}

func (s *site) exec(sql string) {
	s.Helper()
	if _, err := s.conn.Exec(s.Context(), sql); err != nil {
		s.Fatal(err)
	}
}

// holds compares an expression of each row of t, in order.
func (s *site) holds(expression, want string) {
	s.Helper()
	var got string
	err := s.conn.QueryRow(s.Context(), "SELECT coalesce(string_agg(v, ' ' ORDER BY v), '') FROM (SELECT concat("+expression+") AS v FROM t) AS q").Scan(&got)
	if err != nil || got != want {
		s.Errorf("t has %q, not %q (%v)", got, want, err)
	}
}

func (s *site) wasAsked(want string) {
	s.Helper()
	if got := s.queries(); got != want {
		s.Errorf("the queries were %q, not %q", got, want)
	}
}
