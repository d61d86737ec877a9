package check_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/testing/s3test"
	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/sensor-poller/internal/check"
)

func fileSensor(t testing.TB, names ...string) sensor {
	s := sensor{workertest.NewTask(), t, check.File()}
	s.Dir = filepath.Join(t.TempDir(), "my [flows]")
	for _, name := range names {
		s.write(name, "abc", time.Unix(0, 0))
	}
	return s
}

func (s sensor) write(name, content string, modified time.Time) {
	path := filepath.Join(s.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, modified, modified)); err != nil {
		s.t.Fatal(err)
	}
}

func TestFilePatterns(t *testing.T) {
	s := fileSensor(t, "in/b.csv", "in/a.csv", "in/.c.csv", "in/[a]*.txt", "in/sub.csv/d.csv", "2026-01-02/e.csv", "hidden/.f")
	s.Params = `{"star": "*", "odd": "[a]*", "up": "../x", "none": ""}`
	for pattern, want := range map[string]string{
		"in/a.csv":                  "a.csv",
		"in/*.csv":                  "a.csv b.csv",
		"in/[!a].cs?":               "b.csv",
		"in/.*":                     ".c.csv",
		"*/*/*":                     "d.csv",
		"{{ ds }}":                  "e.csv",
		"in/{{ params.odd }}*":      "[a]*.txt",
		"in/{{ params.star|raw }}v": "a.csv b.csv",
	} {
		var output struct{ Files []struct{ Name string } }
		outcome := s.check(fields{"path": pattern})
		_ = json.Unmarshal([]byte(strings.TrimPrefix(outcome, "found: ")), &output)
		var names []string
		for _, file := range output.Files {
			names = append(names, file.Name)
		}
		if strings.Join(names, " ") != want {
			t.Errorf("%s: want %s, got %s", pattern, want, outcome)
		}
	}
	if err := os.Symlink("loop", filepath.Join(s.Dir, "loop")); err != nil {
		t.Fatal(err)
	}
	for pattern, want := range map[string][2]string{
		"in/a.csv":                 {`found: {"name":"a.csv","size":3,`, `"path":"` + s.Dir + `/in/a.csv","modified":"1970-01-01T00:00:00.000000Z","version":"`},
		"in/z.csv":                 {"not yet: there is no file at " + s.Dir + "/in/z.csv"},
		"in/{{ params.star }}.csv": {"not yet"},
		"hidden":                   {"not yet"},
		"missing/*":                {"not yet"},
		"loop/*":                   {"error", "symbolic links"},
		"in/{{ params.up }}":       {"", "may leave its folder"},
		"in/*[a":                   {"fatal", "not a pattern"},
		"{{ params.none }}":        {"fatal", "the path is empty"},
		"http://127.0.0.1/a":       {"fatal", "use http.sensor"},
		"gs://bucket/a":            {"fatal", "not supported"},
	} {
		s.want(fields{"path": pattern}, want[0], want[1])
	}
}

func TestFilesMustStopChanging(t *testing.T) {
	s, f := fileSensor(t, "a.csv"), fields{"path": "*.csv", "stable_for": "0.001ms"}
	s.want(f, "not yet", "1 file of 3 bytes")
	s.write("a.csv", "abcd", time.Unix(0, 0))
	s.want(f, "not yet")
	s.write("a.csv", "abcd", time.Unix(1, 0))
	s.want(f, "not yet")
	s.write("b.csv", "", time.Unix(1, 0))
	s.want(f, "not yet", "2 files")
	s.want(f, "found")
}

func BenchmarkFileCheck(b *testing.B) {
	s := fileSensor(b, "in/a.csv")
	b.ReportAllocs()
	for b.Loop() {
		s.want(fields{"path": "in/{{ ds }}-*.csv"}, "not yet")
	}
}

func TestFilesInABucket(t *testing.T) {
	bucket := s3test.Start(t)
	bucket.Put(map[string]string{"in/b.csv": "abc", "in/a.csv": "abc", "in/.c.csv": "abc", "in/old/d.csv": "abc"})
	s := fileSensor(t)
	for _, key := range []string{"in/*.csv", "in/", "in"} {
		s.want(fields{"path": bucket.URL(key)}, `found: {"name":"a.csv",`, `"path":"s3://test/in/a.csv?`, `"name":"b.csv"`)
	}
	s.want(fields{"path": bucket.URL("in/z.csv")}, "not yet: there is no file at s3://test/in/z.csv")
	s.want(fields{"path": bucket.MisspeltURL("in/a.csv")}, "fatal", "there is no bucket")
}

func TestFilesOnAConnection(t *testing.T) {
	content := map[string]string{"in/b.csv": "abc", "in/.a.csv": "abc", "in/old/a.csv": "abc"}
	bucket, server, full := s3test.Start(t), sftptest.Start(t), sftptest.Start(t)
	bucket.Put(content)
	server.Put(content)
	full.Limit(-1)
	s := fileSensor(t)
	s.Connections = map[string]string{"lake": bucket.URI(), "vendor": server.URI(), "full": full.URI() + "&conn_timeout=200ms"}
	on := func(id, path string) fields { return fields{"path": fields{"connection": id, "path": path}} }
	for _, id := range []string{"lake", "vendor"} {
		for _, path := range []string{"in/*.csv", "./in/", "in"} {
			s.want(on(id, path), `found: {"name":"b.csv",`, `"connection":"`+id+`","path":"in/b.csv"`)
		}
		s.want(on(id, "*.csv"), "not yet: there is no file at "+id+":*.csv")
	}
	s.want(on("full", "in/"), "not yet: the server does not answer")
}
