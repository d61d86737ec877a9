package tablesync

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
)

// progressKey is the key of the copy's note.
const progressKey = "sync"

// progress is what a sync leaves for the next. It is stored in ledgers, so its keys must never change.
type progress struct {
	// Definition sums up what decides which rows the copy has. When it changes, all rows are compared.
	Definition string `json:"definition"`
	// Task is the one that synced last, with its workflow, and Source sums up the server and the query that it read.
	Task   string `json:"task,omitempty"`
	Source string `json:"source,omitempty"`
	// HasKeys says that the rows were paired by keys.
	HasKeys bool `json:"has_keys,omitempty"`
	// Types has the source's type of each column.
	Types map[string]string `json:"types"`
	// Mark is the highest watermark, as it was before any row was read.
	Mark string `json:"mark,omitempty"`
	// Overlap is the [rows.Digest] of the rows that the next sync will read again.
	Overlap string `json:"overlap,omitempty"`
	// Override is the id of the last [worker.WatermarkOverride] that has been applied.
	Override string `json:"override,omitempty"`
	// Rows counts the copy's current rows.
	Rows int64 `json:"rows"`
	// At is when the rows last changed. Writer is the task that did it, and Changes what all its attempts did.
	At      time.Time      `json:"at"`
	Writer  string         `json:"writer"`
	Changes tables.Changes `json:"changes"`
}

// readProgress returns the note as it is stored too. That is empty if the copy has never been synced.
func readProgress(ctx context.Context, notes *tables.Notes) (_ progress, stored string, _ error) {
	found, err := notes.Read(ctx, []string{progressKey})
	stored = found[progressKey]
	if err != nil || stored == "" {
		return progress{}, "", err
	}
	var p progress
	if err := json.Unmarshal([]byte(stored), &p); err != nil {
		return p, "", fault.Permanent(fmt.Errorf("the table's row in sluice_ledger is damaged: %w", err))
	}
	return p, stored, nil
}

func (p progress) String() string {
	text, _ := json.Marshal(p) // its values always encode
	return string(text)
}
