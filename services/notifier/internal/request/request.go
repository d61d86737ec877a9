// Package request runs `http` tasks.
package request

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/handlers/webtask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// quotedBody is how many characters of a refusal go into the error.
const quotedBody = 500

// Run makes the request, and returns the answer's status and body.
func Run(ctx context.Context, attempt *worker.Attempt, spec *tasks.HTTP) (template.Value, error) {
	request, err := webtask.Prepare(ctx, attempt, webcall.Call{
		URL: spec.URL, Connection: spec.Connection, DefaultConnection: spec.DefaultConnection,
		Method: spec.Method, Headers: spec.Headers, JSON: spec.JSON,
	})
	if err != nil {
		return nil, err
	}
	response, err := Send(ctx, request, attempt.Log)
	if err != nil {
		return nil, err
	}
	if response.BodyOmitted {
		attempt.Log.Printf("the body is over %d MB, and is left out of the output", webcall.MaxBody/1_000_000)
	}
	return response.Output(), nil
}

// Send makes a request. An answer that is not a success is an error, with the start of its body.
// That is marked as data, since a server often quotes the rows that it refuses.
func Send(ctx context.Context, request *webcall.Request, log *worker.Log) (*webcall.Response, error) {
	response, err := request.Send(ctx)
	if err != nil {
		return nil, err
	}
	err = response.Err()
	if err == nil {
		log.Printf("%s: %s", request.Method(), response)
		return response, nil
	}
	// Secrets are hidden first, since one that was cut in two would no longer be found.
	body := strings.Join(strings.Fields(log.Redact(strings.ToValidUTF8(string(response.Body), "\uFFFD"))), " ")
	if start := fmt.Sprintf("%.*s", quotedBody, body); start != body {
		body = start + "…"
	}
	if body == "" {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %s", err, rowdata.Mark(strings.ReplaceAll(body, "\x00", "")))
}
