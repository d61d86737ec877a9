package email_test

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/textproto"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/s3test"
	"github.com/sluice-workflows/sluice/libs/testing/smtptest"
)

// scripted serves one client, for what Mailpit cannot do. After its greeting, it expects a pattern and replies, by turns.
func scripted(t *testing.T, login string, dialogue ...string) (uri string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	t.Cleanup(func() { listener.Close(); <-done })
	go func() {
		defer close(done)
		conn, err := listener.Accept()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		client := textproto.NewConn(conn)
		_ = client.PrintfLine("220 ready")
		for i := 0; i < len(dialogue); i += 2 {
			if dialogue[i] == theMail {
				_, _ = client.ReadDotLines()
			} else if line, err := client.ReadLine(); !regexp.MustCompile("^" + dialogue[i]).MatchString(line) {
				t.Errorf("got %q, %v; want %s", line, err, dialogue[i])
				return
			}
			_ = client.PrintfLine("%s", dialogue[i+1])
		}
	}()
	return "smtp://" + login + listener.Addr().String() + "?from_email=a@example.com&disable_tls=true"
}

const (
	theMail = "(the mail)"
	// hello is a name with a domain, or an address in brackets.
	hello = `EHLO (\[127\.0\.0\.1\]|\S+\.\S+)$`
)

func TestLoginsOtherThanPlain(t *testing.T) {
	coded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	exactly := func(text string) string { return regexp.QuoteMeta(coded(text)) + "$" }
	for name, dialogue := range map[string][]string{
		"LOGIN": {"AUTH LOGIN$", "334 " + coded("Username:"), exactly("tim"), "334 " + coded("Password:"), exactly("tanstaaftanstaaf")},
		// This is the example of RFC 2195.
		"CRAM-MD5": {"AUTH CRAM-MD5$", "334 " + coded("<1896.697170952@postoffice.reston.mci.net>"), exactly("tim b913a602c7eda7a495b4e6e7334d3890")},
	} {
		t.Run(name, func(t *testing.T) {
			server := func(rest ...string) string {
				return scripted(t, "tim:tanstaaftanstaaf@", append(append([]string{hello, "250-hello\r\n250 AUTH GSSAPI " + name}, dialogue...), rest...)...)
			}
			send(t, newTask(t, server("235 welcome", "MAIL", "250 ok", "RCPT", "250 ok", "DATA", "354 go on", theMail, "250 taken")), simple)
			expectFailure(t, newTask(t, server("535 no")), simple, permanent, "log in: refused with 535")
		})
	}
}

func TestMoreRecipientsThanAServerTakesAtOnce(t *testing.T) {
	server := smtptest.Start(t, smtptest.Options{Flags: []string{"--smtp-max-recipients=2", "--smtp-allowed-recipients=^[a-e]@"}})
	task := newTask(t, server.URI())
	write(t, task, "data.txt", []byte("all of it"))
	fields := func(last string) string {
		return fmt.Sprintf(`{"bcc": "a@example.com, b@example.com, c@example.com, d@example.com, %s@example.com", "to": "a@example.com", "subject": "s", "files": "data.txt"}`, last)
	}
	expectFailure(t, task, fields("z"), permanent, "nothing was sent")
	send(t, task, fields("e"))
	var reached []string
	for _, got := range expectMails(t, server, 3) {
		for _, hidden := range got.Bcc {
			reached = append(reached, hidden.Address[:1]+":"+string(got.Attachments[0].Content))
		}
	}
	if got := strings.Join(reached, ", "); got != "b:all of it, c:all of it, d:all of it, e:all of it" {
		t.Errorf("got %s", got)
	}
}

func TestAMailThatReachedSomeIsNotTriedAgain(t *testing.T) {
	const ok = "250 ok"
	uri := scripted(t, "", hello, ok, "MAIL", ok, "RCPT TO:<a@", ok, "RCPT TO:<b@", "452 too many", "RSET", ok, "MAIL", ok, "RCPT TO:<b@", ok,
		"RSET", ok, "MAIL", ok, "RCPT TO:<a@", ok, "DATA", "354 go on", theMail, ok, "RSET", "421 closing")
	task := newTask(t, uri)
	expectFailure(t, task, `{"to": "a@example.com, b@example.com", "subject": "s"}`, permanent, "reached only the recipients that the log names")
	if !strings.HasSuffix(strings.TrimSpace(task.Log()), " to a@example.com") {
		t.Errorf("the log is %q", task.Log())
	}
}

func TestAnObjectCanBeAttached(t *testing.T) {
	server := smtptest.Start(t, smtptest.Options{})
	s3 := s3test.Start(t)
	s3.Put(map[string]string{"out/my sales.csv": "a,b\n"})
	task := newTask(t, server.URI())
	attaching := func(key string) string {
		return fmt.Sprintf(`{"to": "a@example.com", "subject": "s", "files": %q}`, s3.URL(key))
	}
	expectFailure(t, task, attaching("missing.csv"), retried, "file does not exist")
	send(t, task, attaching("out/my%20sales.csv"))
	if a := expectMails(t, server, 1)[0].Attachments; len(a) != 1 || a[0].FileName != "my sales.csv" || string(a[0].Content) != "a,b\n" {
		t.Errorf("the attachments are %q", a)
	}
}
