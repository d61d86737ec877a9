package web

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/sluice-workflows/sluice/services/gateway/internal/auth"
)

const sessionCookie = "sluice_session"

// cookieName has, over HTTPS, the prefix that keeps neighbouring sites from setting the cookie.
func (s *server) cookieName(name string) string {
	if s.public.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

// setCookie removes the cookie if life is negative.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.public.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}

func (v *visit) cookie(name string) string {
	if cookie, err := v.r.Cookie(v.cookieName(name)); err == nil {
		return cookie.Value
	}
	return ""
}

func (v *visit) identify() (err error) {
	v.Who, err = v.Authenticator.Session(v.r.Context(), v.cookie(sessionCookie), v.Authenticator.AddressOf(v.r))
	if err == nil {
		v.ctx = auth.With(v.r.Context(), v.Who)
	}
	return err
}

// askToSignIn leads back to the page that was asked for, or to the one whose form was sent.
func (v *visit) askToSignIn() *view {
	next := v.Here()
	if v.r.Method != http.MethodGet {
		next = "/"
		if from, err := url.Parse(v.r.Referer()); err == nil {
			next = from.RequestURI()
		}
	}
	if next == "/" {
		return redirect("/sign-in")
	}
	return redirect("/sign-in?next=" + url.QueryEscape(next))
}

func signInPage(v *visit) (*view, error) {
	return show("sign-in", "", "Sign in", data{"HasSSO": v.SSO.Issuer != ""}), nil
}

func signIn(v *visit) (*view, error) {
	cookie, err := v.Authenticator.SignIn(v.ctx, v.Value("name"), v.Value("password"), v.Authenticator.AddressOf(v.r))
	return v.admit(cookie, v.Value("next"), worded(err, "That name and password do not match."))
}

// signInByLink lets a browser that is signed in follow a spent link again.
func signInByLink(v *visit) (*view, error) {
	cookie, err := v.Authenticator.SignInByLink(v.ctx, v.Value("code"), v.Authenticator.AddressOf(v.r))
	if err != nil && v.identify() == nil {
		return redirect("/"), nil
	}
	return v.admit(cookie, "/", worded(err, "That link has been used, or is over an hour old. The command “sluice users link” prints another."))
}

// worded turns the keeper's refusals into ones for a page.
func worded(err error, unknown string) error {
	switch {
	case errors.Is(err, auth.ErrUnknown):
		return refusal(http.StatusUnauthorized, "%s", unknown)
	case errors.Is(err, auth.ErrTooMany):
		return refusal(http.StatusTooManyRequests, "%v.", err)
	case errors.Is(err, auth.ErrPasswordLength):
		return refusal(http.StatusUnprocessableEntity, "%v.", err)
	default:
		return err
	}
}

func (v *visit) admit(cookie, next string, err error) (*view, error) {
	if err != nil {
		return nil, err
	}
	v.setCookie(sessionCookie, cookie, auth.SessionLife)
	return redirect(within(next)), nil
}

func signOut(v *visit) (*view, error) {
	v.setCookie(sessionCookie, "", -time.Second)
	return redirect("/sign-in"), v.Authenticator.SignOut(v.ctx, v.cookie(sessionCookie), v.Authenticator.AddressOf(v.r))
}

func accountPage(v *visit) (*view, error) { return show("account", "", "Your account", nil), nil }

// changePassword ends all the user's sessions, and opens another for this browser.
func changePassword(v *visit) (*view, error) {
	cookie, err := v.Authenticator.ChangePassword(v.ctx, v.Who, v.Value("old"), v.Value("new"))
	return v.admit(cookie, "/account?changed", worded(err, "That is not your present password."))
}
