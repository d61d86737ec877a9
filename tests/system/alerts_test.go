package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/testing/smtptest"
)

// webhookKey is the secret part of a webhook's address.
const webhookKey = "key-of-the-webhook"

// A posting is an alert as a webhook gets it.
type posting struct {
	On, Run, Link, Why string
	Tasks              []struct{ Task, Error, Log string }
}

// An alerting is a deployment with a mail server and a webhook.
type alerting struct {
	*deployment
	mail *smtptest.Server

	mu     sync.Mutex
	posted []posting
}

func deployAlerting(t *testing.T, services ...string) *alerting {
	a := &alerting{mail: smtptest.Start(t, smtptest.Options{Security: smtptest.StartTLS, Login: "sluice", Password: "mail-password"})}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var p posting
		if err := json.NewDecoder(r.Body).Decode(&p); err != nil || r.URL.Path != "/"+webhookKey {
			t.Errorf("the webhook got %s: %v", r.URL, err)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.posted = append(a.posted, p)
	}))
	t.Cleanup(webhook.Close)
	a.deployment = deployWith(t, []string{
		// With so long a time-out, a mail server that hangs holds its clients until the test says otherwise.
		"SLUICE_CONN_SMTP_DEFAULT=" + a.mail.URI() + "&timeout=1h",
		fmt.Sprintf(`SLUICE_CONN_CHAT={"conn_type": "http", "password": "%s/%s"}`, webhook.URL, webhookKey),
	}, append(services, "scheduler", "notifier")...)
	return a
}

// notifyAll sends every occasion to both targets.
func notifyAll(lateAfter string) string {
	const targets = "[{email: ops@example.com}, {connection: chat}]"
	return fmt.Sprintf("late_after: %s\nnotify: {failure: %[2]s, retry: %[2]s, success: %[2]s, late: %[2]s}\n", lateAfter, targets)
}

func (a *alerting) awaitPostings(n int) (posted []posting) {
	a.t.Helper()
	eventually(a.t, fmt.Sprintf("%d alerts are posted", n), func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		posted = slices.Clone(a.posted)
		return len(posted) >= n
	})
	return posted
}

// expectAlerts waits until no alert is owed, and checks that each target got exactly these, with
// a link. They are given as an occasion and a title, and returned by occasion.
func (a *alerting) expectAlerts(run string, titles map[string]string) (map[string]smtptest.Mail, map[string]posting) {
	a.t.Helper()
	a.mail.Await(len(titles))
	a.awaitPostings(len(titles))
	state := a.connect(a.stateURL)
	eventually(a.t, "every alert is confirmed", func() bool {
		return a.count(state, "SELECT count(*) FROM sluice.runs WHERE kind = 'alert' AND state <> 'success'") == 0
	})
	mails := slices.DeleteFunc(a.mail.Mails(), func(m smtptest.Mail) bool { return !strings.Contains(m.Text, "Run: "+run) })
	posted := slices.DeleteFunc(a.awaitPostings(0), func(p posting) bool { return p.Run != run })
	mailOn, postingOn := map[string]smtptest.Mail{}, map[string]posting{}
	for on, title := range titles {
		m := slices.IndexFunc(mails, func(m smtptest.Mail) bool { return m.Subject == "[Sluice] "+title })
		p := slices.IndexFunc(posted, func(p posting) bool { return p.On == on })
		if m < 0 || p < 0 || len(mails) != len(titles) || len(posted) != len(titles) {
			a.t.Fatalf("want %v; got %+v and %+v", titles, mails, posted)
		}
		mailOn[on] = mails[m]
		postingOn[on] = posted[p]
		if link := posted[p].Link; !strings.HasPrefix(link, a.URL) || !strings.Contains(link, run) || !strings.Contains(mails[m].HTML, `href="`+link) {
			a.t.Errorf("the link is %q, and the mail %s", link, mails[m].HTML)
		}
		if _, page := fetch(must(http.NewRequest(http.MethodGet, posted[p].Link, nil))); !strings.Contains(page, `name="next" value="/runs/`+run) {
			a.t.Errorf("the link does not lead through signing in to the run: %s", page)
		}
	}
	for name, service := range a.services {
		if printed := service.printed(); strings.Contains(printed, webhookKey) || strings.Contains(printed, "mail-password") {
			a.t.Errorf("%s printed a secret", name)
		}
	}
	return mailOn, postingOn
}

