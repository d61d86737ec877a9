package smtptest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/mail"
	"slices"
	"strings"
)

// A Mail is one that the server took, as the server's own parser reads it.
type Mail struct {
	ID, MessageID string
	// Username is the login under which it was sent.
	Username string
	From     mail.Address
	// Bcc has the recipients that no header names.
	To, Cc, Bcc, ReplyTo []mail.Address
	// The lines of Text and HTML end in \n.
	Subject, Text, HTML string
	Attachments         []Attachment
	// Raw is the whole mail. The server adds a Bcc header and trace headers at its start.
	Raw string `json:"-"`
}

// An Attachment is a file in a Mail.
type Attachment struct {
	PartID, FileName, ContentType string
	Content                       []byte `json:"-"`
}

// Mails returns all that the server has taken, oldest first.
func (s *Server) Mails() []Mail {
	s.t.Helper()
	var list struct{ Messages []struct{ ID string } }
	s.check(json.Unmarshal(s.get("messages?limit=10000"), &list))
	var mails []Mail
	for _, summary := range slices.Backward(list.Messages) {
		path := "message/" + summary.ID
		m := Mail{Raw: string(s.get(path + "/raw"))}
		s.check(json.Unmarshal(s.get(path), &m))
		m.Text = strings.ReplaceAll(m.Text, "\r\n", "\n")
		m.HTML = strings.ReplaceAll(m.HTML, "\r\n", "\n")
		for i, attachment := range m.Attachments {
			m.Attachments[i].Content = s.get(path + "/part/" + attachment.PartID)
		}
		mails = append(mails, m)
	}
	return mails
}

// Await returns the server's mails once it has at least n.
func (s *Server) Await(n int) (mails []Mail) {
	s.t.Helper()
	s.await(fmt.Sprintf("%d mails have come", n), func() bool {
		mails = s.Mails()
		return len(mails) >= n
	})
	return mails
}

func (s *Server) get(path string) []byte {
	s.t.Helper()
	response, err := client.Get(s.api + "/api/v1/" + path)
	s.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.check(err)
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("smtptest: %s: %s: %s", path, response.Status, body)
	}
	return body
}
