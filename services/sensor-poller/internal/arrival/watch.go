package arrival

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

const (
	callTimeout = 5 * time.Second
	// listTimeout ends the check of a server or a mount that hangs.
	listTimeout = 5 * time.Minute
	// maxRetryWait is the longest wait after a check that failed.
	maxRetryWait = 5 * time.Minute
	// minRest and restFactor space the checks that come before poke_interval, so that a busy folder is
	// listed for at most a fifth of the time.
	minRest    = 100 * time.Millisecond
	restFactor = 4
	// maxRunsInCommit bounds one transaction.
	maxRunsInCommit = 500
)

var checkSeconds = promauto.NewHistogram(prometheus.HistogramOpts{
	Name: "sluice_file_check_duration_seconds", Help: "How long the checks of file triggers took, with their commits.",
	Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
})

// A watch checks one trigger, again and again.
type watch struct {
	worker.Host
	assigned events.Assignment
	folders  *folderEvents
	// woken tells of a change in a local folder.
	woken chan struct{}

	tracker tracker
	// revision is the one at which the tracker's ledger is current, if it has one.
	revision int64
}

// A pause is the time until the next check: at least rest, and at most that and then idle.
type pause struct{ rest, idle time.Duration }

func (w *watch) run(ctx context.Context) {
	defer w.folders.follow(w.woken, nil, nil)
	for ctx.Err() == nil {
		var next pause
		_ = retry.UntilSuccess(ctx, w.Log, "check a file trigger", func() (err error) { // it only fails once ctx has ended
			next, err = w.check(ctx)
			return err
		})
		retry.Sleep(ctx, next.rest)
		select {
		case <-ctx.Done():
		case <-w.woken:
		case <-time.After(next.idle):
		}
	}
}

// check fails only for want of a gateway, or if another poller has committed meanwhile.
// A folder that cannot be listed is an outcome, which is committed like any other.
func (w *watch) check(ctx context.Context) (pause, error) {
	began := time.Now()
	check, err := ask(ctx, w.Bus, events.BeginCheck, &w.assigned, callTimeout)
	if err != nil {
		return pause{}, err
	}
	// The ledger is read first, so that the listing is never older than it.
	if w.tracker.ledger == nil || w.revision != check.Revision {
		if err := w.loadLedger(ctx, &check); err != nil {
			return pause{}, err
		}
	}
	listing, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	found := list(listing, w.NewAttempt(check.Grant), &check)
	if ctx.Err() != nil {
		return pause{}, ctx.Err()
	}
	changes := w.tracker.compare(found, check.StableFor)
	took := time.Since(found.began)
	hasNewFolder := w.folders.follow(w.woken, found.foldersToFollow(), found.selection.concerns)
	if hasNewFolder {
		signal(w.woken) // a file may have come between the listing and the watch
	}
	outcome := record.CheckOutcome{Found: len(found.files), Waiting: w.tracker.unstable, Error: found.failure}
	if err := w.commit(ctx, placeOf(check.Files), changes, outcome); err != nil {
		return pause{}, err
	}
	w.tracker.noteCommitted(found)
	checkSeconds.Observe(time.Since(began).Seconds())
	return w.pauseAfter(&check, found, took), nil
}

func (w *watch) pauseAfter(check *events.FileCheck, found *listing, took time.Duration) pause {
	wait := check.PokeInterval
	if found.failure != "" {
		wait = min(wait, maxRetryWait)
	}
	rest := min(max(minRest, restFactor*took), wait)
	// A server that is down is not asked more often for the sake of the files that wait.
	due, isComing := w.tracker.nextDue(check.StableFor)
	if isComing && !found.hasFailedWholly() {
		wait = min(wait, time.Until(due))
	}
	return pause{rest: rest, idle: wait - rest}
}

func (w *watch) loadLedger(ctx context.Context, check *events.FileCheck) error {
	ledger := map[string]*entry{}
	query := events.LedgerQuery{Workflow: check.Workflow, Place: placeOf(check.Files)}
	for {
		page, err := ask(ctx, w.Bus, events.ReadLedger, &query, callTimeout)
		if err != nil {
			return err
		}
		if len(page.Files) == 0 {
			break
		}
		for _, file := range page.Files {
			ledger[string(file.Path)] = &entry{version: file.Version}
		}
		query.After = page.Files[len(page.Files)-1].Path
	}
	w.tracker.setLedger(ledger)
	w.revision = check.Revision
	return nil
}

// commit sends the changes in parts. After an error, the trigger's revision shows whether the last part was stored.
func (w *watch) commit(ctx context.Context, place string, rest changes, outcome record.CheckOutcome) error {
	for {
		var part changes
		findings := events.Findings{Assignment: w.assigned, Revision: w.revision, Place: place}
		part, rest = rest.fill(&findings)
		isLast := len(rest.arrived)+len(rest.gone) == 0
		if isLast {
			findings.Outcome = &outcome
		}
		if _, err := ask(ctx, w.Bus, events.CommitCheck, &findings, callTimeout); err != nil {
			return err
		}
		w.revision++
		w.tracker.apply(part)
		if isLast {
			return nil
		}
	}
}

// fill puts as many of the changes in a message as fit it. Files are forgotten last.
func (c changes) fill(findings *events.Findings) (part, rest changes) {
	size, runs := 0, 0
	for _, file := range c.arrived {
		if size > events.MaxFileBytes || runs == maxRunsInCommit {
			break
		}
		found := events.FoundFile{SeenFile: record.SeenFile{Path: []byte(file.Path), Version: file.version}, MovedFrom: file.movedFrom}
		if !file.isSkipped {
			found.Value, _ = template.ToJSON(file.Value()) // it holds only text and numbers
			runs++
		}
		findings.Files = append(findings.Files, found)
		size += events.SizeInMessage(found.SeenFile) + len(found.Value) + len(found.MovedFrom)
	}
	files := len(findings.Files)
	for _, path := range c.gone {
		if size > events.MaxFileBytes || files < len(c.arrived) {
			break
		}
		findings.Gone = append(findings.Gone, []byte(path))
		size += events.SizeInMessage(record.SeenFile{Path: []byte(path)})
	}
	gone := len(findings.Gone)
	return changes{c.arrived[:files], c.gone[:gone]}, changes{c.arrived[files:], c.gone[gone:]}
}
