package arrival

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/location/local"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

const stableFor = 30 * time.Second

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A folder is checked on a virtual clock.
type folder struct {
	*testing.T
	tracker
	selection
	now   time.Time
	files map[string]location.Match
	// failure is given to the listings, and each takes listingTime.
	failure     string
	listingTime time.Duration
}

func newFolder(t *testing.T, glob string) *folder {
	disk, err := local.Driver.Open(t.Context(), location.Site{})
	if err != nil {
		t.Fatal(err)
	}
	f := &folder{T: t, now: start, files: map[string]location.Match{}}
	f.pattern = location.Pattern{Location: disk, Glob: glob}
	f.setLedger(map[string]*entry{})
	return f
}

func (f *folder) put(file string, size int64, modified time.Time) {
	f.files[file] = location.Match{File: location.File{Location: f.pattern.Location, Path: file}, Info: location.FileInfo(path.Base(file), size, modified, "")}
}

// checkAfter lets time pass, checks, and commits.
func (f *folder) checkAfter(wait time.Duration) changes {
	found := &listing{began: f.now.Add(wait), failure: f.failure, selection: f.selection, folders: []string{"/in"}}
	found.ended = found.began.Add(f.listingTime)
	f.now = found.ended
	for _, file := range f.files {
		found.files = append(found.files, file)
	}
	c := f.compare(found, stableFor)
	f.apply(c)
	f.noteCommitted(found)
	return c
}

// expect checks after a wait. A path that starts a run is written as it is, and any other with what becomes of it.
func (f *folder) expect(wait time.Duration, want ...string) {
	f.Helper()
	c := f.checkAfter(wait)
	var got []string
	for _, file := range c.arrived {
		switch {
		case file.isSkipped:
			got = append(got, "skip "+file.Path)
		case file.movedFrom != "":
			got = append(got, "move "+file.Path)
		default:
			got = append(got, file.Path)
		}
	}
	for _, file := range c.gone {
		got = append(got, "forget "+file)
	}
	if !slices.Equal(got, want) {
		f.Fatalf("at %s: got %q, want %q", f.now.Sub(start), got, want)
	}
}

func TestAFileWaitsUntilItIsSteadyByThePollersOwnClock(t *testing.T) {
	for name, serverTime := range map[string]time.Time{"behind": start.AddDate(-1, 0, 0), "ahead": start.AddDate(1, 0, 0)} {
		t.Run("the server's clock is "+name, func(t *testing.T) {
			f := newFolder(t, "/in/*")
			f.put("/in/a", 10, serverTime)
			f.expect(0)
			f.expect(stableFor - time.Second)
			f.put("/in/a", 20, serverTime) // the upload goes on after a pause
			f.expect(time.Second)
			f.put("/in/a", 20, serverTime.Add(time.Second)) // it fills room that it had reserved
			f.expect(stableFor)
			if due, _ := f.nextDue(stableFor); !due.Equal(f.now.Add(stableFor)) {
				t.Errorf("the next check is due at %s", due)
			}
			f.expect(stableFor, "/in/a")
			if f.unstable != 0 {
				t.Errorf("%d files are said to wait", f.unstable)
			}
			f.expect(time.Hour)
		})
	}
}

func TestTheTimeOfASlowListingDoesNotCountAsSteady(t *testing.T) {
	f := newFolder(t, "/in/*")
	f.listingTime = 2 * stableFor
	f.put("/in/a", 1, start)
	f.expect(0)
	f.expect(time.Second)
	f.expect(0, "/in/a")
}

func TestAFileIsOnlyForgottenAfterTwoWholeListingsWithoutIt(t *testing.T) {
	f := newFolder(t, "/in/*.csv")
	f.ledger["/in/of-another-pattern.txt"] = &entry{version: "1"}
	f.put("/in/a.csv", 1, start)
	f.expect(0)
	f.expect(stableFor, "/in/a.csv")

	clear(f.files)
	f.expect(time.Minute)
	f.put("/in/a.csv", 1, start)
	f.expect(time.Minute)

	clear(f.files)
	f.failure = "the server is down"
	f.expect(time.Minute)
	f.expect(time.Hour)
	f.failure = ""
	f.expect(time.Minute)
	f.expect(time.Second, "forget /in/a.csv")
}

