package apiload_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

func TestEachKindOfPagingReadsAllPages(t *testing.T) {
	s := newSite(t)
	for name, c := range map[string]struct {
		next  any
		key   string
		pages map[string]string
	}{
		"a cursor":            {byCursor, "cursor", map[string]string{"": `{"data":[{"id":1}],"next":"a&b c"}`, "a&b c": `{"data":[],"next":"None"}`, "None": `{"next":null,"data":[{"id":2}]}`}},
		"one that is absent":  {byCursor, "cursor", map[string]string{"": `{"data":[{"id":1}],"next":7}`, "7": `{"data":[{"id":2}]}`}},
		"the last record":     {fields{"query": fields{"after": "{{ response.body.data[-1].id }}"}}, "after", map[string]string{"": `{"data":[{"id":1}]}`, "1": `{"data":[{"id":2}]}`, "2": `{"data":[]}`}},
		"a relative url":      {fields{"url": "{{ response.body.links.next }}"}, "p", map[string]string{"": `{"data":[{"id":1}],"links":{"next":"?p=2"}}`, "2": `{"data":[{"id":2}],"links":null}`}},
		"pages":               {"page", "page", map[string]string{"1": `{"data":[{"id":1}]}`, "2": `{"data":[{"id":2}]}`, "3": `{"data":[]}`}},
		"up to the last page": {"page", "page", map[string]string{"1": `{"total_pages":2,"data":[{"id":1}]}`, "2": `{"total_pages":2,"data":[{"id":2}]}`}},
		"pages up to a 404":   {fields{"page": fields{"param": "p", "start": 0}}, "p", map[string]string{"0": `{"total":2,"data":[{"id":1}]}`, "1": `{"total":2,"data":[{"id":2}]}`}},
	} {
		t.Log(name)
		s.servePages(c.key, c.pages)
		s.load(fields{"next": c.next, "keys": nil, "if_exists": "replace"})
		s.holds("id", "1 2")
	}
}

func TestAGraphQLCursorGoesInTheBody(t *testing.T) {
	s := newSite(t)
	s.serve(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Variables struct{ After, First int } }
		_ = json.NewDecoder(r.Body).Decode(&body)
		id := body.Variables.After + body.Variables.First
		_, _ = fmt.Fprintf(w, `{"data":{"items":{"nodes":[{"id":%d}],"pageInfo":{"endCursor":%[1]d,"hasNextPage":%t}}}}`, id, id < 3)
	})
	const cursor = "{{ response.body.data['items'].pageInfo.endCursor if response.body.data['items'].pageInfo.hasNextPage else none }}"
	s.load(fields{"json": fields{"query": "…", "variables": fields{"first": 1}}, "records": "data.items.nodes", "next": fields{"json": fields{"variables": fields{"after": cursor}}}})
	s.holds("id", "1 2 3")
}

func TestPagesThatWouldBeMissedFailTheTask(t *testing.T) {
	s := newSite(t)
	s.servePages("", map[string]string{"": `{"data":[{"id":1}],"next":"a"}`})
	s.refuses(nil, "shows that there are more pages")
	s.refuses(fields{"next": "link"}, "shows that there are more pages")
	s.refuses(fields{"next": fields{"query": fields{"cursor": "{{ response.body.nxet }}"}}}, "nxet")
	s.refuses(fields{"next": "page"}, `may not know the key "page"`)
	s.load(fields{"next": "none"})
	s.servePages("", map[string]string{"": `{"data":[{"id":1}],"next":null,"has_more":true}`})
	s.refuses(fields{"next": byCursor}, `"has_more" says that there are more pages`)
}

func TestPagesThatMayCountFromZeroNeedAStart(t *testing.T) {
	s := newSite(t)
	pages := map[string]string{"0": `{"data":[{"id":0}]}`, "1": `{"data":[{"id":1}]}`, "2": `{"data":[]}`}
	s.servePages("page", pages)
	s.refuses(fields{"next": "page"}, "page=0 has other records than page=1")
	s.load(fields{"next": fields{"page": 1}})
	s.holds("id", "1")
	s.load(fields{"next": fields{"page": 0}})
	s.holds("id", "0 1")

	for _, zero := range []string{pages["1"], `{"data":[]}`, `{"ok":false}`} {
		s.servePages("page", map[string]string{"0": zero, "1": pages["1"], "2": pages["2"]})
		s.load(fields{"next": "page", "keys": nil, "if_exists": "replace"})
		s.holds("id", "1")
	}
}

func TestPagesThatEndBeforeTheirTotalFailTheTask(t *testing.T) {
	s := newSite(t)
	s.servePages("offset", map[string]string{"0": `{"total":5,"data":[{"id":1}]}`, "1": `{"total":5,"data":[]}`})
	s.refuses(fields{"next": "offset"}, "a total of 5, but its pages have 1 record")
	s.load(fields{"next": "offset", "ignore_total": true})
	s.holds("id", "1")
}

func TestRetryAfterIsNeverCutShort(t *testing.T) {
	s := newSite(t)
	for _, header := range []func() (string, time.Time){
		func() (string, time.Time) { return "1", time.Now().Add(time.Second) },
		func() (string, time.Time) {
			at := time.Now().Add(2 * time.Second).Truncate(time.Second)
			return at.UTC().Format(http.TimeFormat), at
		},
		func() (string, time.Time) { return "Mon, 02 Jan 2006 15:04:05 GMT", time.Now() },
	} {
		var earliest atomic.Pointer[time.Time]
		s.serve(func(w http.ResponseWriter, _ *http.Request) {
			if earliest.Load() == nil {
				text, at := header()
				earliest.Store(&at)
				w.Header().Set("Retry-After", text)
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			if time.Now().Before(*earliest.Load()) {
				t.Error("it came back early")
			}
			_, _ = fmt.Fprint(w, `{"data":[{"id":1}]}`)
		})
		s.load(nil)
	}
	s.serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "Thu, 01 Jan 2099 00:00:00 GMT")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	if _, err := s.attempt(s.task(), nil); !fault.IsPermanent(err) || !strings.Contains(err.Error(), "not to come back before 2099-01-01") {
		t.Error(err)
	}
}

