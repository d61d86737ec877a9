// Package webtask turns the fields of a task into an HTTP request, with the task's connection.
package webtask

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Prepare looks up a call's connection, and renders the call. A fault in the call is a permanent error.
func Prepare(ctx context.Context, attempt *worker.Attempt, call webcall.Call) (*webcall.Request, error) {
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
	return webcall.NewRequest(call, server, attempt.Template, attempt.Log)
}

// Do prepares a call and sends it.
func Do(ctx context.Context, attempt *worker.Attempt, call webcall.Call) (*webcall.Response, error) {
	request, err := Prepare(ctx, attempt, call)
	if err != nil {
		return nil, err
	}
	return request.Send(ctx)
}
