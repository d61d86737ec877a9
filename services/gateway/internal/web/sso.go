package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/sluice-workflows/sluice/services/gateway/internal/auth"
)

// SSO holds the settings of single sign-on through OpenID Connect, which is on if there is an Issuer.
type SSO struct {
	Issuer       string   `env:"SLUICE_OIDC_ISSUER"`
	ClientID     string   `env:"SLUICE_OIDC_CLIENT_ID"`
	ClientSecret string   `env:"SLUICE_OIDC_CLIENT_SECRET"`
	Scopes       []string `env:"SLUICE_OIDC_SCOPES" envDefault:"openid,email,profile"`
	GroupsClaim  string   `env:"SLUICE_OIDC_GROUPS_CLAIM" envDefault:"groups"`
	// Roles gives each group its role. The group * is everyone whom the provider admits.
	Roles map[string]string `env:"SLUICE_OIDC_ROLES" envKeyValSeparator:"="`
}

func (c SSO) check() error {
	if c.Issuer != "" && c.ClientID == "" {
		return errors.New("SLUICE_OIDC_ISSUER needs SLUICE_OIDC_CLIENT_ID")
	}
	for group, role := range c.Roles {
		if !slices.Contains(auth.Roles, role) {
			return fmt.Errorf("SLUICE_OIDC_ROLES: %s=%s: the roles are viewer, operator and admin", group, role)
		}
	}
	return nil
}

const (
	callbackPath = "/sign-in/callback"
	// ssoCookie ties the provider's answer to the browser that asked.
	ssoCookie       = "sluice_sso"
	ssoLife         = 10 * time.Minute
	providerTimeout = 10 * time.Second
)

// provider is discovered when it is first needed, so that a gateway starts while it is away.
type provider = atomic.Pointer[oidc.Provider]

func (req *request) ssoClient() (context.Context, *oauth2.Config, error) {
	if req.SSO.Issuer == "" {
		return nil, nil, refusal(http.StatusNotFound, "Single sign-on is not set up.")
	}
	ctx := oidc.ClientContext(req.ctx, &http.Client{Timeout: providerTimeout})
	if req.provider.Load() == nil {
		found, err := oidc.NewProvider(ctx, req.SSO.Issuer)
		if err != nil {
			return nil, nil, req.ssoFailed(err)
		}
		req.provider.Store(found)
	}
	return ctx, &oauth2.Config{
		ClientID: req.SSO.ClientID, ClientSecret: req.SSO.ClientSecret, Scopes: req.SSO.Scopes,
		Endpoint: req.provider.Load().Endpoint(), RedirectURL: req.PublicURL + callbackPath,
	}, nil
}

func (req *request) ssoFailed(err error) error {
	req.Log.WarnContext(req.ctx, "single sign-on failed", "error", err)
	return refusal(http.StatusBadGateway, "Single sign-on failed. The gateway's log has the cause.")
}

func beginSSO(req *request) (*view, error) {
	_, client, err := req.ssoClient()
	if err != nil {
		return nil, err
	}
	state := rand.Text()
	nonce := rand.Text()
	verifier := oauth2.GenerateVerifier()
	req.setCookie(ssoCookie, url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {req.Value("next")}}.Encode(), ssoLife)
	return redirect(client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier))), nil
}

func endSSO(req *request) (*view, error) {
	asked, _ := url.ParseQuery(req.cookie(ssoCookie))
	req.setCookie(ssoCookie, "", -time.Second)
	if asked.Get("state") == "" || asked.Get("state") != req.Value("state") {
		return nil, refusal(http.StatusBadRequest, "That sign-in was not begun in this browser, or took too long. Try again.")
	}
	if req.Has("error") {
		return nil, refusal(http.StatusUnauthorized, "The provider did not sign you in: %s", cmp.Or(req.Value("error_description"), req.Value("error")))
	}
	ctx, client, err := req.ssoClient()
	if err != nil {
		return nil, err
	}
	who, err := req.identity(ctx, client, asked)
	if err != nil {
		return nil, req.ssoFailed(err)
	}
	cookie, err := req.Authenticator.SignInAs(req.ctx, who, req.Authenticator.AddressOf(req.r))
	return req.startSession(cookie, asked.Get("next"), asPageError(err, who.Name+" has no role in Sluice. An admin can give one."))
}

func (req *request) identity(ctx context.Context, client *oauth2.Config, asked url.Values) (who auth.Identity, _ error) {
	granted, err := client.Exchange(ctx, req.Value("code"), oauth2.VerifierOption(asked.Get("verifier")))
	if err != nil {
		return who, err
	}
	signed, _ := granted.Extra("id_token").(string)
	token, err := req.provider.Load().Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, signed)
	if err != nil {
		return who, err
	}
	if token.Nonce != asked.Get("nonce") {
		return who, errors.New("the ID token is for another sign-in")
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return who, err
	}
	email, _ := claims["email"].(string)
	name, _ := claims["preferred_username"].(string)
	who.Name = cmp.Or(email, name, token.Subject)
	if claims["email_verified"] == true {
		who.Email = email
	}
	groups, _ := claims[req.SSO.GroupsClaim].([]any)
	for _, group := range append(groups, claims[req.SSO.GroupsClaim], "*") {
		if group, ok := group.(string); ok && slices.Index(auth.Roles, req.SSO.Roles[group]) > slices.Index(auth.Roles, who.Role) {
			who.Role = req.SSO.Roles[group]
		}
	}
	return who, nil
}
