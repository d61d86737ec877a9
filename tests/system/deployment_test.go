package system

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

const token = "token-for-tests"

// A deployment is a gateway, and whichever other services a test starts beside it.
type deployment struct {
	*api.Client
	t *testing.T
	// stateURL is Sluice's own database, and dataURL the one behind the connection `local`.
	stateURL, dataURL string
	// dir is for tasks and the test to signal one another in. Workflows write it as DIR.
	dir      string
	env      []string
	broker   *server.Server
	services map[string]*process
}

func deploy(t *testing.T, services ...string) *deployment {
	return deployWith(t, nil, services...)
}

func deployWith(t *testing.T, env []string, services ...string) *deployment {
	d := prepareDeployment(t, env)
	d.Client = &api.Client{URL: d.start("gateway").url(), Token: token}
	for _, name := range services {
		d.start(name)
	}
	return d
}

// prepareDeployment starts no service.
func prepareDeployment(t *testing.T, env []string) *deployment {
	t.Parallel()
	d := &deployment{
		t: t, stateURL: pgtest.NewDatabase(t), dataURL: pgtest.NewDatabase(t), dir: t.TempDir(), services: map[string]*process{},
	}
	d.startBroker(server.RANDOM_PORT)
	d.env = append([]string{
		"SLUICE_NATS_URL=" + d.broker.ClientURL(), "SLUICE_ARTIFACTS_URL=" + t.TempDir(), "TMPDIR=" + t.TempDir(),
		"SLUICE_HTTP_ADDR=127.0.0.1:0", "SLUICE_WORKER_TIMEOUT=3s",
	}, env...)
	return d
}

func (d *deployment) startBroker(port int) {
	d.broker = must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: d.t.TempDir(), NoLog: true, NoSigs: true}))
	d.broker.Start()
	d.t.Cleanup(d.broker.Shutdown)
	if !d.broker.ReadyForConnections(waitTimeout) {
		d.t.Fatal("NATS did not start")
	}
}

// wipeBroker replaces the broker with an empty one, and calls meanwhile while there is none.
func (d *deployment) wipeBroker(meanwhile func()) {
	port := d.broker.Addr().(*net.TCPAddr).Port
	d.broker.Shutdown()
	d.broker.WaitForShutdown()
	meanwhile()
	d.startBroker(port)
}

// start gives a service only the secrets that it is meant to need.
func (d *deployment) start(program string, env ...string) *process {
	d.t.Helper()
	name := filepath.Base(program)
	own := append([]string{}, d.env...)
	if name == "gateway" || name == "scheduler" {
		own = append(own, "SLUICE_DATABASE_URL="+d.stateURL, "SLUICE_SECRET_KEY=a key that only tests use")
	}
	if name == "gateway" {
		own = append(own, "SLUICE_TOKEN="+token, "SLUICE_CONN_LOCAL="+d.dataURL)
	}
	p := startProcess(d.t, append(own, env...), program)
	p.awaitOutput(`"msg":"started"`)
	d.services[name] = p
	return p
}

func (p *process) url() string {
	return "http://" + regexp.MustCompile(`"address":"(.*?)"`).FindStringSubmatch(p.printed())[1]
}

func (p *process) metric(name string) float64 {
	_, page := fetch(must(http.NewRequest(http.MethodGet, p.url()+"/metrics", nil)))
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	value, _ := strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64)
	return value
}

func fetch(request *http.Request) (status int, body string) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// request calls the API as an outside program would. Headers are names and values alternately.
func (d *deployment) request(method, path, body string, headers ...string) (status int, reply string) {
	request := must(http.NewRequest(method, d.URL+api.Prefix+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+d.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return fetch(request)
}

func (d *deployment) cli(args ...string) *process {
	return startProcess(d.t, []string{"SLUICE_URL=" + d.URL, "SLUICE_TOKEN=" + token, "SLUICE_HOME=" + d.dir}, "sluice", args...)
}

func (d *deployment) put(id, definition string) {
	d.t.Helper()
	if _, err := d.PutWorkflow(d.t.Context(), id, []byte(strings.ReplaceAll(definition, "DIR", d.dir))); err != nil {
		d.t.Fatal(err)
	}
}

func (d *deployment) trigger(workflow string) (run string) {
	return must(d.Trigger(d.t.Context(), workflow, api.Trigger{}, "", "")).ID.String()
}

// begin deploys a definition and starts a run of it.
func (d *deployment) begin(definition string) (run string) {
	d.t.Helper()
	d.put("flow", definition)
	return d.trigger("flow")
}

func (d *deployment) awaitTask(run, task string, state record.State) {
	d.t.Helper()
	eventually(d.t, task+" is "+string(state), func() bool {
		return must(d.Run(d.t.Context(), run, api.DetailStates, 0)).Tasks[task].State == state
	})
}

// expect waits for the run to end, in that state.
func (d *deployment) expect(id string, state record.State) *api.Run {
	d.t.Helper()
	run := must(d.Run(d.t.Context(), id, api.DetailItems, waitTimeout))
	if run.State != state {
		d.t.Fatalf("the run is not %s: %.3000s", state, must(json.Marshal(run)))
	}
	return run
}

// waitForGo is a shell command that goes on once the test calls release.
const waitForGo = "until [ -e DIR/go ]; do sleep 0.02; done"

func (d *deployment) release() {
	if err := os.WriteFile(filepath.Join(d.dir, "go"), nil, 0o600); err != nil {
		d.t.Fatal(err)
	}
}

func (d *deployment) lines(file string) []string {
	text, _ := os.ReadFile(filepath.Join(d.dir, file))
	return strings.Fields(string(text))
}

func (d *deployment) awaitPID(file string) int {
	d.t.Helper()
	eventually(d.t, "a task writes "+file, func() bool { return len(d.lines(file)) > 0 })
	return must(strconv.Atoi(d.lines(file)[0]))
}

func (d *deployment) connect(url string) *pgx.Conn {
	conn := must(pgx.Connect(d.t.Context(), url))
	d.t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return conn
}

func (d *deployment) count(conn *pgx.Conn, query string) (n int) {
	d.t.Helper()
	if err := conn.QueryRow(d.t.Context(), query).Scan(&n); err != nil {
		d.t.Fatal(err)
	}
	return n
}

func errorOf(task *api.Task) string {
	if task.Error == nil {
		return ""
	}
	return *task.Error
}