func TestALinkToAnotherServerIsRefused(t *testing.T) {
	s := newSite(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was asked") }))
	defer other.Close()
	for _, link := range []string{other.URL + "/items", strings.TrimPrefix(other.URL, "http:"), strings.Replace(s.url, "http:", "https:", 1)} {
		s.serve(func(w http.ResponseWriter, r *http.Request) {
			next := link
			if r.URL.RawQuery == "" {
				next = "items?p=1,2"
			}
			w.Header().Set("Link", `</first>; title="a, <b>"; rel=first, <`+next+`>; rel="next last"`)
			_, _ = fmt.Fprintf(w, `{"data":[{"id":1}],"next":%q}`, next)
		})
		s.refuses(fields{"next": "link"}, "page 2: the link to the next page leads to")
		s.refuses(fields{"next": fields{"url": "{{ response.body.next }}"}}, "is not the API's server")
	}
}

func TestACursorThatRepeatsFails(t *testing.T) {
	s := newSite(t)
	s.servePages("cursor", map[string]string{"": `{"data":[{"id":1}],"next":"A"}`, "A": `{"data":[{"id":2}],"next":"B"}`, "B": `{"data":[{"id":3}],"next":"A"}`})
	s.refuses(fields{"next": byCursor}, "repeats that of page 2")
}

// serveOffsets gives two records a page, whatever is asked for.
func serveOffsets(s *site, ids func() []int) {
	s.serve(func(w http.ResponseWriter, r *http.Request) {
		all := ids()
		offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
		records := []fields{}
		for _, id := range all[min(offset, len(all)):min(offset+2, len(all))] {
			records = append(records, fields{"id": id})
		}
		_ = json.NewEncoder(w).Encode(fields{"meta": fields{"total": len(all)}, "data": records})
	})
}

func TestADeleteDuringAnOffsetListingLosesNoRecord(t *testing.T) {
	s := newSite(t)
	var requests atomic.Int32
	serveOffsets(s, func() []int { return []int{1, 2, 3, 4, 5}[min(requests.Add(1)-1, 1):] })
	task := s.task()
	if _, err := s.attempt(task, fields{"next": "offset"}); err != nil || !strings.Contains(task.Log(), "total changed from 5 to 4") {
		t.Error(err, task.Log())
	}
	s.holds("id", "2 3 4 5")
}

func TestAShortPageIsNotTheEnd(t *testing.T) {
	s := newSite(t)
	serveOffsets(s, func() []int { return []int{1, 2, 3} })
	s.load(fields{"next": "offset", "query": fields{"limit": 500}})
	s.wasAsked("limit=500&offset=0 limit=500&offset=2 limit=500&offset=3")
	s.holds("id", "1 2 3")
}

func TestAFailureUnderStatus200IsNoEmptyPage(t *testing.T) {
	s := newSite(t)
	for body, want := range map[string]string{
		`{"ok":false,"data":[]}`:                 `reports a failure in "ok"`,
		`{"data":[],"errors":[{"message":"x"}]}`: `reports a failure in "errors"`,
		`{"date":[]}`:                            `did you mean "date"?`,
		`{"data":null}`:                          "has no array at data",
		`<html>Sign in</html>`:                   "which is not JSON",
	} {
		s.servePages("cursor", map[string]string{"": `{"data":[{"id":1}],"next":"A"}`, "A": body})
		s.refuses(fields{"next": byCursor}, want)
	}
}

func TestAPageThatIsCutOffIsAskedForAgain(t *testing.T) {
	s := newSite(t)
	var requests atomic.Int32
	s.serve(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"data":[{"id":1},{"id":2}`)
		if requests.Add(1) > 1 {
			_, _ = fmt.Fprint(w, `]}`)
		}
	})
	s.load(fields{"keys": nil})
	s.holds("id", "1 2")
}

func TestLongIDsKeepEveryDigit(t *testing.T) {
	s := newSite(t)
	s.servePages("cursor", map[string]string{
		"": `{"data":[{"id":9007199254740992}],"next":9007199254740993}`, "9007199254740993": `{"data":[{"id":9007199254740993}]}`,
	})
	s.load(fields{"next": byCursor})
	s.holds("id", "9007199254740992 9007199254740993")
}

func TestOfRepeatedKeysTheNewestIsKept(t *testing.T) {
	s := newSite(t)
	random := rand.New(rand.NewPCG(1, 2))
	newest := map[int]int{}
	records := make([]string, 50_000) // enough to reach the disk
	for i := range records {
		id, version := random.IntN(5000), random.IntN(1000)
		newest[id] = max(newest[id], version)
		records[i] = fmt.Sprintf(`{"id":%d,"v":%d}`, id, version)
	}
	s.serveRecords(strings.Join(records, ","))
	s.load(fields{"watermark": "v"})
	sum := 0
	for _, version := range newest {
		sum += version
	}
	s.exec("ALTER TABLE t RENAME TO loaded; CREATE VIEW t AS SELECT count(*), sum(v) FROM loaded")
	s.holds("count, ' ', sum", fmt.Sprint(len(newest), sum))
}
