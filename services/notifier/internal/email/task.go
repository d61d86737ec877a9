// Package email sends mail over SMTP, for `email` tasks and for alerts.
package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/mail"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/smtp/smtpspec"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Run sends the task's mail, and returns its message id.
func Run(ctx context.Context, attempt *worker.Attempt, spec *tasks.Email) (_ template.Value, err error) {
	m := Message{Subject: spec.Subject, Text: spec.Text}
	var from []*mail.Address
	for _, field := range []struct {
		name    string
		written tasks.Recipients
		into    *[]*mail.Address
	}{
		{"to", spec.To, &m.To}, {"cc", spec.CC, &m.CC}, {"bcc", spec.BCC, &m.BCC},
		{"reply_to", spec.ReplyTo, &m.ReplyTo}, {"from_email", spec.From, &from},
	} {
		*field.into, err = Addresses(attempt, field.name, field.written)
		if err != nil {
			return nil, err
		}
	}
	if len(from) > 0 {
		m.From, err = one(from, nil)
		if err != nil {
			return nil, fault.Permanent(fmt.Errorf("from_email: %w", err))
		}
	}
	m.HTML, err = renderHTML(spec.HTML, attempt.Template)
	if err != nil {
		return nil, fmt.Errorf("html: %w", err)
	}
	resolver := files.NewResolver(attempt)
	defer resolver.Close()
	for _, path := range spec.Files {
		file, err := resolver.File(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("files: %w", err)
		}
		m.Files = append(m.Files, file)
	}
	id, err := attempt.FittingConnection(ctx, spec.Connection, spec.DefaultConnection, smtpspec.Connector.Types()...)
	if err != nil {
		return nil, err
	}
	server, err := Lookup(ctx, attempt, cmp.Or(id, tasks.SMTPDefault))
	if err != nil {
		return nil, err
	}
	messageID, err := server.Send(ctx, attempt, m)
	return messageID, files.SkipIfChanged(attempt, err)
}

// Addresses renders a field. A wrong address is a permanent error, and a failed look-up is not.
func Addresses(attempt *worker.Attempt, field string, written tasks.Recipients) ([]*mail.Address, error) {
	addresses, err := written.Addresses(attempt.Template)
	if err == nil {
		return addresses, nil
	}
	if !errors.As(err, new(*template.Error)) {
		err = fault.Permanent(err)
	}
	return nil, fmt.Errorf("%s: %w", field, err)
}

func renderHTML(source tasks.Code, c *template.Context) (string, error) {
	parsed, err := template.Parse(string(source))
	if err != nil {
		return "", err
	}
	return parsed.HTML(c)
}