func (a *alerting) expectWords(text string, words ...string) {
	a.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			a.t.Errorf("%q is not in %s", word, text)
		}
	}
}

func TestRetryAndFailureAlerts(t *testing.T) {
	a := deployAlerting(t, "script-runner")
	run := a.begin(notifyAll("1h") + `
tasks:
  load: {type: shell, retries: 1, retry_delay: 0.1, command: 'echo "reading, try $SLUICE_ATTEMPT"; echo disk is full >&2; exit 3'}
  after: {type: echo, needs: [load], value: 1}`)
	a.expect(run, record.Failed)
	mails, posted := a.expectAlerts(run, map[string]string{"retry": "flow will retry: load", "failure": "flow failed: load"})
	for on, line := range map[string]string{"retry": "reading, try 1", "failure": "reading, try 2"} {
		for _, text := range []string{mails[on].Text, mails[on].HTML, fmt.Sprint(posted[on].Tasks)} {
			a.expectWords(text, "exit status 3: disk is full", line)
		}
	}
}

func TestNoAlertOrEventQuotesARow(t *testing.T) {
	a := deployAlerting(t, "sql-executor", "sensor-poller", "script-runner")
	a.put("listener", `
on: [sluice.task.failed.v1]
tasks: {note: {type: shell, command: "echo {{ event.data.error }} >> DIR/events"}}`)
	run := a.begin(notifyAll("1h") + `
defaults: {connection: local}
tasks:
  make: {type: sql, sql: "CREATE TABLE t (note text, age int NOT NULL)"}
  load: {type: sql.load, needs: make, source: [{note: PRIVATE, age: null}], table: t, if_exists: append}
  items: {type: sql, for_each: [1], sql: "DO $$ BEGIN RAISE NOTICE 'PRIVATE'; END $$; SELECT 'PRIVATE'::int"}
  sensor: {type: sql.sensor, sql: "SELECT 'PRIVATE' AS state", expected_result: done, timeout: 1s}`)
	failed := a.expect(run, record.Failed)
	for _, task := range []string{"load", "items", "sensor"} {
		a.expectWords(errorOf(failed.Tasks[task]), "PRIVATE")
	}
	eventually(t, "the events are heard", func() bool { return strings.Count(strings.Join(a.lines("events"), " "), "SQLSTATE") == 2 })
	sent := fmt.Sprint(a.awaitPostings(1), a.mail.Await(1), a.lines("events"))
	a.expectWords(sent, `row 1, column "age"`, "not-null", "invalid input syntax", "the state is «…»")
	for _, service := range a.services {
		sent += service.printed()
	}
	if strings.Contains(sent, "PRIVATE") {
		t.Errorf("a value has left Sluice: %s", sent)
	}
}

func TestLateAndSuccessAlerts(t *testing.T) {
	a := deployAlerting(t, "script-runner")
	run := a.begin(notifyAll("1s") + "tasks: {crawl: {type: shell, command: '" + waitForGo + "'}}")
	a.expectAlerts(run, map[string]string{"late": "flow is late"})
	a.release()
	a.expect(run, record.Success)
	mails, posted := a.expectAlerts(run, map[string]string{"late": "flow is late", "success": "flow succeeded"})
	a.expectWords(mails["late"].Text, "crawl")
	a.expectWords(posted["late"].Why, "crawl")
}

