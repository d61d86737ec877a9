package email

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/mail"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-message"
	mimemail "github.com/emersion/go-message/mail"
	"golang.org/x/net/idna"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

const (
	maxRecipients = 1000
	// maxSubject is in characters.
	maxSubject = 900
)

// A Message is a mail to send.
type Message struct {
	// From is by default the connection's sender.
	From                 *mail.Address
	To, CC, BCC, ReplyTo []*mail.Address
	Subject, Text, HTML  string
	Files                []location.File
	// SkipRefused sends the mail even if some recipients are refused for good. That is still an error.
	SkipRefused bool
}

// A preparedMail is a Message that has been checked, with its files open.
type preparedMail struct {
	Message
	id string
	// recipients has each address once.
	recipients  []string
	attachments []*attachment
}

// prepare validates a message and opens its attachments, before any connection to the server.
func prepare(ctx context.Context, m Message, task record.TaskID) (_ *preparedMail, err error) {
	l := &preparedMail{Message: m}
	sender := []*mail.Address{m.From}
	for _, list := range []*[]*mail.Address{&sender, &l.To, &l.CC, &l.BCC, &l.ReplyTo} {
		*list, err = withASCIIDomains(*list)
		if err != nil {
			return nil, fault.Permanent(err)
		}
	}
	l.From = sender[0]
	l.Subject = oneLine(m.Subject)
	all := slices.Concat(l.To, l.CC, l.BCC)
	switch length := len([]rune(l.Subject)); {
	case len(all) == 0:
		return nil, fault.Permanent(errors.New("the mail has no recipient"))
	case len(all) > maxRecipients:
		return nil, fault.Permanent(fmt.Errorf("the mail has %d recipients, over the limit of %d", len(all), maxRecipients))
	case length > maxSubject:
		return nil, fault.Permanent(fmt.Errorf("subject: it has %d characters, over the limit of %d", length, maxSubject))
	}
	for _, recipient := range all {
		if !slices.Contains(l.recipients, recipient.Address) {
			l.recipients = append(l.recipients, recipient.Address)
		}
	}
	// Every attempt uses the same Message-ID, so that a mailbox can drop a duplicate.
	label := sha256.Sum256([]byte(task.Label()))
	l.id = fmt.Sprintf("%s.%x%s", task.Run, label[:8], l.From.Address[strings.LastIndex(l.From.Address, "@"):])
	if err := l.open(ctx, m.Files); err != nil {
		l.close()
		return nil, fmt.Errorf("files: %w", err)
	}
	return l, nil
}

// withASCIIDomains converts domains to ASCII (punycode), which every server accepts.
func withASCIIDomains(addresses []*mail.Address) (converted []*mail.Address, err error) {
	for _, address := range addresses {
		at := strings.LastIndex(address.Address, "@") + 1
		domain := strings.ToLower(address.Address[at:])
		if !isASCII(domain) {
			domain, err = idna.Lookup.ToASCII(domain)
			if err != nil {
				return nil, fmt.Errorf("the domain of %s: %w", address.Address, err)
			}
		}
		converted = append(converted, &mail.Address{Name: address.Name, Address: address.Address[:at] + domain})
	}
	return converted, nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// oneLine makes a space of each run of line breaks and other control characters.
func oneLine(text string) string {
	return strings.TrimSpace(strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), unicode.IsControl), " "))
}

// leastSize is what the bodies and attachments take once encoded.
func (l *preparedMail) leastSize() int64 {
	size := int64(len(l.Text) + len(l.HTML))
	for _, a := range l.attachments {
		size += a.file.Size() * 4 / 3
	}
	return size
}

// writeTo streams the mail, in the simplest MIME structure that holds its parts.
func (l *preparedMail) writeTo(w io.Writer) error {
	var header mimemail.Header
	header.Set("Auto-Submitted", "auto-generated") // suppresses out-of-office replies
	header.SetMessageID(l.id)
	header.SetDate(time.Now())
	setSubject(&header, l.Subject)
	header.SetAddressList("Reply-To", l.ReplyTo)
	header.SetAddressList("Cc", l.CC)
	header.SetAddressList("To", l.To)
	header.SetAddressList("From", []*mail.Address{l.From})

	body := textPart("text/plain", l.Text)
	if html := textPart("text/html", l.HTML); l.HTML != "" && l.Text != "" {
		body = multipart("multipart/alternative", body, html)
	} else if l.HTML != "" {
		body = html
	}
	if len(l.attachments) > 0 {
		parts := []part{body}
		for _, a := range l.attachments {
			parts = append(parts, a.part())
		}
		body = multipart("multipart/mixed", parts...)
	}
	for fields := body.header.Fields(); fields.Next(); {
		header.Set(fields.Key(), fields.Value())
	}
	body.header = header.Header
	return body.write(func(h message.Header) (*message.Writer, error) { return message.CreateWriter(w, h) })
}

// setSubject also encodes a subject that only looks encoded, which a mail program would show as other text.
func setSubject(header *mimemail.Header, subject string) {
	if !strings.Contains(subject, "=?") {
		header.SetSubject(subject)
		return
	}
	const charactersInWord = 11 // at four bytes each, this keeps an encoded word within its limit of 75 characters
	var words []string
	for characters := range slices.Chunk([]rune(subject), charactersInWord) {
		words = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(string(characters)))+"?=")
	}
	header.Set("Subject", strings.Join(words, " "))
}

// A part is a node of a mail's MIME tree.
type part struct {
	header message.Header
	fill   func(*message.Writer) error
}

func (p part) write(create func(message.Header) (*message.Writer, error)) error {
	w, err := create(p.header)
	if err != nil {
		return err
	}
	if err := p.fill(w); err != nil {
		return err
	}
	return w.Close()
}

func textPart(mediaType, text string) (p part) {
	p.header.SetContentType(mediaType, map[string]string{"charset": "utf-8"})
	p.header.Set("Content-Transfer-Encoding", "quoted-printable")
	p.fill = func(w *message.Writer) error {
		_, err := io.WriteString(w, strings.ToValidUTF8(text, "\uFFFD"))
		return err
	}
	return p
}

func multipart(mediaType string, children ...part) (p part) {
	p.header.SetContentType(mediaType, nil)
	p.fill = func(w *message.Writer) error {
		for _, child := range children {
			if err := child.write(w.CreatePart); err != nil {
				return err
			}
		}
		return nil
	}
	return p
}
