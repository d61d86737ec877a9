package apiload

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// The usual names of what a page says about itself, in lower case and without _ or -.
var (
	moreNames      = []string{"hasmore", "hasnext", "hasnextpage", "moreresults"}
	nextNames      = []string{"next", "nextpage", "nexturl", "nextlink", "nextcursor", "nextpagetoken", "nextpageurl", "nexttoken", "@odata.nextlink"}
	pageCountNames = []string{"totalpages", "pagecount", "lastpage"}
	// totalNames leaves out count, which may be the page's own.
	totalNames = []string{"total", "totalcount", "totalresults", "totalrecords", "totalitems", "totalelements", "totalentries", "totalsize", "@odata.count"}
)

var withoutSeparators = strings.NewReplacer("_", "", "-", "")

// reportedFailure returns the key by which a body says that the request failed, or "".
func reportedFailure(body template.Value) string {
	for _, key := range []string{"ok", "success"} {
		if value, isBoolean := entryOf(body, key).(bool); isBoolean && !value {
			return key
		}
	}
	for _, key := range []string{"errors", "error"} {
		value := entryOf(body, key)
		if _, isRecords := value.(template.Lazy); !isRecords && template.Truthy(value) {
			return key
		}
	}
	status, _ := entryOf(body, "status").(string)
	if slices.Contains([]string{"error", "fail", "failed", "failure"}, strings.ToLower(status)) {
		return "status"
	}
	return ""
}

// find returns the entry that has one of the names, nearest to the records first: a GraphQL answer may have other lists.
func find(body template.Value, names []string) (key string, value template.Value) {
	const deepest = 1
	for _, level := range slices.Backward(aroundRecords(body)) {
		if key, value := findWithin(level, names, deepest); key != "" {
			return key, value
		}
	}
	return "", nil
}

// aroundRecords lists the mappings on the way to the records, from the outermost.
func aroundRecords(value template.Value) []*template.Dict {
	dict, isMapping := value.(*template.Dict)
	if !isMapping {
		return nil
	}
	for _, key := range dict.Keys() {
		_, isRecords := entryOf(dict, key).(template.Lazy)
		if inner := aroundRecords(entryOf(dict, key)); isRecords || inner != nil {
			return append([]*template.Dict{dict}, inner...)
		}
	}
	return nil
}

func findWithin(dict *template.Dict, names []string, depth int) (key string, value template.Value) {
	for _, key := range dict.Keys() {
		if slices.Contains(names, withoutSeparators.Replace(strings.ToLower(key))) {
			return key, entryOf(dict, key)
		}
	}
	for _, key := range dict.Keys() {
		if inner, isMapping := entryOf(dict, key).(*template.Dict); isMapping && depth > 0 {
			if key, value := findWithin(inner, names, depth-1); key != "" {
				return key, value
			}
		}
	}
	return "", nil
}

// hasMore returns the key by which a page says that it is not the last, or "".
func (p *page) hasMore() string {
	key, value := find(p.body, moreNames)
	if more, _ := value.(bool); more {
		return key
	}
	return ""
}

// signOfMore also counts a link or a cursor, which a last page may have too.
func (p *page) signOfMore() string {
	if p.NextLink() != "" {
		return "Link"
	}
	if key, _ := find(p.body, moreNames); key != "" {
		return p.hasMore()
	}
	if key, value := find(p.body, nextNames); template.Truthy(value) {
		return key
	}
	return ""
}

// saysItIsLast takes the page's number, from 1.
func (p *page) saysItIsLast(number int) bool {
	key, more := find(p.body, slices.Concat(moreNames, nextNames))
	_, pages := find(p.body, pageCountNames)
	return key != "" && !template.Truthy(more) || pages == int64(number)
}

// total returns how many records the API says that all pages have, or -1.
func (p *page) total() int64 {
	_, value := find(p.body, totalNames)
	if total, isNumber := value.(int64); isNumber {
		return total
	}
	if total, err := strconv.ParseInt(p.Header.Get("X-Total-Count"), 10, 64); err == nil {
		return total
	}
	return -1
}

// forTemplates is what `next` sees as response.
func (p *page) forTemplates() *template.Dict {
	headers := template.NewDict()
	for name, values := range p.Header {
		headers.Set(name, strings.Join(values, ", "))
	}
	headers.FoldCase()
	return template.DictOf("status", int64(p.Status), "headers", headers, "body", p.body)
}
