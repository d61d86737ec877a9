package email_test

import (
	"bytes"
	"context"
	"encoding/json"
	"math/rand/v2"
	"net"
	"net/mail"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/smtptest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/notifier/internal/email"
)

const simple = `{"to": "ops@example.com", "subject": "Hello", "text": "Hello"}`

var handler = worker.Handle(email.Run)

func newTask(t testing.TB, uri string) *workertest.Task {
	task := workertest.NewTask()
	task.Dir = t.TempDir()
	task.Connections = map[string]string{"smtp_default": uri}
	return task
}

func send(t testing.TB, task *workertest.Task, fields string) (id string) {
	t.Helper()
	output, err := task.Run(t.Context(), handler, fields)
	if err != nil || json.Unmarshal([]byte(output), &id) != nil {
		t.Fatalf("got %s, %v", output, err)
	}
	return id
}

type permanence bool

const permanent, retried permanence = true, false

func expectFailure(t *testing.T, task *workertest.Task, fields string, want permanence, words string) {
	t.Helper()
	_, err := task.Run(t.Context(), handler, fields)
	if err == nil || !strings.Contains(err.Error(), words) || permanence(fault.IsPermanent(err)) != want {
		t.Errorf("got %v (permanent: %t); want %q (permanent: %t)", err, fault.IsPermanent(err), words, want)
	}
}

func expectMails(t *testing.T, server *smtptest.Server, n int) []smtptest.Mail {
	t.Helper()
	mails := server.Mails()
	if len(mails) != n {
		t.Fatalf("the server has %d mails, not %d", len(mails), n)
	}
	return mails
}

