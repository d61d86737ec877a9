package contract_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
	"github.com/sluice-workflows/sluice/libs/testing/irissim"
	"github.com/sluice-workflows/sluice/libs/testing/iristest"
)

// TestIRISWritesOnceWhereverTheConnectionIsCut cuts each write before and after each of its
// requests, the commit among them, and then tries it again.
func TestIRISWritesOnceWhereverTheConnectionIsCut(t *testing.T) {
	file := func(csv, ifExists string) func(*database) fields {
		return func(d *database) fields { return d.loading(csv, ifExists) }
	}
	given := func(f fields) func(*database) fields { return func(*database) fields { return f } }
	writes := map[string]struct {
		typeName string
		fields   func(*database) fields
		want     []string
	}{
		"exactly_once": {"sql", given(fields{"sql": "UPDATE t SET id = id * 10", "exactly_once": true}), []string{"10|a"}},
		"append":       {"csv.load", file("id,name\n2,b\n", "append"), []string{"1|a", "2|b"}},
		"new columns":  {"csv.load", func(d *database) fields { return d.reshaping("name,id,more\nb,x,3\n") }, []string{"b|x|3"}},
		"merge":        {"sql.merge", given(fields{"source": []fields{{"id": 1, "name": "b"}, {"id": 2}}, "table": "t", "keys": []string{"id"}}), []string{"1|b", "2|∅"}},
		"own table":    {"sql.transform", given(fields{"sql": "SELECT name || '!' AS name, id + 1 AS id FROM t", "table": "t"}), []string{"a!|2"}},
	}
	for name, write := range writes {
		t.Run(name, func(t *testing.T) {
			var countdown atomic.Int64
			var before, lostCommit atomic.Bool
			d := open(t, "iris", iristest.Start(t, irissim.Options{Inject: func(r irissim.Request) irissim.Fault {
				if (r.Code == wire.DirectUpdate || r.Code == wire.Prepare) && r.InTransaction && slices.Contains([]string{"CREATE", "ALTER", "DROP"}, strings.Fields(r.SQL)[0]) {
					t.Errorf("DDL in a transaction: %s", r.SQL)
				}
				due := r.Code != wire.Disconnect && countdown.Add(-1) == 0
				lostCommit.CompareAndSwap(false, due && r.Code == wire.Commit && !before.Load())
				return irissim.Fault{Cut: due && before.Load(), LoseReply: due && !before.Load()}
			}}).URI)
			for digit := range 16 { // a run that had to create its own would shift the count of requests
				d.sql(fmt.Sprintf("CREATE TABLE Sluice.Lock_%x (unused INTEGER)", digit))
			}
			for step := int64(2); countdown.Load() <= 0; step++ {
				d.sql("DROP TABLE IF EXISTS t; CREATE TABLE t (id BIGINT, name VARCHAR(1023)); INSERT INTO t VALUES (1, 'a')")
				k := d.task()
				f := write.fields(d)
				before.Store(step%2 == 0)
				countdown.Store(step / 2)
				_, err := k.attempt(t.Context(), write.typeName, f)
				left := countdown.Swap(0)
				if fault.IsPermanent(err) {
					t.Fatalf("a cut at request %d is not retried: %v", step/2, err)
				} else if err != nil {
					k.must(write.typeName, f)
				}
				d.want("SELECT * FROM t ORDER BY 1", write.want...)
				if t.Failed() {
					t.Fatalf("after a cut at request %d: %v", step/2, err)
				}
				countdown.Store(left)
			}
			if !lostCommit.Load() {
				t.Error("no commit's reply was lost")
			}
		})
	}
}

func TestIRISLoads100000RowsIn150RoundTrips(t *testing.T) {
	server := iristest.Start(t, irissim.Options{})
	d, csv := open(t, "iris", server.URI), []byte("id,name\n")
	for i := range 100_000 {
		csv = fmt.Appendf(csv, "%d,name %[1]d\n", i)
	}
	d.task().must("csv.load", d.loading(string(csv), "append"))
	if trips := server.RoundTrips(); trips > 150 {
		t.Errorf("it took %d round trips", trips)
	}
	d.want("SELECT COUNT(*) AS n, SUM(id) AS total FROM t", "100000|4999950000")
}

func TestIRISTasksShareFewLicencesAndGiveThemBack(t *testing.T) {
	hungUp := make(chan struct{}, 100)
	server := iristest.Start(t, irissim.Options{MaxConnections: 2, Latency: time.Millisecond, Inject: func(r irissim.Request) irissim.Fault {
		if r.Code == wire.Disconnect {
			hungUp <- struct{}{}
		}
		return irissim.Fault{}
	}})
	d := open(t, "iris", server.URI)
	var tasks sync.WaitGroup
	for range 20 {
		tasks.Go(func() {
			if _, err := d.task().attempt(t.Context(), "sql", fields{"sql": "SELECT 1"}); err != nil {
				t.Error(err)
			}
		})
	}
	tasks.Wait()
	for range 2 { // both were kept for every task, and close once idle
		select {
		case <-hungUp:
		case <-time.After(time.Minute):
			t.Fatal("an idle connection stays open")
		}
	}

	wrong := open(t, "iris", strings.Replace(server.URI, ":SYS@", ":s3cret@", 1))
	if err := wrong.task().fails("sql", fields{"sql": "SELECT 1"}, `connection "db"`, "refused"); !fault.IsPermanent(err) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want a permanent error without the password", err)
	}
}

func TestIRISSensorWaitsOutALockedRow(t *testing.T) {
	server := iristest.Start(t, irissim.Options{LockTimeout: time.Millisecond})
	server.Open(t, "CREATE TABLE t (id INTEGER)", "START TRANSACTION", "INSERT INTO t VALUES (1)")
	d := open(t, "iris", server.URI)
	_ = d.task().fails("sql", fields{"sql": "SELECT * FROM t"}, "SQLCODE -114")
	session, query := d.wholeTable()
	if found, err := session.FirstRow(t.Context(), query, nil); found || err != nil {
		t.Errorf("an uncommitted row gives %v, %v", found, err)
	}
}

func TestIRISSensorDoesNotCountALoadThatIsHalfDone(t *testing.T) {
	d := open(t, "iris", iristest.Start(t, irissim.Options{}).URI)
	d.sql("CREATE TABLE t (id INTEGER)")
	sensor, _ := d.wholeTable()
	writer, _ := d.wholeTable()
	count, _ := sensor.Syntax().Parse(&sqltext.Source{Text: "SELECT COUNT(*) FROM t"})
	insert, _ := writer.Syntax().Parse(&sqltext.Source{Text: "INSERT INTO t VALUES (1)"})
	err := writer.Transaction(t.Context(), sqldb.ReadCommitted, func() error {
		_, lockErr := tables.Lock(t.Context(), writer, "t", d.task().ID)
		_, insertErr := writer.Run(t.Context(), insert[0], nil)
		if found, err := sensor.FirstRow(t.Context(), count[0], nil); !errors.As(err, new(*fault.NotYetError)) {
			t.Errorf("during the load the sensor gets %v, %v", found, err)
		}
		return errors.Join(lockErr, insertErr)
	})
	if found, sensorErr := sensor.FirstRow(t.Context(), count[0], nil); err != nil || sensorErr != nil || !found {
		t.Errorf("after the load the sensor gets %v, %v, %v", found, sensorErr, err)
	}
	d.task().must("csv.load", d.loading("id\n2\n", "append")) // so the sensor has freed the lock
}
