package store_test

import (
	"slices"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func TestABurstOnOneShardHoldsUpNoOther(t *testing.T) {
	s := migrated(t)
	var requests []record.Request
	for _, shard := range append(make([]int32, 50), 9) {
		run := newRun(shard)
		requests = append(requests, record.Request{Verb: record.Cancel, To: run.Ref()})
	}
	ids, _, err := s.Inbox.Send(t.Context(), requests...)
	check(err)
	var places []int
	for _, request := range must(s.Scheduling.ReadUpdates(t.Context(), nil, []int32{0, 9}, 5)).Requests {
		places = append(places, slices.Index(ids, request.ID))
	}
	if !slices.Equal(places, []int{0, 50, 1, 2, 3}) {
		t.Errorf("it read the requests %v", places)
	}
}