func write(t testing.TB, task *workertest.Task, name string, content []byte) {
	if err := os.WriteFile(filepath.Join(task.Dir, name), content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func TestEachSecurityWithALogin(t *testing.T) {
	for name, security := range map[string]smtptest.Security{"plain": smtptest.PlainText, "STARTTLS": smtptest.StartTLS, "TLS": smtptest.ImplicitTLS} {
		t.Run(name, func(t *testing.T) {
			server := smtptest.Start(t, smtptest.Options{Security: security, Login: "etl", Password: "p@ss/wörd"})
			send(t, newTask(t, server.URI()), simple)
			expectFailure(t, newTask(t, strings.Replace(server.URI(), "etl:", "etl:wrong", 1)), simple, permanent, "log in: refused with 535")
			if got := expectMails(t, server, 1)[0]; got.Username != "etl" || got.From.Address != smtptest.Sender || strings.TrimSpace(got.Text) != "Hello" {
				t.Errorf("got %+v", got)
			}
			server.AwaitConnections(0)
		})
	}
}

func TestTLSIsRequiredAndVerified(t *testing.T) {
	uri := func(s *smtptest.Server, query string) string {
		return "smtp://" + s.Address() + "?from_email=a@example.com&" + query
	}
	plain := smtptest.Start(t, smtptest.Options{})
	expectFailure(t, newTask(t, uri(plain, "")), simple, permanent, "set disable_tls=true")
	expectFailure(t, newTask(t, uri(plain, "disable_ssl=false")), simple, permanent, "does not speak TLS")
	expectMails(t, plain, 0)

	starting := smtptest.Start(t, smtptest.Options{Security: smtptest.StartTLS})
	implicit := smtptest.Start(t, smtptest.Options{Security: smtptest.ImplicitTLS})
	expectFailure(t, newTask(t, uri(starting, "")), simple, permanent, "set ca_file")
	expectFailure(t, newTask(t, uri(starting, "ca_file="+implicit.CAFile)), simple, permanent, "certificate")
	expectFailure(t, newTask(t, strings.Replace(starting.URI(), "127.0.0.1", "localhost", 1)), simple, permanent, "certificate")
	expectFailure(t, newTask(t, uri(implicit, "disable_ssl=false")), simple, permanent, "set ca_file")
	send(t, newTask(t, uri(starting, "ssl_context=none")), simple)
	expectMails(t, starting, 1)

	// This is how Airflow asks for TLS from the first byte.
	pem, _ := os.ReadFile(implicit.CAFile)
	send(t, newTask(t, uri(implicit, "disable_ssl=False&disable_tls=True&retry_limit=5&ca_cert="+url.QueryEscape(string(pem)))), simple)
	expectMails(t, implicit, 1)
}

func TestAWholeMail(t *testing.T) {
	server := smtptest.Start(t, smtptest.Options{})
	task := newTask(t, server.URI())
	binary := noise(300_000)
	write(t, task, "árvíz; \"tűrő\".csv", []byte("a,b\n.\n"))
	write(t, task, "data", binary)
	write(t, task, "empty.eml", nil)
	task.Params = `{"who": "<Zoë & Co>", "team": ["c@example.com", "a@EXAMPLE.com"]}`
	subject := strings.Repeat("売上 Árvíztűrő 🎉 ", 8) + "2026-01-02"
	id := send(t, task, `{
		"to": "\"Sales, Európa\" <a@example.com>; b@példa.example", "cc": "{{ params.team }}", "bcc": ["zoë@example.com"],
		"from_email": "Jelentés <reports@example.com>", "reply_to": "help@example.com",
		"subject": "`+strings.Repeat("売上 Árvíztűrő 🎉 ", 8)+`{{ ds }}", "text": "Hi {{ params.who }}\n.\nbye", "html": "<p>Hi {{ params.who }}</p>",
		"files": ["árvíz; \"tűrő\".csv", "data", "empty.eml"]}`)

	got := expectMails(t, server, 1)[0]
	if got.MessageID != id || got.Subject != subject || got.Text != "Hi <Zoë & Co>\n.\nbye" || got.HTML != "<p>Hi &lt;Zoë &amp; Co&gt;</p>" {
		t.Errorf("%s has the subject %q, the text %q and the HTML %q", got.MessageID, got.Subject, got.Text, got.HTML)
	}
	addresses := slices.Concat([]mail.Address{got.From}, got.To, got.Cc, got.Bcc, got.ReplyTo)
	if want := []mail.Address{
		{Name: "Jelentés", Address: "reports@example.com"}, {Name: "Sales, Európa", Address: "a@example.com"}, {Address: "b@xn--plda-bpa.example"},
		{Address: "c@example.com"}, {Address: "a@example.com"}, {Address: "zoë@example.com"}, {Address: "help@example.com"},
	}; !slices.Equal(addresses, want) {
		t.Errorf("the addresses are %v", addresses)
	}
	if _, sent, _ := strings.Cut(got.Raw, "Received:"); strings.Contains(sent, "Bcc") {
		t.Error("the mail names its blind copies")
	}
	if a := got.Attachments; len(a) != 3 || a[0].FileName != "árvíz; \"tűrő\".csv" || string(a[0].Content) != "a,b\n.\n" ||
		!bytes.Equal(a[1].Content, binary) || len(a[2].Content) != 0 {
		t.Errorf("the attachments are %.40q", a)
	}
}

func TestValuesAddNoHeaderOrRecipient(t *testing.T) {
	server := smtptest.Start(t, smtptest.Options{})
	task := newTask(t, server.URI())
	task.Params = `{"lines": "a\r\nBcc: other@example.org\r\n\r\nbody", "two": "other@example.org, a", "coded": "=?utf-8?q?other?="}`
	for _, to := range []string{"{{ params.lines }}", "{{ params.two }}@example.com", "{{ params.lines }} <a@example.com>"} {
		expectFailure(t, task, `{"subject": "s", "to": "`+to+`"}`, permanent, "is not one address")
	}
	send(t, task, `{"to": "{{ params.two }} <a@example.com>", "subject": "{{ params.lines }} {{ params.coded }}"}`)
	got := expectMails(t, server, 1)[0]
	if len(got.To) != 1 || got.To[0].Address != "a@example.com" || len(got.Bcc) != 0 || got.Subject != "a Bcc: other@example.org body =?utf-8?q?other?=" {
		t.Errorf("got %+v", got)
	}
}

func TestTheIDIsTheTasksAndNotTheAttempts(t *testing.T) {
	task := newTask(t, smtptest.Start(t, smtptest.Options{}).URI())
	first := send(t, task, simple)
	second := send(t, task, simple)
	task.ID.Item = 0
	if item := send(t, task, simple); first != second || item == first {
		t.Errorf("two attempts have %s and %s, and another task %s", first, second, item)
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		flag  string
		want  permanence
		words string
	}{
		"a recipient":         {`--smtp-allowed-recipients=^a@`, permanent, "recipient b@example.com: refused with 550"},
		"a recipient for now": {"--chaos-triggers=Recipient:451:100", retried, "put off with 451"},
		"the sender":          {"--chaos-triggers=Sender:553:100", permanent, "sender sluice@example.com: refused with 553"},
		"the login for now":   {"--chaos-triggers=Authentication:454:100", retried, "log in: put off with 454"},
		"the size":            {"--max-message-size=1", permanent, "it takes mails of up to"},
	} {
		t.Run(name, func(t *testing.T) {
			server := smtptest.Start(t, smtptest.Options{Login: "etl", Password: "secret", Flags: []string{c.flag}})
			task := newTask(t, server.URI())
			write(t, task, "data", noise(1_000_000))
			expectFailure(t, task, `{"to": "a@example.com, b@example.com", "subject": "s", "files": "data"}`, c.want, c.words)
			expectMails(t, server, 0)
		})
	}
}

func TestWhatIsWrongBeforeAnyServerIsAsked(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	nobody := "smtp://" + listener.Addr().String() + "?from_email=a@example.com"
	expectFailure(t, newTask(t, nobody), simple, retried, "connection refused")

	for uri, words := range map[string]string{
		nobody + "&disable_tls=maybe": "neither true nor false", nobody + "&timeout=soon": "timeout", nobody + "&ca_cert=x": "no certificate",
		nobody + ",b@example.com": "one sender", "smtp://" + listener.Addr().String(): "set from_email", "http://127.0.0.1": "type smtp",
	} {
		expectFailure(t, newTask(t, uri), simple, permanent, words)
	}
	task := newTask(t, nobody)
	write(t, task, "half", nil)
	if err := os.Truncate(filepath.Join(task.Dir, "half"), 12_500_001); err != nil {
		t.Fatal(err)
	}
	expectFailure(t, task, `{"to": "a@example.com", "subject": "s", "files": ["half", "half"]}`, permanent, "over the limit of 25 MB")
	expectFailure(t, task, `{"to": "a@example.com", "subject": "s", "files": "."}`, permanent, "not a file")
	expectFailure(t, task, `{"to": "a@example.com", "subject": "s", "files": "missing.csv"}`, retried, "missing.csv: no such file")
	expectFailure(t, task, `{"to": "{{ [] }}", "subject": "s"}`, permanent, "no recipient")
	expectFailure(t, task, `{"to": "a@example.com", "subject": "{{ 's' * 901 }}"}`, permanent, "over the limit of 900")
}

func TestALostAcceptanceIsAnUnknownOutcome(t *testing.T) {
	server := smtptest.Start(t, smtptest.Options{})
	server.Set(smtptest.LoseAcceptance)
	expectFailure(t, newTask(t, server.URI()), simple, retried, "outcome unknown")
	expectMails(t, server, 1)
}

func TestAHangingServerIsLeft(t *testing.T) {
	server := smtptest.Start(t, smtptest.Options{})
	server.Set(smtptest.Hang)
	expectFailure(t, newTask(t, server.URI()+"&timeout=0.05"), simple, retried, "no answer for 50ms")
	server.AwaitConnections(0)

	ctx, cancel := context.WithCancel(t.Context())
	task, ended := newTask(t, server.URI()+"&timeout=1h"), make(chan error)
	go func() { _, err := task.Run(ctx, handler, simple); ended <- err }()
	server.AwaitConnections(1)
	cancel()
	if err := <-ended; err == nil {
		t.Error("a cancelled task succeeded")
	}
	server.AwaitConnections(0)
}

// BenchmarkLargestMail shows, by its bytes per operation, that attachments are streamed.
func BenchmarkLargestMail(b *testing.B) {
	task := newTask(b, smtptest.Start(b, smtptest.Options{}).URI())
	write(b, task, "data", noise(25_000_000))
	b.ReportAllocs()
	for b.Loop() {
		send(b, task, `{"to": "a@example.com", "subject": "s", "files": "data"}`)
	}
}
