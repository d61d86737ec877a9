package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
)

const (
	openAPIPath = api.Prefix + "/openapi"
	// uploadTimeout is how long a request's body may take to arrive.
	uploadTimeout = 2 * time.Minute
)

// A reply is a route's answer.
type reply[T any] struct{ Body T }

// OpenAPI describes the API.
func OpenAPI() *huma.OpenAPI { return new(gateway).register(http.NewServeMux()).OpenAPI() }

func (g *gateway) routes() http.Handler {
	mux := http.NewServeMux()
	g.register(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeProblem(w, http.StatusNotFound, "there is no route "+r.Method+" "+r.URL.Path+"; "+openAPIPath+".json lists them")
	})
	return mux
}

func (g *gateway) register(mux *http.ServeMux) huma.API {
	config := huma.DefaultConfig("Sluice", "1")
	config.OpenAPIPath = openAPIPath
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.RejectUnknownQueryParameters = true
	// This is what `curl -d` calls JSON. A browser's form cannot send the token, so it is safe to take.
	config.Formats = maps.Clone(config.Formats)
	config.Formats["application/x-www-form-urlencoded"] = huma.DefaultJSONFormat
	a := humago.New(mux, config)
	a.UseMiddleware(g.authorize(a))

	trigger := needs(access.Trigger)
	operate := needs(access.Operate)
	deploy := needs(access.Deploy)
	route(g, a, "POST /deployments", "Deploy a bundle", g.deploy, deploy, limit(api.MaxBundleSize))
	route(g, a, "GET /workflows", "List workflows", g.listWorkflows)
	route(g, a, "GET /workflows/{id}", "Get a workflow", g.getWorkflow)
	route(g, a, "GET /workflows/{id}/versions", "List versions", g.listVersions)
	route(g, a, "GET /workflows/{id}/missed", "List missed ticks", g.listMissed)
	route(g, a, "GET /workflows/{id}/grid", "Get tasks by runs", g.getGrid)
	route(g, a, "GET /overview", "Get tags and load errors", g.getOverview)
	route(g, a, "GET /services", "List services", g.listServices)
	route(g, a, "PUT /workflows/{id}", "Deploy one definition", g.putWorkflow, deploy, limit(workflow.MaxSize))
	route(g, a, "DELETE /workflows/{id}", "Remove a workflow", g.deleteWorkflow, deploy)
	route(g, a, "POST /workflows/{id}/runs", "Start a run", g.trigger, trigger, limit(record.MaxOutput))
	route(g, a, "POST /workflows/{id}/pause", "Pause a workflow", g.pauser(true), operate)
	route(g, a, "POST /workflows/{id}/resume", "Resume a workflow", g.pauser(false), operate)
	route(g, a, "POST /workflows/{id}/backfills", "Backfill", g.backfill, operate)
	route(g, a, "POST /events", publishEvents, g.postEvents, trigger, limit(maxBatchSize), func(op *huma.Operation) { op.DefaultStatus = http.StatusAccepted })
	route(g, a, "GET /dead-letters", "List dead letters", g.listDeadLetters)
	route(g, a, "GET /dead-letters/{id}", "Get a dead letter", g.getDeadLetter)
	route(g, a, "POST /dead-letters/{id}/replay", "Replay a dead letter", g.replayDeadLetter, operate)
	route(g, a, "DELETE /dead-letters/{id}", "Remove a dead letter", g.deleteDeadLetter, operate)
	route(g, a, "GET /operators", "List operators", g.listOperators)
	route(g, a, "GET /operators/{name}", "Get an operator", g.getOperator)
	route(g, a, "GET /operators/{name}/inputs/{input}/values", "List the values of an input", g.getInputValues)
	route(g, a, "GET /pools", "List pools", g.listPools)
	route(g, a, "PUT /pools/{name}", "Set a pool", g.putPool, operate)
	route(g, a, "DELETE /pools/{name}", "Remove a pool", g.deletePool, operate)
	route(g, a, "GET /runs", "List runs", g.listRuns)
	route(g, a, "GET /runs/{id}", "Get a run", g.getRun)
	route(g, a, "POST /runs/{id}/cancel", "Cancel a run", g.cancelRun, operate)
	route(g, a, "POST /runs/{id}/clear", "Clear tasks", g.clear, operate)
	route(g, a, "POST /runs/{id}/mark", "Mark tasks", g.mark, operate)
	route(g, a, "GET /runs/{id}/why", "Explain a run", g.why)
	route(g, a, "GET /runs/{id}/logs", "Read logs", g.getLogs)
	route(g, a, "GET /runs/{id}/tasks/{task}", "Get a task", g.getTask)
	route(g, a, "GET /runs/{id}/tasks/{task}/log", "Read part of a log", g.getLogWindow)
	route(g, a, "GET /runs/{id}/tasks/{task}/output", "Get an output", g.getOutput)
	route(g, a, "GET /connections", "List connections", g.listConnections, operate)
	route(g, a, "GET /connections/{id}", "Get a connection", g.getConnection, operate)
	route(g, a, "PUT /connections/{id}", "Store a connection", g.putConnection)
	route(g, a, "DELETE /connections/{id}", "Remove a connection", g.deleteConnection)
	route(g, a, "POST /connections/{id}/test", "Test a connection", g.testConnection, operate)
	route(g, a, "POST /secrets/reencrypt", "Reencrypt secrets", g.reencrypt)
	g.routeVariables(a)
	g.routeImports(a)
	g.routePeople(a)
	g.routeDrafts(a)
	return a
}

