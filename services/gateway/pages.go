package gateway

import (
	"net/http"

	"github.com/nats-io/nats.go"

	"github.com/sluice-workflows/sluice/services/gateway/internal/web"
)

// pages is the web UI, over the API's routes.
func (g *gateway) pages(routes http.Handler) (http.Handler, error) {
	return web.New(web.Config{
		API: routes, Keeper: g.keeper, PublicURL: g.publicURL(), TraceURL: g.TraceURL, SSO: g.SSO,
		Watch: g.nextChange, Stopping: g.stopping, Failed: g.failed, Log: g.log,
	})
}

// nextChange has the broker send one event and no more, so a page costs the same however busy its workflow is.
// Without a broker nothing comes, and the page goes by its timer.
func (g *gateway) nextChange(workflow string) (changed <-chan struct{}, stop func()) {
	subject := "sluice.event.run.>"
	if workflow != "" {
		subject = "sluice.event.*.*." + workflow
	}
	heard := make(chan struct{}, 1)
	subscription, err := g.bus.Conn.Subscribe(subject, func(*nats.Msg) {
		select {
		case heard <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, func() {}
	}
	_ = subscription.AutoUnsubscribe(1)
	return heard, func() { _ = subscription.Unsubscribe() }
}
