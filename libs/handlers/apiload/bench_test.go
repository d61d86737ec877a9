package apiload_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func BenchmarkLoad(b *testing.B) {
	const pageCount, pageSize = 200, 1000
	pages := map[string]string{}
	cursor := ""
	for page := range pageCount {
		records := make([]string, pageSize)
		for i := range records {
			id := page*pageSize + i
			records[i] = fmt.Sprintf(`{"id":%d,"code":"C%[1]d","amount":%d.25,"paid":true,"payer":{"id":7},"updated_at":"2026-03-04T05:06:%02dZ"}`, id, id%977, id%60)
		}
		next := ""
		if page < pageCount-1 {
			next = strconv.Itoa(page + 1)
		}
		pages[cursor] = fmt.Sprintf(`{"data":[%s],"next":%q}`, strings.Join(records, ","), next)
		cursor = next
	}
	for name, own := range map[string]fields{
		"replace": {"next": byCursor, "keys": nil, "if_exists": "replace"},
		"merge":   {"next": byCursor, "watermark": "updated_at"},
	} {
		b.Run(name, func(b *testing.B) {
			s := startSite(b)
			s.servePages("cursor", pages)
			for b.Loop() {
				s.exec("DROP TABLE IF EXISTS t")
				s.load(own)
			}
			b.ReportMetric(float64(b.N*pageCount*pageSize)/b.Elapsed().Seconds(), "records/s")
		})
	}
}
