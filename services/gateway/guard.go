package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
)

// auditTimeout bounds the recording of a deed, which goes on if its caller hangs up.
const auditTimeout = 5 * time.Second

// identify lets through requests that have a token. Cookies do not open the API, so no other site can use a browser's.
func (g *gateway) identify(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == openAPIPath+".json" {
			next.ServeHTTP(w, r)
			return
		}
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		switch caller, err := g.keeper.Bearer(r.Context(), token, g.keeper.AddressOf(r)); {
		case errors.Is(err, access.ErrUnknown):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeProblem(w, http.StatusUnauthorized, "the token is missing, wrong or expired; send SLUICE_TOKEN as `Authorization: Bearer TOKEN`")
		case err != nil:
			writeProblem(w, http.StatusServiceUnavailable, g.problem(r.Context(), "identify", err).Error())
		default:
			next.ServeHTTP(w, r.WithContext(access.With(r.Context(), caller)))
		}
	})
}

// permissionKey is where an operation, and so the OpenAPI document, says what it needs.
const permissionKey = "x-permission"

// needs sets a route's permission. Without it, a GET needs Read and anything else Admin.
func needs(permission access.Permission) func(*huma.Operation) {
	return func(op *huma.Operation) { op.Extensions = map[string]any{permissionKey: permission} }
}

// authorize refuses a caller before the request's body is read, and begins the deed of one that changes something.
func (g *gateway) authorize(a huma.API) func(huma.Context, func(huma.Context)) {
	return func(request huma.Context, next func(huma.Context)) {
		ctx := request.Context()
		op := request.Operation()
		caller, need := access.From(ctx), op.Extensions[permissionKey].(access.Permission)
		if op.Method != http.MethodGet {
			ctx = context.WithValue(ctx, deedKey{}, &deed{Deed: store.Deed{
				Actor: caller.Name, Address: caller.Address, Action: op.Summary, Target: cmp.Or(request.Param("id"), request.Param("name")),
			}})
		}
		if caller.May(need, "") || g.mayNarrowly(request, caller, need) {
			next(huma.WithContext(request, ctx))
			return
		}
		_ = huma.WriteErr(a, request, http.StatusForbidden, g.forbid(ctx, need).Error())
	}
}

// mayNarrowly reports whether the caller has the permission for the one workflow that a request is about.
func (g *gateway) mayNarrowly(request huma.Context, caller *access.Principal, need access.Permission) bool {
	switch path := strings.TrimPrefix(request.Operation().Path, api.Prefix); {
	case !caller.MaySomewhere(need):
		return false
	case strings.HasPrefix(path, "/workflows/{id}"):
		return caller.May(need, request.Param("id"))
	case strings.HasPrefix(path, "/runs/{id}"):
		run, err := g.findRun(request.Context(), RunPath{request.Param("id")})
		return err == nil && caller.May(need, run.Workflow)
	case path == "/runs":
		return caller.May(need, request.Query("workflow"))
	default:
		return path == "/events" // which checks each event
	}
}

// forbid records a refusal, and words it.
func (g *gateway) forbid(ctx context.Context, need access.Permission) error {
	deedOf(ctx).Refused = true
	g.audit(ctx)
	caller := access.From(ctx)
	return huma.Error403Forbidden(fmt.Sprintf("that needs the permission %s, and %s has only %s", need, caller.Name, strings.Join(caller.Scopes, ", ")))
}

// A deed is what the audit log will say of a request. Its handler may add a detail, but never a secret.
type deed struct {
	store.Deed
	// settled tells that nothing was changed, or that the change's own transaction has the deed.
	settled bool
}

type deedKey struct{}

func deedOf(ctx context.Context) *deed {
	if d, ok := ctx.Value(deedKey{}).(*deed); ok {
		return d
	}
	return &deed{settled: true}
}

// audit records a request's deed once, when it has succeeded. A handler that goes on after its change
// is stored calls it first, since the rest fails if the caller hangs up.
func (g *gateway) audit(ctx context.Context) {
	d := deedOf(ctx)
	if d.settled {
		return
	}
	d.settled = true
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), auditTimeout)
	defer cancel()
	if err := g.store.Audit(ctx, d.Deed); err != nil {
		g.log.ErrorContext(ctx, "cannot add to the audit log", "actor", d.Actor, "action", d.Action, "target", d.Target, "error", err)
	}
}
