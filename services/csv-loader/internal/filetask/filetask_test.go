package filetask_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/testing/s3test"
	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
)

func TestBetweenAnyTwoPlaces(t *testing.T) {
	connections := map[string]string{"sftp": sftptest.Start(t).URI(), "s3": s3test.Start(t).URI()}
	folderOn := func(t *testing.T, id, name string) folder {
		if id == "" {
			return folder{t, connections, "", t.TempDir()}
		}
		return folder{t, connections, id, t.Name() + "/" + name}
	}
	for _, pair := range [][2]string{{"", ""}, {"sftp", "sftp"}, {"s3", "s3"}, {"", "sftp"}, {"sftp", "s3"}, {"s3", ""}} {
		for name, check := range map[string]func(in, out folder){
			"a copy is made once":                               copiesOnce,
			"a name that is taken is not lost":                  keepsWhatHasTheName,
			"two files have one name":                           twoWithOneName,
			"a move that was done succeeds again":               repeatsAMove,
			"a move that was stopped keeps to its files":        resumesAMove,
			"a move that died after its copy drops the source":  finishesAfterTheCopy,
			"a missing file is not taken for one that is moved": missingSource,
			"a file that was replaced stays for its own run":    replacedAfterArrival,
			"a file that changed since a sensor found it stays": replacedAfterASensor,
			"a delete spares what has come since":               deletes,
		} {
			t.Run(fmt.Sprintf("%s to %s, %s", pair[0], pair[1], name), func(t *testing.T) {
				check(folderOn(t, pair[0], "in"), folderOn(t, pair[1], "out"))
			})
		}
	}
}

func copiesOnce(in, out folder) {
	in.put("a.csv=1", "b.csv=2", ".c.csv=3")
	k := in.task("file.copy", fields{"source": []any{in.at("*.csv"), in.at("a.csv")}, "to": out.at("new/")})
	k.succeeds("a.csv b.csv")
	k.succeeds("a.csv b.csv")
	in.task("file.copy", fields{"source": in.at("a.csv"), "to": out.at("named.txt")}).succeeds("named.txt")
	out.want("new/a.csv=1", "new/b.csv=2", "named.txt=1")
	in.want("a.csv=1", "b.csv=2", ".c.csv=3")
}

func keepsWhatHasTheName(in, out folder) {
	for _, kind := range []string{"file.copy", "file.move"} {
		in.put("a.csv.gz=new")
		out.put(kind + "/a.csv.gz=old")
		for _, written := range []fields{{"to": out.at(kind + "/a.csv.gz")}, {"to": out.at(kind + "/"), "if_taken": "fail"}} {
			written["source"] = in.at("a.csv.gz")
			if err := in.task(kind, written).errorWith("there is already a file"); !fault.IsPermanent(err) {
				in.Error("it would be retried")
			}
		}
		k := in.task(kind, fields{"source": in.at("a.csv.gz"), "to": out.at(kind + "/")})
		k.succeeds("a-2*T*Z.csv.gz")
		k.succeeds("a-2*T*Z.csv.gz")
		if !strings.Contains(k.Log(), "since its name was taken") {
			in.Errorf("the log is %s", k.Log())
		}
		in.put("b.csv=new")
		out.put(kind + "/b.csv=older")
		k = in.task(kind, fields{"source": in.at("b.csv"), "to": out.at(kind + "/"), "if_taken": "replace"})
		k.succeeds("b.csv")
		k.succeeds("b.csv")
	}
	out.want("file.copy/a.csv.gz=old", "file.copy/a-*=new", "file.copy/b.csv=new", "file.move/a.csv.gz=old", "file.move/a-*=new", "file.move/b.csv=new")
	in.want()
}

func twoWithOneName(in, out folder) {
	in.put("x/a.csv=1", "y/a.csv=2", "z/a.csv=3")
	in.task("file.move", fields{"source": in.at("*/a.csv"), "to": out.at(""), "if_taken": "replace"}).fails("have the same name")
	in.task("file.move", fields{"source": in.at("*/a.csv"), "to": out.at("done")}).fails("for a folder, end it with /")
	out.want()
	k := in.task("file.move", fields{"source": in.at("*/a.csv"), "to": out.at("")})
	k.succeeds("a.csv a-*.csv a-*.csv")
	k.succeeds("a.csv a-*.csv a-*.csv")
	out.want("a.csv=1", "a-*=2", "a-*=3")
}