func TestSkippingSparesAFileThatCameBeforeALateFirstCheck(t *testing.T) {
	f := newFolder(t, "/in/*")
	f.skip = &events.ExistingFiles{DeployedAt: start}
	f.put("/in/old", 1, start.Add(-time.Second))
	f.put("/in/new", 1, start.Add(time.Minute))
	f.put("/in/misdated", 1, start.AddDate(1, 0, 0))
	f.expect(time.Hour, "skip /in/old", "skip /in/misdated")
	f.skip = nil
	f.put("/in/old", 2, start.Add(-time.Second)) // it was still being written
	f.expect(stableFor, "/in/new")
	f.expect(stableFor, "/in/old")
}

func TestSkippingEndsForAFolderThatWasListedThoughOneOfItsLinksIsBad(t *testing.T) {
	f := newFolder(t, "/in/*")
	f.skip = &events.ExistingFiles{DeployedAt: start}
	f.failure = "too many levels of symbolic links"
	f.put("/in/old", 1, start.Add(-time.Hour))
	f.expect(0, "skip /in/old")
	f.put("/in/late", 1, start.Add(-time.Hour))
	f.expect(time.Minute)
	f.expect(stableFor, "/in/late")
}

func TestAMoveWithinThePatternIsToldFromANewFile(t *testing.T) {
	for to, isMove := range map[string]bool{
		"/in/done/sales-1.csv": true, "/in/new/sales-1.done.csv": true, "/in/new/2030_sales-1.csv": true,
		"/in/new/sales-10.csv": false, "/in/new/sales-2.csv": false,
	} {
		f := newFolder(t, "/in/*/*")
		f.put("/in/new/sales-1.csv", 1, start)
		f.expect(0)
		f.expect(stableFor, "/in/new/sales-1.csv")
		clear(f.files)
		f.put(to, 1, start)
		if isMove {
			f.expect(time.Second, "move "+to)
		} else {
			f.expect(time.Second)
			f.expect(stableFor, to, "forget /in/new/sales-1.csv")
		}
	}
}

func TestEachVersionThatStaysRunsOnceWhateverBefallsTheChecks(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := newFolder(t, "/in/*")
		runs := map[string]int{}
		check := func(wait time.Duration) {
			for _, file := range f.checkAfter(wait).arrived {
				runs[file.Path+" "+file.version]++
			}
		}
		for step := range 100 {
			file := fmt.Sprint("/in/", random.IntN(5))
			switch random.IntN(8) {
			case 0, 1:
				f.put(file, 1, start.Add(time.Duration(-step)*time.Second))
			case 2:
				delete(f.files, file)
			case 3: // the poller is restarted
				f.tracker = tracker{ledger: f.ledger, listings: f.listings}
			case 4: // a listing fails, and has no files
				present := f.files
				f.files, f.failure = nil, "down"
				check(time.Minute)
				f.files, f.failure = present, ""
			default:
				check(time.Duration(random.IntN(40)) * time.Second)
			}
		}
		check(stableFor)
		check(stableFor)
		for version, count := range runs {
			if count > 1 {
				t.Errorf("seed %d: %s ran %d times", seed, version, count)
			}
		}
		for _, file := range f.files {
			if runs[file.Path+" "+location.VersionOf(file.Info)] == 0 {
				t.Errorf("seed %d: %s never ran", seed, file.Path)
			}
		}
		if len(f.ledger) != len(f.files) {
			t.Errorf("seed %d: the ledger has %d entries for %d files", seed, len(f.ledger), len(f.files))
		}
	}
}

func TestManyFilesAreCommittedInBoundedParts(t *testing.T) {
	const count, natsMessageSize = 3000, 1 << 20
	for _, nameLength := range []int{10, 1000} {
		f := newFolder(t, "/in/*")
		for i := range count {
			name := fmt.Sprint(strings.Repeat("é", nameLength), i)
			f.put("/in/"+name, 1, start)
			f.ledger["/in/gone-"+name] = &entry{version: "1"}
		}
		f.checkAfter(0)
		rest := f.checkAfter(stableFor)
		files, gone := 0, 0
		for len(rest.arrived)+len(rest.gone) > 0 {
			var findings events.Findings
			_, rest = rest.fill(&findings)
			message, _ := json.Marshal(findings)
			if len(message) > natsMessageSize/2 || len(findings.Files) > maxRunsInCommit {
				t.Fatalf("a part has %d files in %d bytes", len(findings.Files), len(message))
			}
			files += len(findings.Files)
			gone += len(findings.Gone)
		}
		if files != count || gone != count {
			t.Errorf("the parts have %d files, and forget %d", files, gone)
		}
	}
}
