package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
)

func (g *gateway) routePeople(a huma.API) {
	admin := needs(access.Admin)
	route(g, a, "GET /users", "List users", g.listUsers, admin)
	route(g, a, "PUT /users/{name}", "Set a user", g.putUser, func(op *huma.Operation) { op.SkipValidateBody = true })
	route(g, a, "DELETE /users/{name}", "Remove a user", g.deleteUser)
	route(g, a, "GET /tokens", "List tokens", g.listTokens, admin)
	route(g, a, "POST /tokens", "Create a token", g.createToken)
	route(g, a, "DELETE /tokens/{name}", "Revoke a token", g.deleteToken)
	route(g, a, "POST /sign-in-links", "Create a sign-in link", g.createLink)
	route(g, a, "GET /audit", "Read the audit log", g.listDeeds, admin)
}

// UserPath names a user in a route.
type UserPath struct {
	Name string `path:"name" pattern:"^[\\pL\\pN_][\\pL\\pN_.@+'-]*$" patternDescription:"letters, digits, _ . @ + ' and -" maxLength:"250"`
}

func describeUser(u store.User) api.User {
	return api.User{Name: u.Name, Role: u.Role, HasPassword: u.PasswordHash != "", CreatedAt: api.NewTime(u.CreatedAt)}
}

func (g *gateway) listUsers(ctx context.Context, _ *struct{}) (*reply[api.UserList], error) {
	all, err := g.store.Users(ctx)
	return &reply[api.UserList]{api.UserList{Users: describeAll(all, describeUser)}}, err
}

// putUser takes the body raw, because huma's own refusals quote what they refuse.
func (g *gateway) putUser(ctx context.Context, in *struct {
	UserPath
	RawBody []byte `contentType:"application/json" doc:"An object that may have role and password. What it leaves out stays as it is."`
},
) (*reply[api.User], error) {
	var settings api.UserSettings
	decoder := json.NewDecoder(strings.NewReader(string(in.RawBody)))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&settings) != nil {
		return nil, invalid(errors.New(`the body must be a JSON object that has "role", "password" or both, as text`))
	}
	user, err := g.store.User(ctx, access.UserName(in.Name))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	user.Name = access.UserName(in.Name)
	user.Role = cmp.Or(settings.Role, user.Role, access.Viewer)
	if !slices.Contains(access.Roles, user.Role) {
		return nil, invalid(fmt.Errorf("there is no role %q%s", user.Role, tasks.SuggestOrList(user.Role, access.Roles)))
	}
	deedOf(ctx).Detail = user.Role
	if settings.Password != nil {
		user.PasswordHash = ""
		if *settings.Password != "" {
			user.PasswordHash, err = access.HashPassword(*settings.Password)
			if err != nil {
				return nil, invalid(err)
			}
			deedOf(ctx).Detail += ", with a new password"
		} else {
			deedOf(ctx).Detail += ", with no password"
		}
	}
	if user.PasswordHash == "" && !strings.Contains(user.Name, "@") {
		return nil, invalid(fmt.Errorf("%s needs a password; only a name that is an email address can use single sign-on in its place", user.Name))
	}
	user.CreatedAt = cmp.Or(user.CreatedAt, time.Now())
	return &reply[api.User]{describeUser(user)}, g.store.PutUser(ctx, user)
}

func (g *gateway) deleteUser(ctx context.Context, in *UserPath) (*struct{}, error) {
	return nil, orNo("user", in.Name, g.store.DeleteUser(ctx, access.UserName(in.Name)))
}

func describeToken(t store.Token) api.Token {
	return api.Token{
		Name: t.Name, Scopes: t.Scopes, CreatedBy: t.CreatedBy,
		CreatedAt: api.NewTime(t.CreatedAt), ExpiresAt: api.NewTime(t.ExpiresAt), UsedAt: api.NewTime(t.UsedAt),
	}
}

func (g *gateway) listTokens(ctx context.Context, _ *struct{}) (*reply[api.TokenList], error) {
	all, err := g.store.Tokens(ctx)
	return &reply[api.TokenList]{api.TokenList{Tokens: describeAll(all, describeToken)}}, err
}

func (g *gateway) createToken(ctx context.Context, in *struct{ Body api.TokenRequest }) (*reply[api.Token], error) {
	token := store.Token{Name: in.Body.Name, Scopes: in.Body.Scopes, CreatedBy: access.From(ctx).Name, CreatedAt: time.Now()}
	if len(token.Scopes) == 0 {
		return nil, invalid(errors.New("a token needs a scope, such as read or trigger:daily_sales"))
	}
	for _, scope := range token.Scopes {
		if err := access.CheckScope(scope); err != nil {
			return nil, invalid(err)
		}
	}
	if in.Body.ExpiresIn != "" {
		life, err := schedule.ParseDuration(in.Body.ExpiresIn)
		if err != nil {
			return nil, invalid(fmt.Errorf("expires_in: %w", err))
		}
		token.ExpiresAt = token.CreatedAt.Add(life)
	}
	deedOf(ctx).Target, deedOf(ctx).Detail = token.Name, strings.Join(token.Scopes, ", ")
	created := describeToken(token)
	var err error
	created.Secret, err = g.keeper.NewToken(ctx, token)
	if created.Secret == "" && err == nil {
		err = huma.Error409Conflict(fmt.Sprintf("there is a token %q already; revoke it, or choose another name", token.Name))
	}
	return &reply[api.Token]{created}, err
}

func (g *gateway) deleteToken(ctx context.Context, in *struct {
	Name string `path:"name"`
},
) (*struct{}, error) {
	return nil, orNo("token", in.Name, g.store.DeleteToken(ctx, in.Name))
}

func (g *gateway) createLink(ctx context.Context, _ *struct{}) (*reply[api.SignInLink], error) {
	code, err := g.keeper.NewLink(ctx, access.From(ctx))
	return &reply[api.SignInLink]{api.SignInLink{URL: g.publicURL() + access.LinkPath(code), ExpiresAt: api.NewTime(time.Now().Add(access.LinkLife))}}, err
}

func (g *gateway) listDeeds(ctx context.Context, in *struct {
	Actor  string `query:"actor"`
	Target string `query:"target" doc:"The id or the name of what was acted on."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor int64  `query:"cursor" doc:"The next of the page before."`
},
) (*reply[api.AuditPage], error) {
	deeds, err := g.store.Deeds(ctx, store.DeedFilter{Actor: in.Actor, Target: in.Target, Before: in.Cursor, Limit: in.Limit + 1})
	var page api.AuditPage
	deeds, page.Next = cutPage(deeds, in.Limit, func(d store.Deed) string { return strconv.FormatInt(d.ID, 10) })
	page.Deeds = describeAll(deeds, func(d store.Deed) api.Deed {
		return api.Deed{Time: api.NewTime(d.At), Actor: d.Actor, Address: d.Address, Action: d.Action, Target: d.Target, Detail: d.Detail, Refused: d.Refused}
	})
	return &reply[api.AuditPage]{page}, err
}