func repeatsAMove(in, out folder) {
	in.put("a.csv=1")
	k := in.task("file.move", fields{"source": in.at("a.csv"), "to": out.at("")})
	k.succeeds("a.csv")
	k.Clear()
	k.succeeds("a.csv")
	in.put("a.csv=22")
	k.succeeds("a.csv") // a retry, as after a result that was lost
	in.want("a.csv=22")
	k.Clear()
	k.succeeds("a-*.csv")
	in.want()
	out.want("a.csv=1", "a-*=22")
}

func resumesAMove(in, out folder) {
	in.put("a.csv=1", "b.csv=2")
	k := in.task("file.move", fields{"source": in.at("*.csv"), "to": out.at("")})
	k.stopsAfterOne()
	out.want("a.csv=1")
	in.put("unloaded.csv=3")
	k.Clear()
	k.succeeds("a.csv b.csv")
	in.want("unloaded.csv=3")
	out.want("a.csv=1", "b.csv=2")
}

func finishesAfterTheCopy(in, out folder) {
	in.put("a.csv=1", "b.csv=2", "c.csv=3")
	k := in.task("file.move", fields{"source": in.at("*.csv"), "to": out.at("")})
	k.stopsAfterOne()
	out.put("b.csv=2", "c.csv=4") // the first as if by the attempt, and the second by another run
	k.succeeds("a.csv b.csv c-*.csv")
	in.want()
	out.want("a.csv=1", "b.csv=2", "c.csv=4", "c-*=3")
}

func missingSource(in, out folder) {
	out.put("a.csv=yesterday's")
	for _, kind := range []string{"file.copy", "file.move"} {
		k := in.task(kind, fields{"source": in.at("a.csv"), "to": out.at("")})
		k.fails("a.csv")
		k.fails("a.csv")
		in.task(kind, fields{"source": in.at("*.csv"), "to": out.at("")}).fails("no file")
		in.task(kind, fields{"source": "{{ [] }}", "to": out.at("")}).succeeds("")
	}
	in.put("b.csv=1", "c.csv=2")
	k := in.task("file.move", fields{"source": in.at("*.csv"), "to": out.at("")})
	k.stopsAfterOne()
	in.check(in.file("c.csv").Remove(in.Context()))
	k.fails("c.csv is gone, and is not at its new place")
}

func replacedAfterArrival(in, out folder) {
	in.put("a.csv=1")
	copying, moving := in.arrival("file.copy", "a.csv", out.at("")), in.arrival("file.move", "a.csv", out.at(""))
	deleting := in.arrival("file.delete", "a.csv", nil)
	in.put("a.csv=22")
	if err := copying.errorWith("has changed"); !errors.Is(err, fault.ErrSkip) {
		in.Errorf("got %v", err)
	}
	moving.succeeds("")
	deleting.succeeds("")
	for _, k := range []*task{copying, moving, deleting} {
		if !strings.Contains(k.Log(), "a run of its own") {
			in.Errorf("the log is %s", k.Log())
		}
	}
	in.want("a.csv=22")
	in.arrival("file.move", "a.csv", out.at("")).succeeds("a.csv")
	moving.Clear()
	moving.fails("is gone")
	out.want("a.csv=22")
}

func replacedAfterASensor(in, out folder) {
	in.put("a.csv=1", "b.csv=2")
	found := `{"found": {"files": [` + in.value("a.csv") + `, ` + in.value("b.csv") + `]}}`
	in.put("a.csv=11")
	k := in.task("file.move", fields{"source": "{{ params.found }}", "to": out.at("")})
	k.Params = found
	if err := k.errorWith("1 of 2 files failed"); !fault.IsPermanent(err) || !strings.Contains(err.Error(), "a.csv has changed") {
		in.Errorf("got %v", err)
	}
	in.want("a.csv=11")
	out.want("b.csv=2")
}

func deletes(in, _ folder) {
	in.put("a.csv=1", "b.csv=2", "keep.txt=3", "sub/c.csv=4")
	in.task("file.delete", fields{"source": in.at("sub")}).fails("is a folder")
	k := in.task("file.delete", fields{"source": []any{in.at("*.csv"), in.at("missing.txt")}})
	k.succeeds("a.csv b.csv")
	in.put("new.csv=5")
	k.succeeds("a.csv b.csv")
	in.want("keep.txt=3", "sub/c.csv=4", "new.csv=5")
}

