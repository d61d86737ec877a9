package apiload

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

func FuzzAPageHasTheRecordsOfItsJSON(f *testing.F) {
	for _, seed := range []string{`{"a":1,"data":[{"b":"\n"},{}],"z":{"total":2}}`, `{"data":[{}`, `{"data":{}}`, `[]`, `{"data":[]} x`} {
		f.Add(seed)
	}
	records, err := newSpool()
	if err != nil {
		f.Fatal(err)
	}
	defer records.close()
	f.Fuzz(func(t *testing.T, body string) {
		if err := records.rewind(spoolPosition{}); err != nil {
			t.Fatal(err)
		}
		p := &page{records: records, log: worker.NewLog(func(string) {})}
		if p.read(strings.NewReader(body), "data") != nil || !strings.HasPrefix(body, "{") {
			return
		}
		var whole map[string]json.RawMessage
		var want []json.RawMessage
		if json.Unmarshal([]byte(body), &whole) != nil || json.Unmarshal(whole["data"], &want) != nil || int64(len(want)) != records.count {
			t.Errorf("%q gives %d records", body, records.count)
		}
	})
}
