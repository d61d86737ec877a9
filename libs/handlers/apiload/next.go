package apiload

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

func (l *listing) firstPage() (*pageRequest, error) {
	if !l.isCounted() {
		return l.first, nil
	}
	start, isGiven := l.givenStart()
	if !isGiven && l.spec.Next.Kind == tasks.ByPage {
		start = 1
	}
	l.counter = start
	return l.countedPage(l.counter)
}

// givenStart returns the counter's first value, if the task's own request or its `next` has one.
func (l *listing) givenStart() (start int64, isGiven bool) {
	param := l.spec.Next.Param
	for _, given := range []template.Value{entryOf(l.first.form, param), entryOf(l.first.json, param), l.first.request.QueryValue(param)} {
		if start, err := strconv.ParseInt(fmt.Sprint(given), 10, 64); err == nil {
			return start, true
		}
	}
	if l.spec.Next.Start == nil {
		return 0, false
	}
	return *l.spec.Next.Start, true
}

// checkPageZero refuses to start at page 1 unasked if the API has other records before it.
// An API that counts from 1 refuses page 0, has nothing on it, or takes it for page 1.
func (l *listing) checkPageZero(ctx context.Context, pageOne *page) error {
	if _, isGiven := l.givenStart(); isGiven || l.spec.Next.Kind != tasks.ByPage {
		return nil
	}
	request, err := l.countedPage(0)
	if err != nil {
		return err
	}
	end := l.records.position()
	// A server that does not check the number may answer 500.
	isBusy := func(status int) bool { return status != http.StatusInternalServerError && webcall.IsTransient(status) }
	zero, err := l.fetch(ctx, request.request, isBusy)
	switch {
	case err != nil && (zero == nil || isWorthRepeating(zero, err, isBusy)):
		return fmt.Errorf("asking whether pages count from 0: %w", err)
	case err == nil && zero.count > 0 && !zero.hasSameRecords(pageOne):
		return fmt.Errorf("%[1]s=0 has other records than %[1]s=1; say where the API starts, as in next: {page: {param: %[1]s, start: 0}}", l.spec.Next.Param)
	default:
		return l.records.rewind(end)
	}
}

// countedPage puts a counter where the task's own request has its key, and otherwise in the query.
func (l *listing) countedPage(value int64) (*pageRequest, error) {
	param := l.spec.Next.Param
	counter := template.DictOf(param, value)
	switch {
	case entryOf(l.first.json, param) != nil:
		return l.first.with(nil, counter, nil)
	case entryOf(l.first.form, param) != nil:
		return l.first.with(nil, nil, counter)
	default:
		return l.first.with(counter, nil, nil)
	}
}

// nextPage returns nil if p is the last.
func (l *listing) nextPage(current *pageRequest, p *page) (*pageRequest, error) {
	switch kind := l.spec.Next.Kind; {
	case kind == tasks.FirstPageOnly, l.isCounted() && p.count == 0:
		return nil, nil
	case kind == tasks.ByPage:
		l.counter++
		return l.countedPage(l.counter)
	case kind == tasks.ByOffset:
		l.counter += p.count
		return l.countedPage(l.counter)
	case kind == tasks.ByLink && p.NextLink() != "":
		return follow(current, p, p.NextLink())
	case kind == tasks.ByURL || kind == tasks.ByCursor:
		next, err := l.renderedPage(current, p)
		if err != nil {
			return nil, fmt.Errorf("next: %w", err)
		}
		return next, nil
	case l.number == 1 && p.signOfMore() != "":
		return nil, fault.Permanent(fmt.Errorf("its %q shows that there are more pages; say how to ask for them in `next`, or set `next: none`", p.signOfMore()))
	default:
		return nil, nil
	}
}

func follow(current *pageRequest, p *page, link string) (_ *pageRequest, err error) {
	next := *current
	next.request, err = current.request.Follow(&p.Response, link)
	return &next, err
}

func (l *listing) renderedPage(current *pageRequest, p *page) (*pageRequest, error) {
	paging := l.spec.Next
	names := withName(l.attempt.Template, "response", p.forTemplates())
	goesOn := false
	for _, source := range templatesIn(template.NewList(string(paging.URL), paging.Query, paging.JSON, paging.Form), "response") {
		hasCursor, err := l.hasCursor(source, names, p)
		if err != nil {
			return nil, err
		}
		goesOn = goesOn || hasCursor
	}
	if !goesOn {
		return nil, nil
	}
	if paging.Kind == tasks.ByURL {
		link, err := webcall.RenderLink(paging.URL, names)
		if err != nil {
			return nil, err
		}
		return follow(current, p, link)
	}
	query, queryErr := renderCursor(paging.Query, names)
	json, jsonErr := renderCursor(paging.JSON, names)
	form, formErr := renderCursor(paging.Form, names)
	if err := cmp.Or(queryErr, jsonErr, formErr); err != nil {
		return nil, err
	}
	return l.first.with(query, json, form)
}

func renderCursor(written *template.Dict, names *template.Context) (*template.Dict, error) {
	if written == nil {
		return nil, nil
	}
	rendered, err := template.RenderTree(written, names)
	cursor, _ := rendered.(*template.Dict)
	return cursor, err
}

// hasCursor is false for a template that prints nothing, or a value that is none, false or empty, or that the page lacks.
func (l *listing) hasCursor(source string, names *template.Context, p *page) (bool, error) {
	parsed, err := template.Parse(source)
	if err != nil {
		return false, err
	}
	segments, err := parsed.Segments(names)
	if err != nil {
		return false, l.unlessAbsent(err, parsed, p)
	}
	isEmpty := func(s template.Segment) bool {
		truth, isBoolean := s.Value.(bool)
		return s.Kind != template.Literal && (s.Value == nil || s.Text == "" || isBoolean && !truth)
	}
	printsSomething := slices.ContainsFunc(segments, func(s template.Segment) bool { return strings.TrimSpace(s.Text) != "" })
	return printsSomething && !slices.ContainsFunc(segments, isEmpty), nil
}

// unlessAbsent drops the error of a template that reads what a last page may lack. On the first page, that may also be a misspelling.
func (l *listing) unlessAbsent(err error, parsed *template.Template, p *page) error {
	for _, ref := range parsed.Refs() {
		within, key := missingKey(template.DictOf("response", p.forTemplates()), ref.Path)
		if ref.Path[0] != "response" || key == "" {
			continue
		}
		isAttribute := len(ref.Path) > 1 && key == ref.Path[1]
		isMisspelt := within != nil && tasks.Suggest(key, within.Keys()) != ""
		if isAttribute || l.number == 1 && (isMisspelt || p.signOfMore() != "") {
			return err
		}
		l.attempt.Log.Printf("Page %d has no %s, so it is the last.", l.number, strings.Join(ref.Path, "."))
		return nil
	}
	if p.count == 0 {
		return nil // it has no last record to read
	}
	return err
}
