package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/testing/smtptest"
)

func TestFeedsExampleRunsAsItIs(t *testing.T) {
	run := newMachine(t).sluice("run", "../../examples/feeds/feeds.yaml")
	if run.exitCode() != 0 || !strings.Contains(run.printed(), "Updated: prices.csv, unlisted.csv") {
		t.Errorf("it printed:\n%s", run.printed())
	}
}

func TestFeedsExampleBranchesAndMails(t *testing.T) {
	const header, prices = "code,price\r\n", "code;price\r\nJ1;2,50\r\n"
	feeds := fstest.MapFS{}
	for name, content := range map[string]string{
		"quiet/prices.csv": header, "quiet/crosswalk.csv": "", "quiet/unlisted.csv": header,
		"lost/prices.csv": header,
		"busy/prices.csv": prices, "busy/crosswalk.csv": header,
	} {
		feeds[name] = &fstest.MapFile{Data: []byte(content)}
	}
	server := httptest.NewServer(http.FileServerFS(feeds))
	t.Cleanup(server.Close)
	mail := smtptest.Start(t, smtptest.Options{Security: smtptest.StartTLS, Login: "sluice", Password: "mail-password"})
	d := deployWith(t, []string{"SLUICE_CONN_SMTP_DEFAULT=" + mail.URI()}, "scheduler", "csv-loader", "script-runner", "notifier")
	if cli := d.cli("deploy", "../../examples/feeds"); cli.exitCode() != 0 {
		t.Fatal(cli.printed())
	}

	for day, chosen := range map[string]string{"quiet": "no_update", "lost": "file_not_found", "busy": "mail"} {
		_, reply := d.request(http.MethodPost, "/workflows/feeds/runs", fmt.Sprintf(`{"params": {"server": "%s/%s", "to": "team@example.com"}}`, server.URL, day))
		var started api.Run
		if err := json.Unmarshal([]byte(reply), &started); err != nil {
			t.Fatal(err)
		}
		run := d.expect(started.ID.String(), record.Success)
		for _, end := range []string{"no_update", "file_not_found", "mail"} {
			if state := run.Tasks[end].State; (state == record.Success) != (end == chosen) {
				t.Errorf("on a %s day, %s is %s", day, end, state)
			}
		}
	}
	mails := mail.Await(1)
	if files := mails[0].Attachments; len(mails) != 1 || len(files) != 1 || files[0].FileName != "prices.csv" || string(files[0].Content) != prices {
		t.Errorf("got %+v", mails)
	}

	d.expect(d.begin(`tasks:
  fetch: {type: csv.fetch, urls: `+server.URL+`/busy/prices.csv}
  load: {type: csv.load, connection: local, table: prices, source: "{{ tasks.fetch.output.ok }}"}
  export: {type: csv.export, source: "{{ tasks.load.output }}", path: DIR/out/clean.csv}
  mail: {type: email, to: team@example.com, subject: Prices, files: "{{ tasks.export.output }}"}`), record.Success)
	if files := mail.Await(2)[1].Attachments; len(files) != 1 || string(files[0].Content) != "code,price\nJ1,2.50\n" {
		t.Errorf("got %+v", files)
	}
}