func limit(size int64) func(*huma.Operation) {
	return func(op *huma.Operation) { op.MaxBodyBytes = size }
}

func route[I, O any](g *gateway, a huma.API, pattern, summary string, handle func(context.Context, *I) (*O, error), options ...func(*huma.Operation)) {
	method, path, _ := strings.Cut(pattern, " ")
	op := huma.Operation{
		Method: method, Path: api.Prefix + path, Summary: summary, BodyReadTimeout: uploadTimeout,
		OperationID: strings.ReplaceAll(strings.ToLower(summary), " ", "-"),
	}
	needs(access.Admin)(&op)
	if method == http.MethodGet {
		needs(access.Read)(&op)
	}
	for _, option := range options {
		option(&op)
	}
	huma.Register(a, op, func(ctx context.Context, input *I) (*O, error) {
		output, err := handle(ctx, input)
		if err != nil {
			return nil, g.problem(ctx, pattern, err)
		}
		g.audit(ctx)
		return output, nil
	})
}

// problem passes a refusal on. Any other error goes to the log, since it may describe the deployment.
func (g *gateway) problem(ctx context.Context, pattern string, err error) error {
	if refusal, ok := errors.AsType[huma.StatusError](err); ok {
		return refusal
	}
	if problems, ok := errors.AsType[workflow.Problems](err); ok {
		return refuse(problems)
	}
	if errors.As(err, new(launch.RefusedError)) {
		return invalid(err)
	}
	return huma.NewError(g.failed(ctx, pattern, err))
}

// failed logs an error, and returns what a caller may be told of it.
func (g *gateway) failed(ctx context.Context, pattern string, err error) (status int, detail string) {
	g.outage.logFailure(ctx, g.log, pattern, err)
	if store.Unavailable(err) {
		return http.StatusServiceUnavailable, "the gateway cannot reach its database; try again"
	}
	if isTooNew(err) {
		return http.StatusServiceUnavailable, tooNewForGateway(err)
	}
	return http.StatusInternalServerError, "the request failed; the gateway's log has the cause"
}

// whenStarted holds requests off until the schema is there.
func whenStarted(started service.Check, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if started(r.Context()) != nil {
			writeProblem(w, http.StatusServiceUnavailable, "the gateway is starting; try again")
			return
		}
		next.ServeHTTP(w, r)
	})
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(&huma.ErrorModel{Title: http.StatusText(status), Status: status, Detail: detail})
}

func invalid(err error) error { return huma.Error422UnprocessableEntity(err.Error()) }

// orNo turns ErrNotFound into a refusal that names what is missing.
func orNo(kind, name string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return huma.Error404NotFound(fmt.Sprintf("there is no %s %q", kind, name))
	}
	return err
}

func describeAll[R, D any](rows []R, describe func(R) D) []D {
	all := make([]D, len(rows))
	for i, row := range rows {
		all[i] = describe(row)
	}
	return all
}

// cutPage takes rows that were read with one more than limit, and gives the cursor of the next page if there is one.
func cutPage[R any](rows []R, limit int, cursor func(R) string) (page []R, next *string) {
	if len(rows) <= limit {
		return rows, nil
	}
	return rows[:limit], new(cursor(rows[limit-1]))
}
