package system

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

const (
	// memoryCap is all that a service may map for writing. A service that asks for more is ended by its runtime.
	memoryCap = 512 << 20
	// quickly allows for a busy machine. Reading or making any of the inputs whole would take longer, or pass the cap.
	quickly = 20 * time.Second
)

// endless reads as its byte, for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func deployCapped(t *testing.T, services ...string) *deployment {
	d := deploy(t, services...)
	for name, p := range d.services {
		if err := unix.Prlimit(p.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if !alive(p.Process.Pid) {
				t.Errorf("%s did not live through it", name)
			}
		})
	}
	return d
}

func timely(t *testing.T, what string, do func() string, want string) {
	t.Helper()
	start := time.Now()
	got := do()
	t.Logf("%s: %v: %.150s", what, time.Since(start).Round(time.Millisecond), got)
	if !strings.Contains(got, want) || time.Since(start) > quickly {
		t.Errorf("%s is not refused quickly with %q", what, want)
	}
}

func zipBomb() io.Reader {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	must(must(archive.CreateRaw(&zip.FileHeader{Name: "data.csv", Method: zip.Deflate, CompressedSize64: 1, UncompressedSize64: 1 << 40})).Write([]byte{0}))
	_ = archive.Close()
	return &bomb
}

func TestRequestsPastTheLimitsAreRefusedUnderACapOnMemory(t *testing.T) {
	d := deployCapped(t)
	d.put("often", "schedule: every 1s\nstart_date: 2000-01-01\nend_date: 2020-01-01\ntasks: {only: {type: noop}}")
	var many, aliases strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&many, "  t%d: {type: noop}\n", i)
	}
	for i := range 40 {
		fmt.Fprintf(&aliases, "      - &a%d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	text := strings.NewReader
	event := `{"specversion": "1.0", "id": "1", "source": "test", "type": "large", "data": "` + strings.Repeat("x", 600<<10) + `"}`
	for _, c := range []struct {
		what, method, path, contentType string
		body                            io.Reader
		want                            string
	}{
		{"an endless definition", "PUT", "/workflows/large", "application/yaml", endless('#'), "413"},
		{"50,000 tasks", "PUT", "/workflows/large", "application/yaml", text("tasks:\n" + many.String()), "10000"},
		{"aliases of aliases", "PUT", "/workflows/large", "application/yaml", text("tasks:\n  t:\n    type: echo\n    value:\n      - &a0 x\n" + aliases.String()), "MB"},
		{"nested lists", "PUT", "/workflows/large", "application/yaml", text("tasks: " + strings.Repeat("[", 200_000)), "100 deep"},
		{"two million values", "PUT", "/workflows/large", "application/yaml", text("tasks: {t: {type: nope, value: [" + strings.Repeat("0,", 2_400_000) + "]}}"), "limit of 300000"},
		{"as many values as it may have", "PUT", "/workflows/large", "application/yaml", text("tasks: {t: {type: nope, value: [" + strings.Repeat("a: b,", 149_000) + "]}}"), "nope"},
		{"as many items as it may have", "PUT", "/workflows/large", "application/yaml", text("tasks: {t: {type: nope, value: [" + strings.Repeat("&a !!str a,", 299_000) + "]}}"), "nope"},
		{"a nested template", "PUT", "/workflows/large", "application/yaml", text(`tasks: {t: {type: echo, value: "{{ ` + strings.Repeat("(", 1_000_000) + ` }}"}}`), "500 levels"},
		{"a large event", "POST", "/events", "application/cloudevents+json", text(event), "512 KiB"},
		{"an endless batch", "POST", "/events", "application/cloudevents-batch+json", endless(' '), "413"},
		{"endless params", "POST", "/workflows/often/runs", "application/json", endless(' '), "413"},
		{"an endless bundle", "POST", "/deployments", "application/zip", endless(0), "413"},
		{"a bundle of a terabyte", "POST", "/deployments", "application/zip", zipBomb(), "256 MB"},
		{"an endless import", "POST", "/variables/import", "application/json", endless(' '), "413"},
		{"a backfill of 600 million ticks", "POST", "/workflows/often/backfills", "application/json", text(`{"from": "2000-01-01", "to": "2019-12-31"}`), "10000"},
		{"a page of a million runs", "GET", "/runs?limit=1000000", "", nil, "1000"},
	} {
		timely(t, c.what, func() string {
			request := must(http.NewRequest(c.method, d.URL+api.Prefix+c.path, c.body))
			request.Header.Set("Authorization", "Bearer "+token)
			request.Header.Set("Content-Type", c.contentType)
			_, reply := fetch(request)
			return reply
		}, c.want)
	}
}

func TestTasksPastTheLimitsFailUnderACapOnMemory(t *testing.T) {
	d := deployCapped(t, "scheduler", "script-runner", "sql-executor", "csv-loader", "notifier")
	flood := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, endless('x')) }))
	defer flood.Close()
	// Its one record is a gigabyte, of which the disk holds nothing.
	long := filepath.Join(d.dir, "long.csv")
	if err := os.WriteFile(long, []byte("a,b\n"+strings.Repeat("1,2\n", 100_000)+`3,"`+strings.Repeat("x", 9<<20)), 0o600); err != nil || os.Truncate(long, 1<<30) != nil {
		t.Fatal("cannot write the file", err)
	}
	for _, c := range []struct{ what, task, want string }{
		{"a million items", `type: echo, for_each: "{{ [0] * 1000000 }}"`, "limit of 100000"},
		{"a list of 100 GB", `type: echo, for_each: "{{ ['x' * 1000000] * 100000 }}"`, "16 MB"},
		{"an output of 100 GB", `type: echo, value: "{{ ['x' * 1000000] * 100000 }}"`, "16 MB"},
		{"a text of 100 GB", `type: echo, value: "{{ 'x' * 100000000000 }}"`, "16 MB"},
		{"a loop that prints 100 GB", `type: echo, value: "{% for i in range(100000) %}{{ 'x' * 1000000 }}{% endfor %}"`, "16 MB"},
		{"many large values", `type: echo, value: "{% set all = namespace(v=[]) %}{% for i in range(1000) %}{% set all.v = all.v + ['x' * 15000000 ~ i] %}{% endfor %}"`, "template"},
		{"many long lists", `type: echo, value: "{% set all = [] %}{% for i in range(1000) %}{{ all.append(range(100000)) }}{% endfor %}"`, "template"},
		{"a slow template", `type: echo, value: "{% set r = range(100000) %}{% for i in r %}{% for j in r %}{% endfor %}{% endfor %}"`, "second"},
		{"a slow condition", `type: noop, if: "{% set r = range(100000) %}{% for i in r %}{% for j in r %}{% endfor %}{% endfor %}"`, "second"},
		{"a long range", `type: echo, value: "{{ range(10 ** 12) | list }}"`, "100"},
		{"a long number", `type: echo, value: "{{ 9 ** 999999999 }}"`, "digits"},
		{"a query of 600 MB", `type: sql, connection: local, sql: "SELECT repeat('x', 100000) FROM generate_series(1, 6000)"`, `"rows_omitted":true`},
		{"a printed line of 200 MB", `type: shell, command: "head -c 200000000 /dev/zero | tr '\\0' x"`, "limit"},
		{"an endless reply", `type: http, url: ` + flood.URL, `"body_omitted":true`},
		{"an endless download", `type: csv.fetch, max_bytes: 1000000, urls: [` + flood.URL + `/a.csv]`, "max_bytes"},
		{"a record of a gigabyte", `type: csv.load, connection: local, table: long, source: ` + long, "8 MiB"},
	} {
		timely(t, c.what, func() string {
			task := must(d.Run(t.Context(), d.begin("tasks: {only: {"+c.task+"}}"), api.DetailItems, quickly)).Tasks["only"]
			if task.State == record.Success {
				return string(task.Output)
			}
			return errorOf(task)
		}, c.want)
	}
}

