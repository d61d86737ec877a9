package gateway_test

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/services/gateway"
)

// everywhere is a listener on this machine alone that claims to be on all interfaces.
type everywhere struct{ net.Listener }

func (l everywhere) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

func TestALinkToAGatewayOnAllInterfacesSaysLocalhost(t *testing.T) {
	var own net.Listener
	s := newSite(t, func(c *gateway.Config) {
		own = c.Listener
		c.Listener = everywhere{c.Listener}
	})
	s.URL = "http://" + own.Addr().String()
	if link := must(s.SignInLink(t.Context())).URL; !strings.HasPrefix(link, "http://localhost:") {
		t.Errorf("the link is %s", link)
	}
}

func TestSigningInAgainLeadsBackToTheForm(t *testing.T) {
	s := newSite(t)
	to := s.stranger().ask(http.MethodPost, "/builder", "", "Referer", s.URL+"/builder?workflow=a").header.Get("Location")
	if to != "/sign-in?next=%2Fbuilder%3Fworkflow%3Da" {
		t.Errorf("it leads to %s", to)
	}
}

func TestFormsLoseNothingSilently(t *testing.T) {
	s := newSite(t)
	admin := s.user("admin")
	must(s.PutConnection(t.Context(), "hook", `{"conn_type": "https", "host": "https://old.example/a-key-of-over-twenty-letters"}`))
	admin.submit("/connections/hook", "type", "https", "host", "https://old.example/***").expect(http.StatusSeeOther)
	admin.submit("/connections/hook", "type", "https", "host", "https://new.example/***").expect(http.StatusUnprocessableEntity, "whole address")
	admin.submit("/connections/hook", "type", "https", "more", `{"a": 1}, {"b": 2}`).expect(http.StatusUnprocessableEntity, "extras again")
	admin.submit("/variables", "name", "region", "value", "typed at length", "description", strings.Repeat("x", 2001)).
		expect(http.StatusUnprocessableEntity, "typed at length")
	admin.submit("/variables", "name", "token", "value", "typed-secret", "description", strings.Repeat("x", 2001)).lacks("typed-secret")
}

func TestAnEmptyParamIsNullWhereItMayBe(t *testing.T) {
	s := newSite(t)
	must(s.PutWorkflow(t.Context(), "flow", []byte(`
params:
  limit: {type: [integer, "null"], default: 5}
  region: {enum: [EU, null], default: EU}
  note: {type: [string, "null"]}
  lines: "a\r\nb"
tasks: {a: {type: echo}}`)))
	s.user("operator").submit("/workflows/flow/trigger", "key", "k", "param.limit", "", "param.region", "", "param.note", "", "param.lines", "a\r\nb").
		expect(http.StatusSeeOther)
	if params := string(must(s.Runs(t.Context(), nil)).Runs[0].Params); params != `{"limit":null,"region":null,"note":null,"lines":"a\r\nb"}` {
		t.Errorf("the params are %s", params)
	}
}

func TestTheBuilderTakesEditsOfTheYAMLAndOfAFormTogether(t *testing.T) {
	const written = "tasks:\n  a: {type: shell, command: old}\n"
	s := newSite(t)
	admin := s.user("admin")
	must(s.PutWorkflow(t.Context(), "flow", []byte(written)))
	page := admin.open("/builder?workflow=flow&chosen=a")
	admin.press(page, "download", "source", strings.Replace(written, "old", "new", 1), "set.retries", "2").expect(http.StatusOK, "command: new, retries: 2")
}

func TestACancelIsAuditedThoughItsCallerDoesNotWaitItOut(t *testing.T) {
	s := newSite(t)
	must(s.PutWorkflow(t.Context(), "flow", []byte("tasks: {a: {type: echo}}")))
	run := must(s.Trigger(t.Context(), "flow", api.Trigger{}, "", "")).ID.String()
	ctx, hangUp := context.WithTimeout(t.Context(), 30*time.Second)
	defer hangUp()
	go func() { _, _ = s.Cancel(ctx, run, time.Minute) }() // no scheduler will end it
	for must(s.Audit(ctx, nil)).Entries[0].Action != "Cancel a run" {
		time.Sleep(5 * time.Millisecond)
	}
}
