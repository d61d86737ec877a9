package artifact

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-workflows/sluice/libs/record"
)

// A Python task may push values for later tasks, beside its output. They are one JSON object,
// which each attempt drops and a successful one puts.

func (s *Store) pushedPath(id record.TaskID) string {
	return filepath.Join(s.runFolder(id.Run).path("pushed"), id.Task, fmt.Sprint(id.Item, ".json"))
}

// PutPushed returns once the values are on disk.
func (s *Store) PutPushed(id record.TaskID, document []byte) error {
	err := ReplaceFile(s.pushedPath(id), func(file io.Writer) error {
		_, err := file.Write(document)
		return err
	})
	if err == nil {
		err = s.SyncFolder(filepath.Dir(s.pushedPath(id)))
	}
	if err != nil {
		return fmt.Errorf("keep the values that the task pushed: %w", err)
	}
	return nil
}

// DropPushed forgets what an earlier attempt pushed.
func (s *Store) DropPushed(id record.TaskID) error {
	err := os.Remove(s.pushedPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncDir(filepath.Dir(s.pushedPath(id)))
}

// Pushed returns an empty object for a task that pushed nothing.
func (s *Store) Pushed(id record.TaskID) ([]byte, error) {
	document, err := os.ReadFile(s.pushedPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return []byte("{}"), nil
	}
	return document, err
}
