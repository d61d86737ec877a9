package artifact

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/location/local"
)

// A Python task may push values for later tasks, in addition to its output. They are stored as one JSON object,
// which each attempt deletes at its start and writes if it succeeds.

func pushedKey(id record.TaskID) string {
	return fmt.Sprintf("%s/pushed/%s/%d.json", RunFolder(id.Run), id.Task, id.Item)
}

// PutPushed stores a task's pushed values durably.
func (s *Store) PutPushed(ctx context.Context, id record.TaskID, document []byte) error {
	if err := s.write(ctx, pushedKey(id), document); err != nil {
		return fmt.Errorf("keep the values that the task pushed: %w", err)
	}
	return nil
}

// DropPushed forgets what an earlier attempt pushed.
func (s *Store) DropPushed(ctx context.Context, id record.TaskID) error {
	if s.cache != nil {
		return s.deleteObject(ctx, pushedKey(id))
	}
	path := filepath.Join(s.dir, pushedKey(id))
	if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return local.Sync(filepath.Dir(path))
}

// Pushed returns a task's pushed values, or an empty JSON object if it has none.
func (s *Store) Pushed(ctx context.Context, id record.TaskID) ([]byte, error) {
	document, err := s.read(ctx, pushedKey(id))
	if errors.Is(err, fs.ErrNotExist) {
		return []byte("{}"), nil
	}
	return document, err
}
