package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/services/gateway/internal/auth"
)

// A visit is one request. Templates may use what it exports.
type visit struct {
	*server
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context

	// Who is nil until someone has signed in.
	Who *auth.Principal
	// Problem is why what they sent was refused, and Notice what came of it otherwise.
	Problem, Notice string
}

// A view is a page to show, or else a redirection or a download.
type view struct {
	template string
	Title    string
	// Section is the entry of the navigation that the page lies under.
	Section string
	Data    data
	status  int
	// live has the page follow changes: those of one workflow's runs, if watched names it.
	live    bool
	watched string

	location string
	download func() error
}

// data is what a template shows.
type data = map[string]any

func show(template, section, title string, d data) *view {
	return &view{template: template, Section: section, Title: title, Data: d, status: http.StatusOK}
}

func (page *view) following(workflow string) *view {
	page.live = true
	page.watched = workflow
	return page
}

// IsLive tells the page's script to listen for changes.
func (page *view) IsLive() bool { return page.live }

func redirect(location string) *view { return &view{location: location} }

func refusal(status int, format string, args ...any) error {
	return &api.Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// submit acts on a form. If that is refused, it shows the form's page again with the reason, and what was typed.
func submit(form, act handler) handler {
	return func(v *visit) (*view, error) {
		done, err := act(v)
		refused, ok := errors.AsType[*api.Problem](err)
		if !ok {
			return done, err
		}
		v.Problem = refused.Error()
		page, err := form(v)
		if err == nil {
			page.status = refused.Status
			page.live = false
		}
		return page, err
	}
}

func (v *visit) failure(err error) *view {
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok {
		problem = new(api.Problem)
		problem.Status, problem.Detail = v.Failed(v.ctx, v.r.Pattern, err)
	}
	v.Problem = ""
	page := show("failure", "", http.StatusText(problem.Status), data{"Detail": problem.Error()})
	page.status = problem.Status
	return page
}

// Can reports whether the visitor has a permission.
func (v *visit) Can(need auth.Permission) bool { return v.Who != nil && v.Who.May(need, "") }

// Role is the visitor's.
func (v *visit) Role() string { return v.Who.Scopes[0] }

// ID is that of the workflow, the run or whatever else the path names.
func (v *visit) ID() string { return v.r.PathValue("id") }

// Path is the page's, without its query.
func (v *visit) Path() string { return v.r.URL.Path }

// Here is the page's address, with its query.
func (v *visit) Here() string { return v.r.URL.RequestURI() }

// Value is a field of the form, or of the query. Browsers send every line end as CR LF.
func (v *visit) Value(name string) string {
	return strings.ReplaceAll(v.r.Form.Get(name), "\r\n", "\n")
}

// Has reports whether the form or the query has a field, even an empty one.
func (v *visit) Has(name string) bool { return v.r.Form.Has(name) }

// ValueOr is what was sent for a field, or else what it starts with.
func (v *visit) ValueOr(name, initial string) string {
	if v.Has(name) {
		return v.Value(name)
	}
	return initial
}

func (v *visit) number(name string) int {
	n, _ := strconv.Atoi(v.Value(name))
	return max(n, 0)
}

// query passes some of the page's fields on to the API.
func (v *visit) query(names ...string) url.Values {
	query := url.Values{}
	for _, name := range names {
		query.Set(name, v.Value(name))
	}
	return query
}

// With is the page's address with other values, given after their names. An empty one is left out.
func (v *visit) With(pairs ...any) string {
	query := v.r.URL.Query()
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(text(pairs[i]), text(pairs[i+1]))
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()
}

// text reads through the pointers in which the API gives cursors.
func text(value any) string {
	switch value := value.(type) {
	case *string:
		return *cmp.Or(value, new(""))
	case *int:
		return strconv.Itoa(*cmp.Or(value, new(0)))
	default:
		return fmt.Sprint(value)
	}
}

// within keeps a redirection on this site.
func within(location string) string {
	if parsed, err := url.Parse(location); err != nil || !strings.HasPrefix(location, "/") || strings.HasPrefix(location, "//") ||
		strings.Contains(parsed.Path, `\`) {
		return "/"
	}
	return location
}

// pageOf is one page of a list that is in memory.
type pageOf[T any] struct {
	Rows []T
	// First and Last count from 1. Previous and Next are where those pages start, if there are such.
	First, Last, Total int
	Previous, Next     *int
}

func paginate[T any](all []T, from, size int) pageOf[T] {
	from = min(from, len(all))
	page := pageOf[T]{First: from + 1, Last: min(from+size, len(all)), Total: len(all)}
	page.Rows = all[from:page.Last]
	if from > 0 {
		page.Previous = new(max(from-size, 0))
	}
	if page.Last < len(all) {
		page.Next = new(page.Last)
	}
	return page
}
