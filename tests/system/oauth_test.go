package system

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/testing/oauthtest"
)

func TestTheAPIExampleReadsOnlyRecentClaimsTheSecondTime(t *testing.T) {
	m := newMachine(t)
	free := listen()
	_ = free.Close()
	for _, want := range []string{`claims +success.* 12\d rows`, `claims +success.* 3\d rows`} {
		run := startProcess(t, []string{"SLUICE_HOME=" + m.home}, "sluice-sim", "api", "--addr", free.Addr().String(),
			"--", filepath.Join(binaries, "sluice"), "run", "../../examples/api/claims.yaml")
		if run.exitCode() != 0 || !regexp.MustCompile(want).MatchString(run.printed()) {
			t.Errorf("it printed:\n%s", run.printed())
		}
	}
}

// A guardedAPI has three pages, for the tokens that a real OAuth server accepts. It quotes the token, as careless servers do.
type guardedAPI struct {
	oauth *oauthtest.Server
	url   string

	mu     sync.Mutex
	tokens []string
	times  []time.Time
	// throttles has the next request for page 3 answered with 429, and its token expire.
	throttles bool
}

func newGuardedAPI(t *testing.T) *guardedAPI {
	a := &guardedAPI{oauth: oauthtest.Start(t)}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func (a *guardedAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.times = append(a.times, arrived)
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !slices.Contains(a.tokens, token) {
		a.tokens = append(a.tokens, token)
	}
	page := cmp.Or(r.FormValue("page"), "1")
	switch {
	case !a.oauth.Accepts(token):
		w.WriteHeader(http.StatusUnauthorized)
	case page == "3" && a.throttles:
		a.throttles = false
		a.oauth.Expire(token)
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
	case r.URL.Path == "/file.csv":
		_, _ = fmt.Fprint(w, "id,name\n1,a\n")
	default:
		_, _ = fmt.Fprintf(w, `{"data": [{"id": %s}], "next": %s, "caller": %q}`, page, map[string]string{"1": "2", "2": "3", "3": "null"}[page], token)
	}
}

func (a *guardedAPI) uri(secret, refreshToken string) string {
	settings := url.Values{"token_url": {a.oauth.URL + "/token"}, "client_id": {oauthtest.ClientID}, "client_secret": {secret}, "scope": {"read"}, "refresh_token": {refreshToken}}
	return a.url + "?" + settings.Encode()
}

// expireTokens returns all that the API has seen.
func (a *guardedAPI) expireTokens() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, token := range a.tokens {
		a.oauth.Expire(token)
	}
	return slices.Clone(a.tokens)
}

const pagedLoad = `type: http.load, source: {connection: api, url: /items}, records: data, connection: local, keys: id,
    next: {query: {page: "{{ response.body.next }}"}}`

func TestOAuthAndRatesAcrossExecutors(t *testing.T) {
	d := deploy(t, "scheduler", "notifier", "sensor-poller", "csv-loader", "sql-executor", "sql-executor")
	a := newGuardedAPI(t)
	connect := func(secret, refreshToken string) {
		must(d.PutConnection(t.Context(), "api", a.uri(secret, refreshToken)))
	}
	test := func(want string) {
		t.Helper()
		cli := d.cli("connections", "test", "api")
		cli.exitCode()
		if !strings.Contains(cli.printed(), want) {
			t.Errorf("expected %q in: %s", want, cli.printed())
		}
	}
	const everyKind = `
tasks:
  call: {type: http, connection: api, for_each: [1, 2, 3]}
  sense: {type: http.sensor, connection: api}
  file: {type: csv.load, source: {connection: api, path: /file.csv}, connection: local}
  load: {` + pagedLoad + `, table: "t{{ item }}", for_each: [1, 2, 3]}`

	t.Log("a connection's test gets a token")
	connect("wrong", "")
	test("invalid_client")
	connect(oauthtest.ClientSecret, "")
	test("got a token")

	t.Log("a token that expires during a wait is renewed, and the page repeated")
	a.mu.Lock()
	a.throttles = true
	a.mu.Unlock()
	run := d.begin("tasks:\n  load: {" + pagedLoad + ", table: t}")
	d.awaitWhy(run, "load", "Retry-After")
	d.expect(run, record.Success)
	if n := d.count(d.connect(d.dataURL), "SELECT count(*) FROM t"); n != 3 {
		t.Errorf("there are %d rows", n)
	}

	t.Log("all executors spend a single-use refresh token once")
	first := a.oauth.Consent()
	connect(oauthtest.ClientSecret, first)
	for range 3 {
		before := len(a.expireTokens())
		run = d.begin(everyKind)
		shown := string(d.expect(run, record.Success).Tasks["sense"].Output)
		tokens := a.expireTokens()
		if len(tokens) != before+1 || strings.Contains(shown, tokens[before]) || !strings.Contains(shown, "***") {
			t.Errorf("%d tokens became %d, and the output is %s", before, len(tokens), shown)
		}
		connect(oauthtest.ClientSecret, first) // as a deployment's script would
	}
	if n := d.count(d.connect(d.stateURL), "SELECT count(*) FROM sluice.oauth_tokens WHERE position('token' IN encrypted) > 0"); n != 0 {
		t.Error("tokens are stored in the clear")
	}

	t.Log("an operator replaces a refresh token that is refused")
	connect(oauthtest.ClientSecret, "revoked-long-ago")
	test("set a new refresh_token")
	connect(oauthtest.ClientSecret, a.oauth.Consent())
	test("got a token")

	t.Log("a rate holds across executors")
	a.mu.Lock()
	a.times = nil
	a.mu.Unlock()
	began := time.Now()
	run = d.begin("tasks:\n  load: {" + pagedLoad + `, rate: 10/s, table: "t{{ item }}", for_each: [1, 2, 3, 4]}`)
	d.expect(run, record.Success)
	a.mu.Lock()
	defer a.mu.Unlock()
	slices.SortFunc(a.times, time.Time.Compare)
	for i, at := range a.times {
		if at.Sub(began) < time.Duration(i)*100*time.Millisecond {
			t.Errorf("request %d came after %s", i+1, at.Sub(began))
		}
	}
}
