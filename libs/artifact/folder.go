package artifact

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

// What a run's folder holds besides its values.
const (
	// workFolder is where the run's tasks work.
	workFolder = "work"
	// stateFile holds a folderState.
	stateFile = "work.json"
	// useLock is shared by the attempts that work in the folder, and keeps it from being tidied.
	useLock = "work.use"
	// fillLock is held by the one executor that fills the folder.
	fillLock = "work.fill"
	// partFile is a file that is being written, so that no name is ever seen with half its content.
	partFile = "work.part"
)

const (
	lockPause = 5 * time.Millisecond
	// fillers is how many files are written at once, so that they share their waits for the disk.
	fillers = 16
)

// A folderState says which bundle's files a working folder may have, and whether it was given them all.
type folderState struct {
	Bundle string `json:"bundle"`
	Full   bool   `json:"full"`
}

// A runFolder is the path of a RunFolder.
type runFolder string

func (s *Store) runFolder(run uuid.UUID) runFolder {
	return runFolder(filepath.Join(s.dir, RunFolder(run)))
}

func (f runFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f runFolder) lock(name string) *flock.Flock {
	return flock.New(f.path(name), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o660))
}

// OpenFolder returns the run's own working folder, which every executor sees, and gives it the
// bundle's files if it has not had them. A file that a task wrote is never replaced. The folder is
// not tidied until release is called. Call KeepWork before that.
func (s *Store) OpenFolder(ctx context.Context, run uuid.UUID, bundle string) (dir string, release func(), err error) {
	folder := s.runFolder(run)
	if s.copies != nil {
		if err := s.copies.hold(ctx, RunFolder(run)).work.open(ctx, s, RunFolder(run), bundle); err != nil {
			return "", nil, fmt.Errorf("fill the run's working folder: %w", err)
		}
		return folder.path(workFolder), func() {}, nil
	}
	use := folder.lock(useLock)
	release = func() { _ = use.Close() }
	if err = os.MkdirAll(string(folder), 0o770); err == nil {
		_, err = use.TryRLockContext(ctx, lockPause)
	}
	if err == nil && !folder.has(bundle) {
		err = s.fill(ctx, folder, bundle)
	}
	if err != nil {
		release()
		return "", nil, fmt.Errorf("fill the run's working folder: %w", err)
	}
	return folder.path(workFolder), release, nil
}

func (f runFolder) has(bundle string) bool {
	state, _ := f.state()
	_, err := os.Stat(f.path(workFolder))
	return err == nil && state == folderState{bundle, true}
}

// state is zero for a folder that has never been filled.
func (f runFolder) state() (state folderState, err error) {
	text, err := os.ReadFile(f.path(stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	return state, err
}

func (f runFolder) setState(state folderState) error {
	text, err := json.Marshal(state)
	if err == nil {
		err = writePart(f.path(partFile), bytes.NewReader(text), 0o660)
	}
	if err == nil {
		err = os.Rename(f.path(partFile), f.path(stateFile))
	}
	if err != nil {
		return err
	}
	return syncDir(string(f))
}

func writePart(part string, content io.Reader, mode fs.FileMode) error {
	_ = os.Remove(part) // one that a crash left has another file's mode
	file, err := os.OpenFile(part, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (s *Store) fill(ctx context.Context, folder runFolder, bundle string) error {
	turn := folder.lock(fillLock)
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, lockPause); err != nil || folder.has(bundle) {
		return err
	}
	files, err := s.openBundle(bundle)
	if err != nil {
		return err
	}
	defer files.Close()
	before, err := folder.state()
	if err == nil && before.Bundle != "" && before.Bundle != bundle {
		// The run has moved to a newer bundle, whose files take the place of the older one's.
		err = s.removeUnchanged(folder, before.Bundle)
	}
	if err == nil {
		err = folder.setState(folderState{Bundle: bundle})
	}
	if err == nil {
		err = folder.addMissing(ctx, files.File)
	}
	if err != nil {
		return err
	}
	return folder.setState(folderState{bundle, true})
}

func (s *Store) openBundle(key string) (*zip.ReadCloser, error) {
	if !fs.ValidPath(key) {
		return nil, fmt.Errorf("%s is outside the store", key)
	}
	files, err := zip.OpenReader(filepath.Join(s.dir, key))
	if err != nil {
		return nil, fmt.Errorf("read the bundle (do all services share SLUICE_ARTIFACTS_URL?): %w", err)
	}
	return files, nil
}

func (f runFolder) addMissing(ctx context.Context, files []*zip.File) error {
	if err := os.MkdirAll(f.path(workFolder), 0o770); err != nil {
		return err
	}
	// A root does not follow a link that a task has made to somewhere else.
	work, err := os.OpenRoot(f.path(workFolder))
	if err != nil {
		return err
	}
	defer work.Close()
	var missing []*zip.File
	listed, changed := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		name := path.Clean(file.Name)
		if _, err := work.Lstat(name); !errors.Is(err, fs.ErrNotExist) || listed[name] {
			continue // it is there, or a task has put something else in its way
		}
		missing, listed[name] = append(missing, file), true
		for name != "." {
			name = path.Dir(name)
			changed[name] = true
		}
	}
	var lanes errgroup.Group
	for lane := range min(fillers, len(missing)) {
		lanes.Go(func() error {
			for i := lane; i < len(missing) && ctx.Err() == nil; i += fillers {
				if err := add(work, missing[i], f.path(partFile+strconv.Itoa(lane))); err != nil {
					return fmt.Errorf("%s: %w", missing[i].Name, err)
				}
			}
			return ctx.Err()
		})
	}
	if err := lanes.Wait(); err != nil {
		return err
	}
	for _, dir := range slices.Sorted(maps.Keys(changed)) {
		if err := syncDir(filepath.Join(work.Name(), dir)); err != nil {
			return err
		}
	}
	return nil
}

func add(work *os.Root, file *zip.File, part string) error {
	name := path.Clean(file.Name)
	if file.Mode().IsDir() {
		return work.MkdirAll(name, 0o777)
	}
	if err := work.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := writePart(part, content, 0o666|file.Mode()&0o111); err != nil {
		return err
	}
	return os.Rename(part, filepath.Join(work.Name(), name))
}
