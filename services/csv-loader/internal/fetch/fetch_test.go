package fetch_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/testing/s3test"
	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/fetch"
)

const sales = "id,amount\n1,2.50\n2,3.50\n"

type file struct {
	Name, URI  string
	Size, Rows int
}

type fetcher struct {
	*workertest.Task
	t         *testing.T
	artifacts string
}

func newFetcher(t *testing.T) *fetcher {
	t.Parallel()
	f := &fetcher{Task: workertest.NewTask(), t: t, artifacts: t.TempDir()}
	f.Dir = t.TempDir()
	return f
}

func (f *fetcher) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	f.t.Cleanup(server.Close)
	f.Params = fmt.Sprintf(`{"server": %q}`, server.URL)
	return server.URL
}

func (f *fetcher) run(fields string) (lists map[string][]file, _ error) {
	store, err := artifact.Open(f.artifacts)
	if err != nil {
		f.t.Fatal(err)
	}
	defer store.Close()
	f.Artifacts = store
	output, err := f.Run(f.t.Context(), fetch.Handler(), fields)
	if err != nil {
		return nil, err
	}
	return lists, json.Unmarshal([]byte(output), &lists)
}

// want checks each list, as name:rows.
func (f *fetcher) want(fields, want string) map[string][]file {
	f.t.Helper()
	lists, err := f.run(fields)
	if err != nil {
		f.t.Fatal(err)
	}
	var got []string
	for _, list := range []string{"ok", "empty", "not_found"} {
		got = append(got, list)
		for _, file := range lists[list] {
			got = append(got, fmt.Sprint(file.Name, ":", file.Rows))
		}
	}
	if got := strings.Join(got, " "); got != want {
		f.t.Fatalf("got %s, want %s", got, want)
	}
	return lists
}

func (f *fetcher) fails(fields, part string) {
	f.t.Helper()
	if _, err := f.run(fields); err == nil || !strings.Contains(err.Error(), part) {
		f.t.Errorf("got %v, want an error with %q", err, part)
	}
	_ = filepath.WalkDir(f.artifacts, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			f.t.Errorf("%s was left behind", path)
		}
		return nil
	})
}

func TestFilesAreSortedAndNamedApart(t *testing.T) {
	f := newFetcher(t)
	server := f.serve(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/header.csv":
			fmt.Fprint(w, "id,amount\r\n\r\n")
		case "/nothing":
			w.WriteHeader(http.StatusNoContent)
		case "/missing.csv":
			http.NotFound(w, r)
		case "/gone.csv":
			w.WriteHeader(http.StatusGone)
		case "/script":
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Content-Disposition", `attachment; filename="../../report 1.csv"`)
			fallthrough
		default:
			fmt.Fprint(w, sales)
		}
	})
	f.Connections = map[string]string{"web": server}
	lists := f.want(`{"connection": "web", "urls": ["a/sales.csv", "{{ ['b/Sales.csv', 'sales_2.csv'] }}", "script", "header.csv", "nothing", "missing.csv?key=secret", "gone.csv"]}`,
		"ok sales.csv:2 Sales_2.csv:2 sales_2_2.csv:2 report 1.csv:2 empty header.csv:0 nothing.csv:0 not_found missing.csv:0 gone.csv:0")
	for _, file := range lists["ok"] {
		address, _ := url.Parse(file.URI)
		if content, err := os.ReadFile(address.Path); string(content) != sales || file.Size != len(sales) || !strings.HasPrefix(address.Path, f.artifacts) {
			t.Errorf("%+v holds %q: %v", file, content, err)
		}
	}
	if got := lists["not_found"][0].URI; got != server+"/missing.csv" {
		t.Errorf("a missing file is shown as %s", got)
	}
}

func TestANameSaysHowItsFileIsPacked(t *testing.T) {
	f := newFetcher(t)
	f.Connections = map[string]string{"web": f.serve(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/packed/") {
			fmt.Fprint(w, sales)
			return
		}
		packer := gzip.NewWriter(w)
		defer packer.Close()
		fmt.Fprint(packer, sales)
	})}
	f.want(`{"connection": "web", "urls": ["packed/a.csv", "packed/b.csv.gz", "c.csv.gz", "d.zip"]}`,
		"ok a.csv.gz:2 b.csv.gz:2 c.csv:2 d.csv:2 empty not_found")
}

