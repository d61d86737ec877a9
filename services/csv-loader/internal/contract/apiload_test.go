package contract_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
)

// apiLoadIsIncremental has the API give a record again, with a new one that has a new field.
func apiLoadIsIncremental(d *database) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("since") == "" {
			_, _ = fmt.Fprint(w, `[{"id": 1, "at": 20000}, {"id": 2, "at": 20001}]`)
		} else {
			_, _ = fmt.Fprint(w, `[{"id": 2, "at": 20001}, {"id": 3, "at": 20002, "tags": ["a"]}]`)
		}
	}))
	defer server.Close()
	for table, more := range map[string]fields{"merged": {"keys": "id"}, "appended": {"if_exists": "append"}} {
		load := plus(fields{"source": server.URL, "query": fields{"since": "{{ watermark }}"}, "watermark": "at", "table": table}, more)
		for range 3 {
			d.task().must("http.load", load)
		}
		if got := d.task().must("sql", fields{"sql": "SELECT COUNT(*) AS n, COUNT(tags) AS tagged FROM " + table}); !strings.Contains(strings.ToLower(got), `{"n":3,"tagged":1}`) {
			d.Errorf("%s: %s", table, got)
		}
	}
}
