package scheduler

import (
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Under versionSkew, this workflow has a format that only some schedulers and workers know.
const (
	newerWorkflow = "beta"
	newerFormat   = record.Format + 1
)

// pickFormat gives a process that starts during the storm either format, as in an upgrade that is rolled back and forth.
func (w *world) pickFormat() int {
	if w.faults&versionSkew != 0 && w.stormy && w.oneIn(2) {
		return record.Format
	}
	return newerFormat
}

func (w *world) checkFormat(workflow string, known int) error {
	if workflow == newerWorkflow && known < newerFormat {
		w.seen[sawTooNew]++
		return record.CheckFormat(newerFormat)
	}
	return nil
}

// rollBack replaces every scheduler by an older one, which then finds newer runs under way.
func (w *world) rollBack() {
	w.trace("all schedulers are rolled back")
	for i, n := range w.nodes {
		n.kill()
		w.nodes[i] = w.startNode(record.Format)
	}
}

// finishUpgrade adds a newer scheduler, beside which the older ones stay, and upgrades all workers.
func (w *world) finishUpgrade() {
	if !slices.ContainsFunc(w.nodes, func(n *node) bool { return n.format == newerFormat }) {
		w.nodes = append(w.nodes, w.startNode(newerFormat))
	}
	for _, worker := range w.workers {
		worker.format = newerFormat
	}
}

func (w *world) checkNotRefused(run *simRun) {
	if strings.Contains(run.Error, "does not know") {
		w.violate(leftForNewer, "run %d failed: %s", run.number, run.Error)
	}
}