func TestFilesComeAtOnce(t *testing.T) {
	f := newFetcher(t)
	var all sync.WaitGroup
	all.Add(3)
	f.serve(func(w http.ResponseWriter, _ *http.Request) { all.Done(); all.Wait(); fmt.Fprint(w, sales) })
	f.want(`{"urls": ["{{ params.server }}/a", "{{ params.server }}/b", "{{ params.server }}/c"]}`, "ok a.csv:2 b.csv:2 c.csv:2 empty not_found")
}

func raw(answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, "HTTP/1.1 "+answer)
		conn.Close()
	}
}

func TestWhatIsNotTheFileFails(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		says    string
	}{
		"short of its length": {raw("200 OK\r\nContent-Length: 90\r\n\r\n" + sales), "cut off"},
		"short of a chunk":    {raw("200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\na,b\n\r\n"), "cut off"},
		"closed within a row": {raw("200 OK\r\n\r\n" + sales + "3"), "cut off"},
		"half a gzip":         {raw("200 OK\r\nContent-Length: 4\r\n\r\n\x1f\x8b\x08\x00"), "cut short"},
		"a page":              {raw("200 OK\r\nContent-Type: text/csv\r\n\r\n\ufeff\n<!doctype html>\n<p>Sign in\n"), "web page"},
		"a list in JSON":      {raw("200 OK\r\nContent-Type: text/plain\r\n\r\n[{\"error\":\"denied\"}]\n"), "web page"},
		"indented JSON":       {raw("200 OK\r\nContent-Type: text/csv\r\n\r\n{\n  \"error\": 1\n}\n"), "web page"},
		"bare XML":            {raw("200 OK\r\nContent-Type: text/csv\r\n\r\n<Error>\n<Code>Denied</Code></Error>\n"), "web page"},
		"a script's error":    {raw("200 OK\r\nContent-Type: text/csv\r\n\r\na,b\n1,2\n<br />\n<b>Fatal error</b>: no memory, line <b>3</b><br />\n"), "breaks off"},
		"a page after rows":   {raw("200 OK\r\nContent-Type: text/csv\r\n\r\na,b\n1,2\n<html>Sorry\n</html>\n"), "breaks off"},
		"a fragment":          {raw("200 OK\r\nContent-Type: text/html\r\n\r\n<center>Down, sorry</center>\n"), "web page"},
		"a JSON error":        {raw("200 OK\r\n\r\n{\"error\": 1}"), "message"},
		"a part":              {raw("206 Partial Content\r\n\r\n" + sales), "not the whole file"},
		"an outage":           {raw("503 No\r\n\r\n"), "503"},
		"a refused login":     {raw("401 No\r\n\r\n"), "login was refused"},
		"announced too large": {raw("200 OK\r\nContent-Length: 101\r\n\r\n"), "limit of 100 bytes"},
		"too large":           {raw("200 OK\r\n\r\n" + strings.Repeat(sales, 9)), "limit of 100 bytes"},
		"silence": {func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, sales)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}, "silent for 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFetcher(t)
			f.Connections = map[string]string{"web": f.serve(c.handler) + "?timeout=1s"}
			f.fails(`{"connection": "web", "urls": "a.csv", "max_bytes": 100}`, c.says)
		})
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	f := newFetcher(t)
	var tries atomic.Int32
	whole := raw("200 OK\r\n\r\n" + sales) // with no length, so it is fetched twice
	answers := []http.HandlerFunc{raw("200 OK\r\nContent-Length: 900\r\n\r\n" + sales + sales), raw("429 No\r\n\r\n"), whole, whole}
	f.serve(func(w http.ResponseWriter, r *http.Request) { answers[tries.Add(1)-1](w, r) })
	f.want(`{"urls": "{{ params.server }}/a.csv"}`, "ok a.csv:2 empty not_found")
}

func TestABodyWithNoEndInSightMustComeTwice(t *testing.T) {
	f := newFetcher(t)
	var tries atomic.Int32
	whole := strings.TrimSuffix(sales, "\n")
	answers := []string{strings.TrimSuffix(whole, ".50"), whole, whole}
	f.serve(func(w http.ResponseWriter, r *http.Request) { raw("200 OK\r\n\r\n"+answers[tries.Add(1)-1])(w, r) })
	if got := f.want(`{"urls": "{{ params.server }}/a.csv"}`, "ok a.csv:2 empty not_found")["ok"][0]; got.Size != len(whole) {
		t.Errorf("kept %d bytes of %d", got.Size, len(whole))
	}
}

