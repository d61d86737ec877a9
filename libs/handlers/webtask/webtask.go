// Package webtask turns the fields of a task into an HTTP request, with the task's connection.
package webtask

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Prepare looks up a call's connection, and renders the call. A fault in the call is a permanent error.
func Prepare(ctx context.Context, attempt *worker.Attempt, call webcall.Call) (*webcall.Request, error) {
	return PrepareWith(ctx, attempt, call, attempt.Template)
}

// PrepareWith is Prepare for a call whose templates see further names.
func PrepareWith(ctx context.Context, attempt *worker.Attempt, call webcall.Call, names *template.Context) (*webcall.Request, error) {
	id, err := attempt.FittingConnection(ctx, call.Connection, call.DefaultConnection, "http", "https")
	if err != nil {
		return nil, err
	}
	var server *connection.Connection
	if id != "" {
		found, err := attempt.SharedConnection(ctx, id)
		if err != nil {
			return nil, err
		}
		server = &found
	}
	call.Tokens = attempt.Tokens
	return webcall.NewRequest(call, server, names, attempt.Log)
}

// Do prepares a call and sends it.
func Do(ctx context.Context, attempt *worker.Attempt, call webcall.Call) (*webcall.Response, error) {
	request, err := Prepare(ctx, attempt, call)
	if err != nil {
		return nil, err
	}
	return request.Send(ctx)
}

// quotedBody is how many characters of a refusal go into the error.
const quotedBody = 500

// Refusal is the error of an answer that is not a success, with the start of its body.
// That is marked as data, since a server often quotes the rows that it refuses.
func Refusal(response *webcall.Response, log *worker.Log) error {
	err := response.Err()
	// Secrets are hidden first, since one that was cut in two would no longer be found.
	body := strings.Join(strings.Fields(log.Redact(strings.ToValidUTF8(string(response.Body), "\uFFFD"))), " ")
	if start := fmt.Sprintf("%.*s", quotedBody, body); start != body {
		body = start + "…"
	}
	if body == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, rowdata.Mark(strings.ReplaceAll(body, "\x00", "")))
}
