package system

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
	"github.com/sluice-workflows/sluice/libs/testing/smtptest"
)

func TestVendorDropExampleLoadsEachFileOnceThroughKills(t *testing.T) {
	const files, rowsEach = 12, 199
	vendor, mail, data := sftptest.Start(t), smtptest.Start(t, smtptest.Options{}), pgtest.NewDatabase(t)
	env := []string{"SLUICE_CONN_LOCAL=" + data, "SLUICE_CONN_VENDOR=" + vendor.URI(), "SLUICE_CONN_SMTP_DEFAULT=" + mail.URI()}
	m := newMachine(t)
	m.env = env
	for _, name := range []string{"claims", "vendor"} {
		m.write(name, string(must(os.ReadFile("../../examples/vendor-drop/"+name+".yaml"))))
	}
	if sent := m.sluice("run", m.path("vendor.yaml"), "--param", "days=[1,2,3,4,5,6,7,8,9,10,11,12]"); sent.exitCode() != 0 {
		t.Fatal(sent.printed())
	}
	again := must(os.ReadFile(filepath.Join(vendor.Dir, "out/claims-1.xlsx")))
	vendor.Put(map[string]string{"out/claims-0.xlsx": string(again[:len(again)/2])})

	awaitArchived := func(n int) {
		eventually(t, fmt.Sprintf("%d files are archived", n), func() bool { return len(must(filepath.Glob(vendor.Dir+"/done/*"))) >= n })
	}
	server := m.up(env...)
	awaitArchived(1)
	server.stop(syscall.SIGKILL)
	m.up(env...)
	awaitArchived(files)
	m.awaitRuns("workflow=claims&state=success", files)
	vendor.Put(map[string]string{"out/claims-1.xlsx": string(again)})
	m.awaitRuns("workflow=claims&state=success", files+1)
	m.awaitRuns("workflow=claims&state=failed", 1)

	conn := m.connect(data)
	if rows, rejects := m.count(conn, "SELECT count(*) FROM raw.claims"), m.count(conn, "SELECT count(*) FROM raw.claims_rejects"); rows != files*rowsEach || rejects != files {
		t.Errorf("there are %d rows and %d rejects", rows, rejects)
	}
	if left := must(filepath.Glob(vendor.Dir + "/out/*")); len(left) != 1 || filepath.Base(left[0]) != "claims-0.xlsx" {
		t.Errorf("%q are left, and not just the file that is cut short", left)
	}
	sent := mail.Await(files)[0]
	if !strings.HasSuffix(sent.Subject, "199 claims loaded, 1 rejected") || len(sent.Attachments) != 1 {
		t.Fatalf("the mail is %q, with %d files", sent.Subject, len(sent.Attachments))
	}
	workbook := sent.Attachments[0].Content
	must(must(zip.NewReader(bytes.NewReader(workbook), int64(len(workbook)))).Open("xl/worksheets/sheet2.xml"))
}

func TestSyncExampleRunsAsItIs(t *testing.T) {
	m := newMachine(t)
	var printed string
	for range 3 {
		run := m.sluice("run", "../../examples/sync/sync.yaml")
		if run.exitCode() != 0 {
			t.Fatal(run.printed())
		}
		printed = run.printed()
	}
	if !strings.Contains(printed, "(19 rows)") || !strings.Contains(printed, "shipped") {
		t.Errorf("it printed:\n%s", printed)
	}
}

func TestASyncOfASchemaHasAnItemForEachTable(t *testing.T) {
	m := newMachine(t)
	run := m.sluice("run", m.write("flow", `defaults: {connection: local}
tasks:
  make: {type: sql, sql: "CREATE SCHEMA erp; CREATE TABLE erp.a AS SELECT 1 AS id; CREATE TABLE erp.b AS SELECT generate_series(1, 2) AS id"}
  all: {type: sql.sync, needs: make, source: {connection: local, tables: erp.*}, schema: raw, keys: id}
  each: {type: sql.sync, needs: make, for_each: [a, b], source: {connection: local, table: "erp.{{ item }}"}, table: "other.{{ item }}", keys: id}
  show: {type: echo, value: "{% for t in tasks.all.output + tasks.each.output %}{{ t.table }}={{ t.inserted }} {% endfor %}"}`))
	if run.exitCode() != 0 || !strings.Contains(run.printed(), "raw.a=1 raw.b=2 other.a=1 other.b=2") {
		t.Errorf("it printed:\n%s", run.printed())
	}
}
