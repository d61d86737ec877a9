package notifier

import (
	"context"
	"fmt"
	"net/http"

	"github.com/sluice-workflows/sluice/libs/connectors/smtp/smtpspec"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall/httpspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/handlers/webtask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/notifier/internal/email"
)

// probes has one for each connector whose queue is the notifier's.
var probes = map[*connection.Connector]worker.Probe{
	httpspec.HTTP:      probeHTTP,
	httpspec.HTTPS:     probeHTTP,
	smtpspec.Connector: email.Probe,
}

func probe(ctx context.Context, attempt *worker.Attempt, id string) (string, error) {
	target, err := attempt.Connection(ctx, id)
	if err != nil {
		return "", err
	}
	own, found := probes[target.Connector()]
	if !found {
		return "", fmt.Errorf("the notifier has no test for connections of type %q", target.Type)
	}
	return own(ctx, attempt, id)
}

// probeHTTP sends HEAD, which sets off no webhook. A connection's address is often only the start
// of the ones that tasks call, so a status such as 404 or 405 is no fault.
func probeHTTP(ctx context.Context, attempt *worker.Attempt, id string) (string, error) {
	request, err := webtask.Prepare(ctx, attempt, webcall.Call{Connection: id, Method: http.MethodHead})
	if err != nil {
		return "", err
	}
	gotToken, err := request.RenewToken(ctx)
	if err != nil {
		return "", err
	}
	response, err := request.Send(ctx)
	if err != nil {
		return "", err
	}
	if response.RefusesLogin() || response.Status >= http.StatusInternalServerError && response.Status != http.StatusNotImplemented {
		return "", response.Err()
	}
	if gotToken {
		return "got a token, and " + response.String(), nil
	}
	return response.String(), nil
}
