package system

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

type span struct{ trace, id, parent, service, name string }

// A traceCollector speaks OTLP over HTTP.
type traceCollector struct {
	mu    sync.Mutex
	spans []span
}

func (c *traceCollector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var request collector.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, &request) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		var service string
		for _, attribute := range resource.Resource.Attributes {
			if attribute.Key == "service.name" {
				service = attribute.Value.GetStringValue()
			}
		}
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				c.spans = append(c.spans, span{hex.EncodeToString(s.TraceId), hex.EncodeToString(s.SpanId), hex.EncodeToString(s.ParentSpanId), service, s.Name})
			}
		}
	}
}

// child finds a span of the trace beneath parent. An empty name matches any.
func (c *traceCollector) child(t *testing.T, parent span, service, name string) (found span) {
	t.Helper()
	eventually(t, service+" exports "+name, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		i := slices.IndexFunc(c.spans, func(s span) bool {
			return s.trace == parent.trace && s.parent == parent.id && s.service == service && (name == "" || s.name == name)
		})
		if i >= 0 {
			found = c.spans[i]
		}
		return i >= 0
	})
	return found
}

func TestTheExampleRunsAcrossProcessesInOneTrace(t *testing.T) {
	var traces traceCollector
	server := httptest.NewServer(&traces)
	t.Cleanup(server.Close)
	d := deployWith(t, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_BSP_SCHEDULE_DELAY=50"}, "scheduler", "csv-loader", "sql-executor")
	if cli := d.cli("deploy", "../../examples/top-movies"); cli.exitCode() != 0 {
		t.Fatal(cli.printed())
	}
	caller := span{trace: "0af7651916cd43dd8448eb211c80319c", id: "b7ad6b7169203331"}
	started := must(d.Trigger(t.Context(), "top_movies", api.Trigger{Params: []byte(`{"genre": "Comedy"}`)}, "", "00-"+caller.trace+"-"+caller.id+"-01"))
	run := d.expect(started.ID.String(), record.Success)

	var result struct{ Rows json.RawMessage }
	_ = json.Unmarshal(run.Tasks["result"].Output, &result)
	const want = `[{"title":"Wrong Wedding","rating":7.5},{"title":"My Landlord the Goat","rating":6.9},{"title":"Out of Office","rating":6.2}]`
	if string(result.Rows) != want {
		t.Errorf("the rows are %s", result.Rows)
	}
	const temporary = "SELECT count(*) FROM pg_stat_user_tables"
	if left := d.count(d.connect(d.dataURL), temporary); left != 0 {
		t.Errorf("%d temporary tables are left", left)
	}

	if run.TraceID != caller.trace {
		t.Errorf("the run's trace is %s", run.TraceID)
	}
	root := traces.child(t, caller, "sluice-scheduler", "run top_movies")
	traces.child(t, traces.child(t, root, "sluice-csv-loader", "task load"), "sluice-csv-loader", "")
	traces.child(t, traces.child(t, root, "sluice-sql-executor", "task result"), "sluice-sql-executor", "SELECT")

	scheduler := d.services["scheduler"]
	scheduler.awaitOutput(`"trace_id":"` + caller.trace)
	if ended := scheduler.metric(`sluice_runs_ended_total{state="success"}`); ended != 1 {
		t.Errorf("the metric counts %v runs", ended)
	}
	for name, service := range d.services {
		if status, body := fetch(must(http.NewRequest(http.MethodGet, service.url()+"/readyz", nil))); status != http.StatusOK {
			t.Errorf("%s is not ready: %s", name, body)
		}
		for line := range strings.Lines(service.printed()) {
			if !json.Valid([]byte(line)) {
				t.Errorf("%s logged a line that is not JSON: %s", name, line)
			}
		}
	}
}

func TestLargeValuesTravelByReference(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	// Each of these is over the 1 MiB that a NATS message may have.
	d.put("flow", `
params: {text: ""}
tasks:
  copy: {type: echo, value: "{{ params.text }}"}
  each: {type: echo, for_each: ["{{ tasks.copy.output }}", b], value: "{{ item }}"}
  written: {type: echo, value: `+strings.Repeat("w", 1_500_000)+`}
  sizes: {type: echo, value: "{{ (tasks.each.output + [tasks.written.output]) | map('length') | list }}"}`)
	text := `"` + strings.Repeat("é", 1_000_000) + `"`
	id := must(d.Trigger(t.Context(), "flow", api.Trigger{Params: []byte(`{"text":` + text + `}`)}, "", "")).ID.String()
	run := d.expect(id, record.Success)
	if sizes := string(run.Tasks["sizes"].Output); sizes != "[1000000,1,1500000]" || string(run.Tasks["each"].Items[0].Output) != text {
		t.Errorf("the sizes are %s", sizes)
	}
	if status, output := d.request(http.MethodGet, "/runs/"+id+"/tasks/each/output?item=0", ""); strings.TrimSpace(output) != text {
		t.Errorf("the output route answered %d: %.200s", status, output)
	}
	if largest := d.count(d.connect(d.stateURL), "SELECT max(length(output || items)) FROM sluice.tasks"); largest > record.MaxInline {
		t.Errorf("a row holds %d characters", largest)
	}
}

func TestTextThatPostgresRefusesFailsNoRun(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.expect(d.begin(`
tasks:
  value: {type: echo, value: "a\0b"}
  error: {type: shell, command: 'printf "bad \0 \xff\n" >&2; exit 1'}`), record.Failed)
	if output := string(run.Tasks["value"].Output); output != `"a\u0000b"` || !strings.Contains(errorOf(run.Tasks["error"]), "bad") {
		t.Errorf("the output is %s, and the error %q", output, errorOf(run.Tasks["error"]))
	}
	if logs := must(d.Logs(t.Context(), run.ID.String(), "error", 0)); len(logs.Chunks) == 0 || !logs.Ended {
		t.Errorf("the log is %+v", logs)
	}
}

func TestListsPastTheLimitsFailTheirTask(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.expect(d.begin(`
tasks:
  long: {type: echo, for_each: "{{ [0] * 100001 }}"}
  text: {type: echo, for_each: "{{ 'abc' }}"}
  wide: {type: echo, for_each: [1, 2], value: "{{ 'x' * 9000000 }}"}
  join: {type: echo, value: "{{ tasks.wide.output | length }}"}`), record.Failed)
	for name, want := range map[string]string{"long": "over the limit of 100000", "text": "expected a list", "wide": "over the limit of 16 MB"} {
		if got := errorOf(run.Tasks[name]); !strings.Contains(got, want) {
			t.Errorf("%s failed with %q", name, got)
		}
	}
}
