package apiload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/handlers/webtask"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// A pageRequest asks for one page. json and form are its body as data, so that the next can be made from it.
type pageRequest struct {
	request *webcall.Request
	json    template.Value
	form    *template.Dict
}

// with returns the request with some keys of its query or its body changed. Each mapping may be nil.
func (p *pageRequest) with(query, json, form *template.Dict) (_ *pageRequest, err error) {
	next := *p
	if json != nil {
		next.json = overlay(p.json, json)
	}
	if form != nil {
		next.form = overlay(p.form, form)
	}
	next.request, err = p.request.With(query, next.json, next.form)
	return &next, err
}

// overlay returns a mapping with the entries of both, at any depth.
func overlay(below template.Value, above *template.Dict) *template.Dict {
	merged := template.NewDict()
	if dict, isMapping := below.(*template.Dict); isMapping && dict != nil {
		for _, key := range dict.Keys() {
			merged.Set(key, entryOf(dict, key))
		}
	}
	for _, key := range above.Keys() {
		value := entryOf(above, key)
		if inner, isMapping := value.(*template.Dict); isMapping {
			value = overlay(entryOf(merged, key), inner)
		}
		merged.Set(key, value)
	}
	return merged
}

// entryOf returns what a mapping has under a key, and nil for any other value.
func entryOf(value template.Value, key string) template.Value {
	dict, isMapping := value.(*template.Dict)
	if !isMapping || dict == nil {
		return nil
	}
	entry, _ := dict.Get(key)
	return entry
}

func withName(c *template.Context, name string, value template.Value) *template.Context {
	own := *c
	own.Names = map[string]template.Value{}
	maps.Copy(own.Names, c.Names)
	own.Names[name] = value
	return &own
}

// firstRequest renders the task's request with a watermark, which may be nil.
func (j *job) firstRequest(ctx context.Context, from template.Value) (*pageRequest, error) {
	spec := j.spec
	names := withName(j.attempt.Template, "watermark", from)
	query, queryErr := renderPairs("query", spec.Query.Written, names)
	form, formErr := renderPairs("form", spec.Form.Written, names)
	json, jsonErr := template.RenderTree(spec.JSON.Written, names)
	if jsonErr != nil {
		jsonErr = fmt.Errorf("json: %w", jsonErr)
	}
	if err := cmp.Or(queryErr, formErr, jsonErr); err != nil {
		return nil, err
	}
	if printsNoWatermark(string(spec.Source.URL), names) || printsNoWatermark(spec.JSON.Written, names) {
		return nil, fault.Permanent(errors.New("the first run has no watermark, and would send the word None; " +
			"put it in `query`, which then leaves it out, or give it a first value, as in {{ watermark or '2020-01-01' }}"))
	}
	call := webcall.Call{URL: spec.Source.URL, Connection: spec.Source.Connection, Method: spec.Method, Headers: spec.Headers, Query: query, JSON: json, Form: form}
	request, err := webtask.PrepareWith(ctx, j.attempt, call, names)
	if err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	if spec.Rate.Interval > 0 {
		api := cmp.Or(spec.Source.Connection, strings.ToLower(request.Origin()))
		request.AwaitTurn = func(ctx context.Context) error { return j.awaitTurn(ctx, api) }
	}
	return &pageRequest{request: request, json: json, form: form}, nil
}

// renderPairs leaves out the keys that need a watermark, if there is none.
func renderPairs(field string, written template.Value, names *template.Context) (*template.Dict, error) {
	rendered, err := template.RenderTree(written, names)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	if rendered == nil {
		return nil, nil
	}
	pairs, isMapping := rendered.(*template.Dict)
	if !isMapping {
		return nil, fault.Permanent(fmt.Errorf("%s: expected a mapping, not %s", field, template.TypeName(rendered)))
	}
	pairs = overlay(nil, pairs)
	for _, key := range pairs.Keys() {
		if printsNoWatermark(entryOf(written, key), names) {
			pairs.Set(key, nil)
		}
	}
	return pairs, nil
}

// printsNoWatermark reports whether a value has a template that puts a missing watermark into text.
func printsNoWatermark(written template.Value, names *template.Context) bool {
	return slices.ContainsFunc(templatesIn(written, "watermark"), func(source string) bool {
		rendered, _ := template.RenderTree(source, names) // its own rendering reports the error
		text, _ := rendered.(string)
		return names.Names["watermark"] == nil && strings.Contains(text, "None")
	})
}

// templatesIn lists those that read a name, at any depth.
func templatesIn(written template.Value, name string) (sources []string) {
	switch written := written.(type) {
	case string:
		if tasks.Reads(written, name) {
			sources = append(sources, written)
		}
	case *template.List:
		for _, item := range written.Items() {
			sources = append(sources, templatesIn(item, name)...)
		}
	case *template.Dict:
		if written == nil {
			return nil
		}
		for _, key := range written.Keys() {
			sources = append(sources, templatesIn(entryOf(written, key), name)...)
		}
	}
	return sources
}

// awaitTurn keeps a twentieth below the rate, since requests do not all take the same time to arrive.
func (j *job) awaitTurn(ctx context.Context, api string) error {
	rate := j.spec.Rate
	turn := events.Turn{API: api, Interval: rate.Interval + rate.Interval/20}
	for {
		wait, err := j.attempt.TakeTurn(ctx, turn)
		if err != nil || wait == 0 {
			return err
		}
		j.attempt.Log.Waiting(fmt.Sprintf("its turn under the rate of %s for %s", rate, api))
		if !retry.Sleep(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}
