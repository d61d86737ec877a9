package worker

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func TestASensitiveTasksFilesAreKnownByTheirFolders(t *testing.T) {
	file := func(name string, mode record.AccessMode) record.Access {
		return record.Access{Asset: record.Asset{Kind: record.FileAsset, AssetName: record.AssetName{Name: name}}, Mode: mode}
	}
	accesses := accessList{sensitive: true}
	for _, name := range []string{"north.csv", "south.csv"} {
		accesses.add(file("in/"+name, record.ReadAccess))
		accesses.add(file("done/"+name, record.WriteAccess))
	}
	want := []record.Access{file("in/*", record.ReadAccess), file("done/*", record.WriteAccess)}
	if diff := cmp.Diff(want, accesses.report(record.OutcomeSuccess, NewLog(nil))); diff != "" {
		t.Error(diff)
	}
}
