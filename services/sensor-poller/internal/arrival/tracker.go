package arrival

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/location"
)

// goneAfter is how long a file must have been missing to be forgotten. So it takes two listings:
// one may miss a file that is being replaced.
const goneAfter = 250 * time.Millisecond

// A tracker decides, from one listing after another, which files have arrived and which are gone. It does no I/O.
// All its times are the poller's own, so a server's clock does not matter.
type tracker struct {
	// ledger is the copy of the workflow's, by path. It may have files that are another trigger's.
	ledger map[string]*entry
	// waiting has, by path, the new and changed files that are not yet in the ledger.
	waiting map[string]observation
	// unstable counts those of them that the last listing did not find ready.
	unstable int
	// missing has, by path, since when files of the ledger have not been listed.
	missing map[string]time.Time
	// baselined has the folders whose existing files have been skipped, while others cannot yet be listed.
	baselined map[string]bool
	// listings counts those so far.
	listings int
}

type entry struct {
	version string
	// lastListing is the number of the last that had the file.
	lastListing int
}

// An observation is a version of a file, and when it was first seen.
type observation struct {
	version string
	since   time.Time
}

// An arrival is a file to enter in the ledger.
type arrival struct {
	location.Match
	version string
	// isSkipped marks an existing file that starts no run.
	isSkipped bool
	// movedFrom is the path that it seems to have had.
	movedFrom string
}

// changes are what a check commits.
type changes struct {
	arrived []arrival
	gone    []string
}

// setLedger keeps what is known of the files that wait.
func (t *tracker) setLedger(ledger map[string]*entry) {
	t.ledger = ledger
	t.missing = nil
}

// compare takes in a listing. The ledger stays as it is until the changes have been committed, and are applied.
func (t *tracker) compare(found *listing, stableFor time.Duration) (c changes) {
	t.listings++
	var unknown []arrival
	listed := 0
	for _, file := range found.files {
		version := location.VersionOf(file.Info)
		known := t.ledger[file.Path]
		if known != nil {
			known.lastListing = t.listings
			listed++
		}
		if known == nil || known.version != version {
			unknown = append(unknown, arrival{Match: file, version: version})
		}
	}
	c.gone = t.noteMissing(found, listed)
	c.arrived = t.noteUnknown(found, unknown, stableFor)
	slices.SortFunc(c.arrived, func(a, b arrival) int { return oldestFirst(a.Match, b.Match) })
	return c
}

func oldestFirst(a, b location.Match) int {
	return cmp.Or(a.Info.ModTime().Compare(b.Info.ModTime()), strings.Compare(a.Path, b.Path))
}

// noteMissing returns the files to forget. A listing that failed, even in part, proves no file gone.
func (t *tracker) noteMissing(found *listing, listed int) (gone []string) {
	before := t.missing
	t.missing = map[string]time.Time{}
	if found.failure != "" || listed == len(t.ledger) {
		return nil
	}
	for file, known := range t.ledger {
		if known.lastListing == t.listings || !found.isWanted(file) {
			continue
		}
		since := cmp.Or(before[file], found.ended)
		t.missing[file] = since
		if found.began.Sub(since) >= goneAfter {
			gone = append(gone, file)
		}
	}
	return gone
}

// noteUnknown returns those of the new and changed files that need wait no longer.
func (t *tracker) noteUnknown(found *listing, unknown []arrival, stableFor time.Duration) (ready []arrival) {
	before := t.waiting
	if found.hasFailedWholly() {
		return nil // those that wait go on doing so
	}
	t.waiting = map[string]observation{}
	t.unstable = 0
	moves := t.possibleMoves(len(unknown))
	for _, file := range unknown {
		seen, wasWaiting := before[file.Path]
		if t.ledger[file.Path] == nil && !wasWaiting {
			file.isSkipped = found.isExisting(file.Match) && !t.baselined[path.Dir(file.Path)]
			file.movedFrom = moves.originOf(file.Path, file.version)
		}
		if file.isSkipped || file.movedFrom != "" {
			ready = append(ready, file)
			continue
		}
		if seen.version != file.version {
			seen = observation{version: file.version, since: found.ended}
		}
		// It was seen at some time within each listing, so only the time between them counts.
		if stableFor == 0 || found.began.Sub(seen.since) >= stableFor {
			ready = append(ready, file)
		} else {
			t.unstable++
		}
		t.waiting[file.Path] = seen
	}
	return ready
}

// possibleMoves indexes the missing files, if there are any new ones that they may have become.
func (t *tracker) possibleMoves(newFiles int) moves {
	all := moves{}
	if newFiles == 0 {
		return all
	}
	for file := range t.missing {
		all.add(file, t.ledger[file].version)
	}
	return all
}

// apply brings the ledger up to changes that have been committed.
func (t *tracker) apply(c changes) {
	for _, file := range c.arrived {
		t.ledger[file.Path] = &entry{version: file.version}
		delete(t.waiting, file.Path)
	}
	for _, file := range c.gone {
		delete(t.ledger, file)
		delete(t.missing, file)
	}
}

// noteCommitted comes once all changes of a listing have been applied.
func (t *tracker) noteCommitted(found *listing) {
	if found.skip == nil {
		return
	}
	if t.baselined == nil {
		t.baselined = map[string]bool{}
	}
	for _, folder := range found.folders {
		t.baselined[folder] = true
	}
}

// nextDue is when a check can next find a file stable, or gone.
func (t *tracker) nextDue(stableFor time.Duration) (due time.Time, isComing bool) {
	consider := func(at time.Time) {
		if due.IsZero() || at.Before(due) {
			due = at
		}
	}
	for _, seen := range t.waiting {
		consider(seen.since.Add(stableFor))
	}
	for _, since := range t.missing {
		consider(since.Add(goneAfter))
	}
	return due, !due.IsZero()
}