func TestAKilledWorkerAlertsOnce(t *testing.T) {
	a := deployAlerting(t, "script-runner")
	run := a.begin(notifyAll("1h") + "tasks: {write: {type: shell, command: 'echo half way; sleep 600'}}")
	eventually(t, "the task's log is stored", func() bool {
		_, log := a.request(http.MethodGet, "/runs/"+run+"/logs", "")
		return strings.Contains(log, "half way")
	})
	a.services["script-runner"].stop(syscall.SIGKILL)
	a.expect(run, record.Failed)
	mails, _ := a.expectAlerts(run, map[string]string{"failure": "flow failed: write"})
	a.expectWords(mails["failure"].Text, "outcome unknown", "half way")
}

func TestAStuckRunReportsLate(t *testing.T) {
	a := deployAlerting(t)
	unserved := a.begin(notifyAll("1s") + "max_active_runs: 1\ntasks: {probe: {type: echo, value: 1}}")
	queued := a.trigger("flow")
	a.mail.Await(2)
	a.awaitPostings(2)
	for run, why := range map[string]string{unserved: "no script-runner", queued: "max_active_runs"} {
		mails, posted := a.expectAlerts(run, map[string]string{"late": "flow is late"})
		a.expectWords(mails["late"].Text, why)
		a.expectWords(posted["late"].Why, why)
	}
	if state := must(a.Run(t.Context(), queued, api.DetailStates, 0)).State; state != record.Queued {
		t.Errorf("the second run is %s", state)
	}
}

func TestAHangingMailServerDelaysNothingElse(t *testing.T) {
	const runs = 10
	a := deployAlerting(t)
	a.mail.Set(smtptest.Hang)
	a.put("flow", notifyAll("1h")+"max_active_runs: 1\ntasks: {stop: {type: fail, message: no data}}")
	var ids []string
	for range runs {
		ids = append(ids, a.trigger("flow"))
		a.expect(ids[len(ids)-1], record.Failed)
	}
	a.awaitPostings(runs)
	eventually(t, "mail waits on the server", func() bool { return a.mail.Connections() > 0 })
	if mails := a.mail.Mails(); len(mails) != 0 {
		t.Fatalf("%d mails got through", len(mails))
	}

	a.mail.Set(smtptest.Healthy)
	a.mail.Await(runs)
	for _, run := range ids {
		mails, _ := a.expectAlerts(run, map[string]string{"failure": "flow failed: stop"})
		a.expectWords(mails["failure"].Text, "no data")
	}
}

func TestAnAlertOutlastsItsSchedulerAndNotifier(t *testing.T) {
	a := deployAlerting(t)
	a.mail.Set(smtptest.Hang)
	run := a.begin("notify: {failure: [{email: ops@example.com}]}\ntasks: {stop: {type: fail, message: no data}}")
	a.mail.AwaitConnections(1)
	for _, name := range []string{"notifier", "scheduler"} {
		a.services[name].stop(syscall.SIGKILL)
	}
	a.mail.Set(smtptest.Healthy)
	a.start("scheduler")
	a.start("notifier")
	a.expectWords(a.mail.Await(1)[0].Text, run, "no data")
}

func TestEmailAndHTTPTasks(t *testing.T) {
	a := deployAlerting(t, "script-runner")
	run := a.expect(a.begin(`
tasks:
  report: {type: shell, command: 'echo a,b > DIR/report.csv; echo "R&D"'}
  call: {type: http, connection: chat, json: {why: "{{ tasks.report.output }}"}}
  tell:
    type: email
    to: Sales <sales@example.com>; ops@example.com
    subject: "Status {{ tasks.call.output.status }}"
    html: "<b>{{ tasks.report.output }}</b>"
    files: DIR/report.csv`), record.Success)
	m := a.mail.Await(1)[0]
	if m.Subject != "Status 200" || m.HTML != "<b>R&amp;D</b>" || len(m.To) != 2 || string(m.Attachments[0].Content) != "a,b\n" ||
		string(run.Tasks["tell"].Output) != `"`+m.MessageID+`"` || a.awaitPostings(1)[0].Why != "R&D" {
		t.Errorf("got %+v, and the output %s", m, run.Tasks["tell"].Output)
	}
}
