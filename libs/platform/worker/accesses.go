package worker

import (
	"path"
	"slices"
	"sync"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/core/record"
)

// These keep a result within one message.
const (
	maxAccesses = 500
	maxColumns  = 2000
)

// NoteAccess enters in the catalog what the attempt has done with a table, a file or a cube. Note a write once it is
// committed. A later note of the same asset and mode replaces this one. It is safe for concurrent use.
func (a *Attempt) NoteAccess(access record.Access) {
	if a.Accessed != nil {
		a.Accessed(access)
	}
}

// An accessList has one attempt's accesses.
type accessList struct {
	// sensitive is that of its task.
	sensitive bool

	mu  sync.Mutex
	all []record.Access
}

func (l *accessList) add(access record.Access) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := indexOfAccess(l.all, access)
	if i < 0 && len(l.all) == maxAccesses && access.Mode == record.WriteAccess {
		// A trigger may depend on a write, so that takes the place of a read.
		i = slices.IndexFunc(l.all, func(old record.Access) bool { return old.Mode == record.ReadAccess })
	}
	if i >= 0 {
		l.all[i] = access
	} else if len(l.all) < maxAccesses {
		l.all = append(l.all, access)
	}
}

// indexOfAccess finds the one of the same asset and mode, or gives -1.
func indexOfAccess(all []record.Access, access record.Access) int {
	return slices.IndexFunc(all, func(other record.Access) bool {
		return other.AssetName == access.AssetName && other.Mode == access.Mode
	})
}

func (l *accessList) hasWritten(name record.AssetName) bool {
	return slices.ContainsFunc(l.all, func(access record.Access) bool { return access.AssetName == name && access.Mode == record.WriteAccess })
}

// report returns the accesses as they may be shown. Reads do not count if the attempt has failed, or has also written the asset.
func (l *accessList) report(outcome record.Outcome, log *Log) (reported []record.Access) {
	l.mu.Lock()
	defer l.mu.Unlock()
	columns := 0
	for _, access := range l.all {
		if access.Mode == record.ReadAccess && (outcome != record.OutcomeSuccess || l.hasWritten(access.AssetName)) {
			continue
		}
		access.Name = log.Redact(access.Name)
		access.File = log.Redact(access.File)
		access.Checks = slices.Clone(access.Checks)
		for i, check := range access.Checks {
			access.Checks[i].Name = log.Redact(check.Name)
			access.Checks[i].Finding = shorten(rowdata.Omit(log.Redact(check.Finding)))
			if l.sensitive {
				access.Checks[i].Finding = ""
			}
		}
		if access.Load != nil {
			access.Load.Redact(func(text string) string { return shorten(log.Redact(text)) })
		}
		if l.sensitive {
			access.File = ""
			access.Rows = nil
		}
		// Whoever sends a file chooses its name, which may be a person's, and a copy keeps it.
		// The name is cut only after it is redacted, since a secret may have a slash.
		if l.sensitive && access.Kind == record.FileAsset {
			folder, _ := path.Split(access.Name)
			access.Name = folder + "*"
			if indexOfAccess(reported, access) >= 0 {
				continue
			}
		}
		columns += len(access.Columns)
		if columns > maxColumns {
			access.Columns = nil
		}
		reported = append(reported, access)
	}
	return reported
}