func TestLargeRunsAreShownUnderACapOnMemory(t *testing.T) {
	d := deployCapped(t, "scheduler", "script-runner")
	run := d.begin(`tasks: {each: {type: echo, for_each: "{{ range(5000) | list }}", value: "{{ 'x' * 60000 }}"}}`)
	must(d.Run(t.Context(), run, api.DetailRun, 3*time.Minute))
	items := d.expect(run, record.Success).Tasks["each"].Items
	if len(items) != 5000 || len(items[0].Output) < 60_000 || !items[4999].Omitted {
		t.Errorf("it has %d items, or the wrong ones have outputs", len(items))
	}
	if _, output := d.request(http.MethodGet, "/runs/"+run+"/tasks/each/output?item=4999", ""); len(output) < 60_000 {
		t.Errorf("the last item's own route gives %.100s", output)
	}
	t.Log(peakMemory(d.services["gateway"]))
}

func TestBundlesWithinTheLimitsAreDeployedUnderACapOnMemory(t *testing.T) {
	d := deployCapped(t)
	var bundle bytes.Buffer
	archive := zip.NewWriter(&bundle)
	must(io.CopyN(must(archive.CreateHeader(&zip.FileHeader{Name: "data.bin"})), endless(0), 60_000_000))
	const workflows = 40
	for i := range workflows {
		fmt.Fprintf(must(archive.Create(fmt.Sprintf("w%d.yaml", i))), "tasks: {only: {type: echo, value: %s}}", strings.Repeat("x", 4_800_000))
	}
	_ = archive.Close()
	if done := must(d.Deploy(t.Context(), bundle.Bytes(), nil)); len(done.Changed) != workflows {
		t.Errorf("%d workflows are deployed", len(done.Changed))
	}
	if last := must(d.Workflow(t.Context(), "w9")); len(last.Source) < 4_800_000 || len(last.Blocks) != 1 {
		t.Errorf("the last has %d bytes and %d tasks", len(last.Source), len(last.Blocks))
	}
	t.Log(peakMemory(d.services["gateway"]))
}

func peakMemory(p *process) string {
	return lineWith(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))), "VmHWM")
}
