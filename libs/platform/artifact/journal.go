package artifact

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A task's journal is one JSON document, in which it notes what its next attempt or check must know, on any executor.

// journalKey has no folder of its own, since each that is made costs a wait for the disk. A task's name may be too long for a file's.
func journalKey(id record.TaskID) string {
	return fmt.Sprintf("%s/journal.%x.%d.json", RunFolder(id.Run), sha256.Sum256([]byte(id.Task)), id.Item)
}

// WriteJournal replaces a task's journal durably.
func (s *Store) WriteJournal(ctx context.Context, id record.TaskID, journal any) error {
	document, err := json.Marshal(journal)
	if err == nil {
		err = s.write(ctx, journalKey(id), document)
	}
	if err != nil {
		return fmt.Errorf("cannot write to the artifact store: %w", err)
	}
	return nil
}

// ReadJournal fills journal, which it leaves as it is if the task has none.
func (s *Store) ReadJournal(ctx context.Context, id record.TaskID, journal any) error {
	document, err := s.read(ctx, journalKey(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return json.Unmarshal(document, journal)
}