func TestAFileIsNeverMovedOntoItself(t *testing.T) {
	server := sftptest.Start(t)
	connections := map[string]string{"one": server.URI(), "other": server.URI(), "lake": s3test.Start(t).URI()}
	connections["pond"] = connections["lake"]
	here := folder{t, connections, "", server.Dir + "/in"}
	one, other := folder{t, connections, "one", "in"}, folder{t, connections, "other", here.path}
	linked := folder{t, connections, "", filepath.Join(t.TempDir(), "link")}
	here.check(os.Symlink(here.path, linked.path))
	lake, pond := folder{t, connections, "lake", "in"}, folder{t, connections, "pond", "in"}
	for _, pair := range [][2]folder{{here, here}, {here, linked}, {here, one}, {one, one}, {one, other}, {other, here}, {lake, pond}} {
		from, to := pair[0], pair[1]
		from.put("a.csv=1")
		for _, ifTaken := range []string{"keep_both", "replace", "fail"} {
			written := fields{"source": from.at("a.csv"), "to": to.at(""), "if_taken": ifTaken}
			from.task("file.move", written).fails("is the file itself")
			from.task("file.copy", written).succeeds("a.csv")
			from.want("a.csv=1")
		}
	}

	// A file that only looks the same is moved.
	elsewhere := folder{t, connections, "", t.TempDir()}
	for _, f := range []folder{here, elsewhere} {
		f.put("a.csv=1")
		f.check(os.Chtimes(f.path+"/a.csv", time.Time{}, time.Unix(0, 0)))
	}
	one.task("file.move", fields{"source": one.at("a.csv"), "to": elsewhere.at("")}).succeeds("a-19700101T000000Z.csv")
	elsewhere.want("a.csv=1", "a-*=1")
}

func TestAMoveThatFailsIsReportedAndCanBeRetriedAlone(t *testing.T) {
	server := sftptest.Start(t)
	vendor := folder{t, map[string]string{"vendor": server.URI()}, "vendor", "."}
	vendor.put("out/a.csv=1", "done=in the folder's way")
	k := vendor.arrival("file.move", "out/a.csv", vendor.at("done/"))
	if err := k.errorWith("out/a.csv"); fault.IsPermanent(err) {
		t.Errorf("%v would not be retried", err)
	}
	vendor.check(vendor.file("done").Remove(t.Context()))
	vendor.want("out/a.csv=1")
	server.Disconnect()
	k.succeeds("a.csv")
	vendor.want("done/a.csv=1")
}

func TestRunsThatMoveToOneNameAtOnceLoseNoFile(t *testing.T) {
	server := sftptest.Start(t)
	connections := map[string]string{"vendor": server.URI()}
	for _, f := range []folder{{t, connections, "vendor", "."}, {t, connections, "", t.TempDir()}} {
		var want []string
		var all []*task
		for i := range 6 {
			f.put(fmt.Sprintf("%d/a.csv=%d", i, i))
			want = append(want, fmt.Sprintf("done/a*=%d", i))
			all = append(all, f.arrival("file.move", fmt.Sprintf("%d/a.csv", i), f.at("done/")))
		}
		var runs sync.WaitGroup
		for _, k := range all {
			runs.Go(func() {
				if _, err := k.attempt(); err != nil {
					t.Error(err)
				}
			})
		}
		runs.Wait()
		f.want(want...)
	}
}

func TestAFileAtAWebAddressCanOnlyBeCopied(t *testing.T) {
	var requests int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests++
		fmt.Fprint(w, requests)
	}))
	defer server.Close()
	out := folder{T: t, path: t.TempDir()}
	written := fields{"source": server.URL + "/a.csv", "to": out.at("")}
	out.task("file.copy", written).succeeds("a.csv")
	out.task("file.copy", written).succeeds("a-2.csv")
	out.task("file.move", written).fails("can only be read")
	out.task("file.copy", fields{"source": server.URL + "/", "to": out.at("")}).fails("has no name of its own")
	out.want("a.csv=1", "a-2.csv=2")
}

func TestAFileThatIsWrittenToDuringItsCopyLeavesNone(t *testing.T) {
	f := folder{T: t, path: t.TempDir()}
	f.put("a.csv=1")
	source := f.file("a.csv")
	source.Location = growing{source.Location}
	if err := location.MoveByCopy(t.Context(), source, f.file("done/a.csv"), location.Refuse); !errors.Is(err, location.ErrWrittenTo) {
		t.Errorf("got %v", err)
	}
	f.want("a.csv=12")
}

// In a growing place, a file is written to as soon as it has been opened.
type growing struct{ location.Location }

func (g growing) Read(ctx context.Context, path string, consume func(location.Content) error) error {
	return g.Location.Read(ctx, path, func(content location.Content) error {
		return errors.Join(os.WriteFile(path, []byte("12"), 0o600), consume(content))
	})
}
