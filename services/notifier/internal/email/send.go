package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

const (
	// finalReplyFactor extends the timeout for the server's reply to a complete mail, which it may scan first, to the
	// ten minutes of RFC 5321. Giving up on that reply risks a duplicate.
	finalReplyFactor = 20
	quitTimeout      = time.Second
)

// Send hands a message to the server, and returns its id.
func (s *Server) Send(ctx context.Context, attempt *worker.Attempt, m Message) (id string, err error) {
	m.From = cmp.Or(m.From, s.from)
	if m.From == nil {
		return "", fault.Permanent(errors.New("the mail has no sender: set from_email on the connection"))
	}
	prepared, err := prepare(ctx, m, attempt.TaskID)
	if err != nil {
		return "", err
	}
	defer prepared.close()

	ctx, span := telemetry.Tracer().Start(ctx, "smtp send", trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("server.address", s.tls.ServerName)))
	defer span.End()
	if err := s.withSession(ctx, func(c *session) error { return c.send(prepared, attempt.Log) }); err != nil {
		span.SetStatus(codes.Error, "")
		err = fmt.Errorf("mail server %s: %w", s.address, err)
		if ctx.Err() != nil {
			// The attempt's error will be why it was stopped, which does not say how far it got.
			attempt.Log.Printf("%v", err)
		}
		return "", err
	}
	return prepared.id, nil
}

// send names every recipient before anyone gets the mail. If the server takes only so many at once,
// as RFC 5321 allows from 100, the mail is then sent once for each batch.
func (c *session) send(l *preparedMail, log *worker.Log) error {
	batches, err := c.addRecipients(l)
	if err == nil && len(batches.accepted) == 0 {
		err = batches.refusals
	}
	if err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}
	for i, batch := range batches.accepted {
		if len(batches.accepted) > 1 || !batches.isOpen {
			err = c.reopen(l, batch)
		}
		if err == nil {
			err = c.upload(l)
		}
		if err != nil && i > 0 {
			// Another attempt would give those a second copy.
			return fault.Permanent(fmt.Errorf("the mail reached only the recipients that the log names, and then for the rest: %w", err))
		} else if err != nil {
			return err
		}
		log.Printf("sent %s to %s", l.id, strings.Join(batch, ", "))
	}
	c.conn.timeout = quitTimeout
	_ = c.Quit() // the mail is accepted, whatever comes of this
	if batches.refusals != nil {
		return fmt.Errorf("%w; the others got the mail", batches.refusals)
	}
	return nil
}

// recipientReplies are what a server has said to a mail's recipients.
type recipientReplies struct {
	// accepted has them by the transaction that took them.
	accepted [][]string
	// isOpen tells that the server awaits the mail for the last of those.
	isOpen   bool
	refusals error
}

func (c *session) addRecipients(l *preparedMail) (e recipientReplies, err error) {
	recipients := l.recipients
	for err = c.begin(l); err == nil && len(recipients) > 0; {
		err = c.Rcpt("<" + recipients[0] + ">")
		// Old servers reply 552 for too many recipients. If the recipient is the real cause, it is refused again as the
		// first of the next batch.
		if reply, replied := errors.AsType[*textproto.Error](err); replied && e.isOpen && (reply.Code == 452 || reply.Code == 552) {
			e.isOpen = false
			err = c.reopen(l, nil)
			continue
		}
		err = stepError("recipient "+recipients[0], err)
		switch {
		case err == nil && e.isOpen:
			e.accepted[len(e.accepted)-1] = append(e.accepted[len(e.accepted)-1], recipients[0])
		case err == nil:
			e.accepted = append(e.accepted, []string{recipients[0]})
			e.isOpen = true
		case l.SkipRefused && fault.IsPermanent(err):
			e.refusals = errors.Join(e.refusals, err)
			err = nil
		}
		recipients = recipients[1:]
	}
	return e, err
}

// reopen drops the transaction that is open, and begins one for those recipients.
func (c *session) reopen(l *preparedMail, recipients []string) error {
	err := stepError("reset", c.Reset())
	if err == nil {
		err = c.begin(l)
	}
	for i := 0; err == nil && i < len(recipients); i++ {
		err = stepError("recipient "+recipients[i], c.Rcpt("<"+recipients[i]+">"))
	}
	return err
}

// begin checks the mail against what the server says that it takes, and names the sender.
func (c *session) begin(l *preparedMail) error {
	_, stated := c.Extension("SIZE")
	if limit, _ := strconv.ParseInt(stated, 10, 64); limit > 0 && l.leastSize() > limit {
		return fault.Permanent(fmt.Errorf("it takes mails of up to %d bytes, and this one has over %d once encoded", limit, l.leastSize()))
	}
	unusual := l.firstNonASCII()
	if offered, _ := c.Extension("SMTPUTF8"); unusual != "" && !offered {
		return fault.Permanent(fmt.Errorf("it does not offer SMTPUTF8, which the address %s needs", unusual))
	}
	// A mail that asks for SMTPUTF8 bounces at any later server without it.
	c.SkipSMTPUTF8(unusual == "")
	return stepError("sender "+l.From.Address, c.Mail("<"+l.From.Address+">"))
}

func (c *session) upload(l *preparedMail) error {
	body, err := c.Data()
	if err != nil {
		return stepError("send", err)
	}
	// On a failure, body is not closed: closing it would end the mail, and deliver it truncated.
	if err := l.writeTo(body); err != nil {
		return fmt.Errorf("send: %w; the mail was cut off, so nothing was sent", err)
	}
	c.conn.timeout *= finalReplyFactor
	defer func() { c.conn.timeout /= finalReplyFactor }()
	err = body.Close()
	if err != nil && !errors.As(err, new(*textproto.Error)) {
		return fault.OutcomeUnknown(fmt.Errorf("the connection was lost before the server confirmed the mail, which may have been sent: %w", err))
	}
	return stepError("send", err)
}

func (l *preparedMail) firstNonASCII() string {
	for _, list := range [][]*mail.Address{{l.From}, l.To, l.CC, l.BCC, l.ReplyTo} {
		for _, address := range list {
			if !isASCII(address.Address) {
				return address.Address
			}
		}
	}
	return ""
}
