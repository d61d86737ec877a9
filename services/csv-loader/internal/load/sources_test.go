package load_test

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

// put writes files, given as names and contents alternately.
func (k *task) put(files ...string) {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(k.Dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			k.t.Fatal(err)
		}
	}
}

func gzipped(content string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	w.Close()
	return out.String()
}

func zipped(files ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for i := 0; i < len(files); i += 2 {
		member, _ := w.Create(files[i])
		_, _ = io.WriteString(member, files[i+1])
	}
	w.Close()
	return out.String()
}

func TestEverySourceGivesTheSameTable(t *testing.T) {
	t.Parallel()
	const whole = "n\n1\n2\n"
	k := newTask(t, sqltest.New(t))
	k.put("a [1]#%.csv", whole, "b.csv.gz", gzipped(whole), "in/1.csv", "n\n1\n", "in/2.csv", "N\n2\n", "in/.3.csv", "n\n3\n", "in/*.txt", whole, "in/x.txt", "n\n9\n",
		"c.zip", zipped("README.txt", "Hello", "x/1.csv", "n\n1\n", "__MACOSX/x/._1.csv", "\x00", "x/2.CSV", "n\n2\n"))
	server := httptest.NewServer(http.FileServer(http.Dir(k.Dir)))
	defer server.Close()
	k.Params = fmt.Sprintf(`{"file": {"uri": %q}, "files": [{"uri": %q}, "in/2.csv"], "star": "*", "uri": "file://%s/in/*.txt"}`,
		tasks.FileURI(k.Dir+"/a [1]#%.csv"), tasks.FileURI(k.Dir+"/in/1.csv"), k.Dir)
	for _, source := range []any{
		"a [1]#%.csv", "b.csv.gz", "c.zip", "in/*.csv", "i?/[!3].csv", []string{"in/1.csv", "in/*.csv"}, "in/{{ params.star }}.txt", "{{ params.uri }}",
		"file://" + k.Dir + "/in/*.csv", server.URL + "/c.zip?x=*", "{{ params.file }}", "{{ params.files }}",
	} {
		if _, err := k.attempt(t.Context(), replace, fields{"source": source}); err != nil {
			t.Fatalf("%v: %v", source, err)
		}
		k.db.Want("TABLE t; DELETE FROM t", "1", "2")
	}
	for source, says := range map[string]string{"out/*.csv": "no file matches", server.URL + "/no.csv": "404", server.URL + "/in/": "web page", "{{ [] }}": "empty", "gs://a/b": "not supported"} {
		_, err := k.attempt(t.Context(), replace, fields{"source": source})
		sqltest.WantError(t, err, says)
	}
}

func TestFilesShareColumnsByName(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t))
	k.put("in/1.csv", "id,amount,code,at\n1,2,5,2026-03-04\n", "in/2.csv", "Title\n\nCode;note;AT;Amount;ID\n007;x;2026-03-05 10:00;2,5;2\n", "in/3.csv", "id\n", "in/4.csv", "id\n3\n")
	k.load("", fields{"source": "in/*"})
	k.db.WantColumns("t", "id bigint, amount numeric, code text, at timestamp without time zone, note text")
	k.db.Want("TABLE t", "1|2|5|2026-03-04 00:00:00|∅", "2|2.5|007|2026-03-05 10:00:00|x", "3|∅|∅|∅|∅")
}

func TestALateValueRetypesEveryFile(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t))
	k.put("in/1.csv", "n\n1 000\n", "in/2.csv", "n\n"+strings.Repeat("1\n", 11_000)+"x\n")
	k.load("", fields{"source": "in/*"})
	k.db.Want("SELECT n, count(*) FROM t GROUP BY n ORDER BY n", "1|11000", "1 000|1", "x|1")
}

func TestAFaultNamesItsFile(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t, "CREATE TABLE t (n int CHECK (n > 0)); INSERT INTO t VALUES (7)"))
	packed := gzipped("n\n1\n2\n")
	k.put("in/1.csv", "n\n1\n", "in/2.csv", "n\n\n0\n", "in/3.csv", "n\n3\n", "cut.gz", packed[:len(packed)-5], "book.xlsx", zipped("[Content_Types].xml", "<a/>"))
	k.refuses("", fields{"source": "in/*", "if_exists": "append"}, "2.csv: line 3")
	k.refuses("", fields{"source": "cut.gz", "if_exists": "replace"}, "cut.gz", "cut short")
	k.refuses("", fields{"source": "book.xlsx", "if_exists": "replace"}, "book.xlsx", "save the sheet as CSV")
	k.db.Want("TABLE t", "7")
}

func TestAControlFileInAZipIsNotLoaded(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t))
	k.put("a.zip", zipped("out/sales.txt", "id,day\n1,2026-03-04\n", "out/sales.ctl", "day,rows\n2026-03-04,1\n"))
	k.refuses("", fields{"source": "a.zip"}, "sales.ctl has other columns than", "`member`")
	k.refuses("", fields{"source": "a.zip", "member": "*.csv"}, "matches no file")
	for member, want := range map[string]string{"*.txt": "1", "out/s*.txt": "1", "*": "2"} {
		k.load("", fields{"source": "a.zip", "member": member}, replace, unguarded)
		k.db.Want("SELECT count(*) FROM t", want)
	}
}
