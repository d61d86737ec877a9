package artifact

import (
	"path/filepath"

	"github.com/google/uuid"
)

// StagingFolder returns the path of a folder among a run's artifacts, in which the items of a task leave data for
// one another. It is not made until something is written.
func (s *Store) StagingFolder(run uuid.UUID, task string) string {
	return filepath.Join(s.runFolder(run).path("staged"), task)
}
