//go:build cluster

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

const root = "../.."

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A trial is one test's use of the cluster.
type trial struct {
	*testing.T
	*cluster
	api *api.Client
}

// TestCluster's parts take turns on one cluster, and each leaves it whole.
func TestCluster(t *testing.T) {
	c, err := start(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	for _, setting := range c.s3Login() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	must(c.sluice("deploy", "testdata/project"))
	part := func(name string, test func(trial)) {
		t.Run(name, func(t *testing.T) {
			test(trial{t, c, &api.Client{URL: c.url("gateway-0"), Token: c.secrets["SLUICE_TOKEN"]}})
		})
	}
	part("files pass through S3", testFiles)
	part("TM1 stages in S3", testCubes)
	part("the artifact store's tests on S3", testArtifacts)
	part("S3 is away for a moment", testS3Outage)
	part("only TLS, and a pooler with safe settings", testConnections)
	part("the monitoring files name real metrics", testMetrics)
	part("one trace in Jaeger", testTrace)
	part("an executor drains", testDrain)
	part("each service restarts alone", testRestarts)
	part("each NATS server is lost in turn", testLostServers)
	part("retention in S3", testRetention)
	part("the key is rotated", testRotation)
	part("backup and restore", testRestore)
	for _, name := range instances() {
		if log := string(must(os.ReadFile(c.path("logs", name)))); strings.Contains(log, "ermissions Violation") || regexp.MustCompile(`(?m)^[^{\n]`).MatchString(log) {
			t.Errorf("NATS refused %s something, or its log is not all JSON:\n%.3000s", name, log)
		} else if t.Failed() {
			t.Logf("%s:\n%s", name, c.logTail(name))
		}
	}
}

func (t trial) eventually(what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func (t trial) trigger(workflow string, flags ...string) (run string) {
	return must(t.sluice(append([]string{"trigger", workflow}, flags...)...))
}

// succeeds waits for a run, and checks tasks' outputs, which are given as names and JSON alternately.
func (t trial) succeeds(id string, outputs ...string) *api.Run {
	t.Helper()
	run := must(t.api.Run(t.Context(), id, api.DetailItems, waitLimit))
	if run.State != record.Success {
		t.Fatalf("the run is %s:\n%s", run.State, must(t.sluice("why", id)))
	}
	for i := 0; i < len(outputs); i += 2 {
		if got := string(run.Tasks[outputs[i]].Output); !strings.Contains(got, outputs[i+1]) {
			t.Errorf("%s gave %.300s, which lacks %s", outputs[i], got, outputs[i+1])
		}
	}
	return run
}

func (t trial) awaitTask(run, task string) {
	t.eventually(task+" is under way", func() bool {
		state := must(t.api.Run(t.Context(), run, api.DetailStates, 0)).Tasks[task].State
		return state != record.Pending && state != record.Queued
	})
}

func (t trial) runOf(event string) (id string) {
	t.eventually("the event starts a run", func() bool {
		for _, run := range must(t.api.Runs(t.Context(), url.Values{"event_id": {event}})).Runs {
			id = run.ID.String()
		}
		return id != ""
	})
	return id
}

func (t trial) connect(role, database string) *pgx.Conn {
	conn := must(pgx.Connect(t.Context(), t.databaseURL("postgres", role, database)))
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (t trial) signIn(user string) jetstream.JetStream {
	conn := must(nats.Connect(t.natsURLs("", "%s"), nats.RootCAs(t.path("tls/ca.crt")), nats.UserInfo(user, t.secrets["NATS_PASSWORD_"+strings.ToUpper(user)])))
	t.Cleanup(conn.Close)
	return must(jetstream.New(conn))
}

// publish sends an event until the broker has it.
func (t trial) publish(to jetstream.JetStream, kind, id, more string) {
	event := fmt.Sprintf(`{"specversion": "1.0", "source": "/test", "type": "com.example.%s", "id": %q%s}`, kind, id, more)
	t.eventually("the broker takes an event", func() bool {
		_, err := to.Publish(t.Context(), "sluice.trigger.test", []byte(event))
		return err == nil
	})
}

// restart stops a service as an upgrade does, and waits until it is ready again by its own health check.
func (t trial) restart(name string) {
	if code := t.process(name).stop(syscall.SIGTERM, waitLimit); code != 0 {
		t.Errorf("%s ended with %d", name, code)
	}
	t.revive(name)
}

func (t trial) revive(name string) {
	p := t.process(name)
	check(t.launch(p))
	check(t.await(t.Context(), name, func() error {
		ready := exec.Command(p.args[0], "ready")
		ready.Env = p.env
		_, err := output(ready)
		return err
	}))
}

func page(url string) []byte {
	response, err := http.Get(url)
	check(err)
	defer response.Body.Close()
	return must(io.ReadAll(response.Body))
}

func getJSON[T any](url string) (document T) {
	check(json.Unmarshal(page(url), &document))
	return document
}