func TestACutAtTheEndOfARowIsNoticed(t *testing.T) {
	f := newFetcher(t)
	var tries atomic.Int32
	answers := []string{sales[:strings.LastIndex(strings.TrimSuffix(sales, "\n"), "\n")+1], sales, sales}
	f.serve(func(w http.ResponseWriter, r *http.Request) { raw("200 OK\r\n\r\n"+answers[tries.Add(1)-1])(w, r) })
	f.want(`{"urls": "{{ params.server }}/a.csv"}`, "ok a.csv:2 empty not_found")
}

func TestALinkThatServesOnceIsNotTakenForMissing(t *testing.T) {
	f := newFetcher(t)
	var tries atomic.Int32
	answers := []string{"200 OK\r\n\r\n" + strings.TrimSuffix(sales, "\n"), "410 Gone\r\n\r\n"}
	f.serve(func(w http.ResponseWriter, r *http.Request) { raw(answers[tries.Add(1)-1])(w, r) })
	f.fails(`{"urls": "{{ params.server }}/a.csv"}`, "may have been cut off")
}

func TestCredentialsStayWithTheirHost(t *testing.T) {
	f := newFetcher(t)
	other := f.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("X-Key") != "" {
			t.Errorf("the other host got %v", r.Header)
		}
		_, _ = io.WriteString(w, sales)
	})
	own := f.serve(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "password" || r.Header.Get("X-Key") != "key-1234" {
			t.Errorf("the connection's host got %v", r.Header)
		}
		http.Redirect(w, r, other, http.StatusFound)
	})
	f.Connections = map[string]string{"web": strings.Replace(own, "//", "//me:password@", 1) + "?X-Key=key-1234"}
	f.fails(`{"connection": "web", "urls": "`+other+`/a.csv"}`, "cannot have its credentials")
	f.want(`{"connection": "web", "urls": "a.csv"}`, "ok a.csv:2 empty not_found")
}

func TestOnlyTheAuthorNamesLocalFiles(t *testing.T) {
	f := newFetcher(t)
	path := filepath.Join(f.Dir, "a.csv")
	if err := os.WriteFile(path, []byte(sales), 0o600); err != nil {
		t.Fatal(err)
	}
	f.Params = fmt.Sprintf(`{"path": %q, "uri": "file://%s"}`, path, path)
	for _, entry := range []string{"{{ params.path }}", "{{ params.uri }}", "{{ [params.uri] }}", "example.com/a.csv"} {
		f.fails(`{"urls": "`+entry+`"}`, "not an address")
	}
	f.want(`{"urls": ["./{{ 'a' }}.csv", "./b.csv"]}`, "ok a.csv:2 empty not_found b.csv:0")
}

func TestOnlyAMissingObjectIsNotFound(t *testing.T) {
	bucket := s3test.Start(t)
	bucket.Put(map[string]string{"a.csv": sales})
	f := &fetcher{Task: workertest.NewTask(), t: t, artifacts: t.TempDir()}
	f.fails(fmt.Sprintf(`{"urls": %q}`, bucket.MisspeltURL("a.csv")), "there is no bucket")

	server := sftptest.Start(t)
	server.Put(map[string]string{"a.csv": sales})
	closed := httptest.NewServer(nil)
	closed.Close()
	f.Connections = map[string]string{
		"lake": bucket.URI(), "misspelt": strings.Replace(bucket.URI(), "@test", "@tset", 1), "vendor": server.URI(),
		"down": "sftp://me@" + closed.Listener.Addr().String(),
	}
	both := func(id string) string {
		return fmt.Sprintf(`{"urls": [{"connection": %q, "path": "a.csv"}, {"connection": %[1]q, "path": "b.csv"}]}`, id)
	}
	f.fails(both("misspelt"), "there is no bucket")
	f.fails(both("down"), "connection refused")
	f.want(both("lake"), "ok a.csv:2 empty not_found b.csv:0")
	f.want(both("vendor"), "ok a.csv:2 empty not_found b.csv:0")
	f.want(fmt.Sprintf(`{"urls": [%q, %q]}`, bucket.URL("a.csv"), bucket.URL("b.csv")), "ok a.csv:2 empty not_found b.csv:0")
}
