package worker

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func file(name string, mode record.AccessMode) record.Access {
	return record.Access{Asset: record.Asset{Kind: record.FileAsset, AssetName: record.AssetName{Name: name}}, Mode: mode}
}

func TestASecretWithASlashStaysOutOfASensitiveTasksFolder(t *testing.T) {
	log := NewLog(nil)
	log.Hide("first-half/second-half")
	accesses := accessList{sensitive: true}
	accesses.add(file("in/first-half/second-half.csv", record.ReadAccess))
	want := []record.Access{file("in/*", record.ReadAccess)}
	if diff := cmp.Diff(want, accesses.report(record.OutcomeSuccess, log)); diff != "" {
		t.Error(diff)
	}
}

func TestASensitiveTasksFilesAreKnownByTheirFolders(t *testing.T) {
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
