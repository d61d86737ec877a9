package load_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/s3test"
	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

// putAt stores a file on a connection, or in the task's folder, and returns its value.
func (k *task) putAt(id, path, content string) string {
	resolver := files.NewResolver(&worker.Attempt{
		Log: worker.NewLog(func(string) {}),
		Lookup: func(_ context.Context, id string) (connection.Connection, error) {
			return connection.Parse(id, k.Connections[id])
		},
	})
	defer resolver.Close()
	if id == "" {
		path = k.Dir + "/" + path
	}
	file, err := resolver.File(k.t.Context(), location.Address{Connection: id, Path: path})
	if err == nil {
		err = file.Replace(k.t.Context(), func(out io.Writer) error {
			_, err := io.WriteString(out, content)
			return err
		})
	}
	if err != nil {
		k.t.Fatal(err)
	}
	value, _ := template.ToJSON(files.DescribeWritten(k.t.Context(), file, int64(len(content))).Value())
	return string(value)
}

func TestEveryPlaceIsLoadedAlike(t *testing.T) {
	k := newTask(t, sqltest.New(t))
	k.Connections["vendor"] = sftptest.Start(t).URI()
	k.Connections["lake"] = s3test.Start(t).URI()
	for _, id := range []string{"vendor", "lake"} {
		at := func(path string) fields { return fields{"source": fields{"connection": id, "path": path}} }
		k.putAt(id, "in/1.csv", "n\n1\n")
		k.putAt(id, "in/2.csv.gz", gzipped("n\n2\n"))
		k.putAt(id, "in/3.zip", zipped("3.csv", "n\n3\n", "README.txt", "Hello"))
		k.putAt(id, "in/.4.csv", "n\n4\n")
		k.load("", replace, at("in/*"))
		k.db.Want("TABLE t; DELETE FROM t", "1", "2", "3")

		k.putAt(id, "a.zip", zipped("sales.txt", "id,day\n1,2026-03-04\n", "sales.ctl", "day,rows\n2026-03-04,1\n"))
		k.refuses("", fields{"source": at("a.zip")["source"], "if_exists": "replace"}, "sales.ctl has other columns than")
		_, err := k.attempt(t.Context(), replace, at("in/missing.csv"))
		sqltest.WantError(t, err, id+":in/missing.csv", "does not exist")
	}
	k.refuses("", fields{"source": "sftp://127.0.0.1/a.csv", "if_exists": "replace"}, "needs a connection")

	for _, id := range []string{"", "vendor", "lake"} {
		value := k.putAt(id, "arrived.csv", "n\n1\n")
		k.Event = `{"data": {"file": ` + value + `}}`
		arrived := fields{"source": "{{ event.data.file }}"}
		k.load("", replace, arrived)

		// The file that started the run is replaced, and the new one is left for its own run.
		k.putAt(id, "arrived.csv", "n\n22\n")
		_, err := k.attempt(t.Context(), replace, arrived)
		if !errors.Is(err, fault.ErrSkip) || !strings.Contains(k.Log(), "arrived.csv: the file has changed since it was found") {
			t.Errorf("on %q: got %v, and the log %s", id, err, k.Log())
		}
		k.db.Want("TABLE t", "1")

		// No other run would come for one that a sensor found.
		k.Event = ""
		k.Params = `{"found": ` + value + `}`
		k.load("", replace, fields{"source": "{{ params.found }}"})
		k.db.Want("TABLE t", "22")
	}
}
