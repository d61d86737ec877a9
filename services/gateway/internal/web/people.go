package web

import (
	"strings"

	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/services/gateway/internal/auth"
)

// people is the section of the pages about who may do what.
const people = "Access"

func usersPage(v *visit) (*view, error) {
	list, err := v.client.Users(v.ctx)
	return show("users", people, "Users", data{"List": list, "Roles": auth.Roles}), err
}

func changeUser(v *visit) (_ *view, err error) {
	name := strings.TrimSpace(v.Value("name"))
	settings := api.UserSettings{Role: v.Value("role")}
	if password := v.Value("password"); password != "" {
		settings.Password = &password
	}
	if v.Has("delete") {
		err = v.client.DeleteUser(v.ctx, name)
	} else {
		_, err = v.client.PutUser(v.ctx, name, settings)
	}
	return redirect("/users"), err
}

func tokensPage(v *visit) (*view, error) {
	list, err := v.client.Tokens(v.ctx)
	return show("tokens", people, "API tokens", data{"List": list}), err
}

func changeToken(v *visit) (*view, error) {
	name := strings.TrimSpace(v.Value("name"))
	if v.Has("delete") {
		return redirect("/tokens"), v.client.DeleteToken(v.ctx, name)
	}
	scopes := strings.Fields(strings.ReplaceAll(v.Value("scopes"), ",", " "))
	token, err := v.client.CreateToken(v.ctx, api.TokenRequest{Name: name, Scopes: scopes, ExpiresIn: strings.TrimSpace(v.Value("expires"))})
	if err != nil {
		return nil, err
	}
	clear(v.r.Form)
	page, err := tokensPage(v)
	page.Data["Created"] = token
	return page, err
}

func auditPage(v *visit) (*view, error) {
	page, err := v.client.Audit(v.ctx, v.query("actor", "target", "cursor"))
	return show("audit", people, "Audit log", data{"Log": page}), err
}
