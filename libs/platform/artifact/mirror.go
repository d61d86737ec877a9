package artifact

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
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
	"sync"

	"golang.org/x/sync/errgroup"
)

// With a bucket, each process has its own copy of a run's working folder. The files that tasks write are
// objects under runs/RUN/contents, and runs/RUN/changes is a journal of numbered entries, each written once,
// that says what each attempt changed. An attempt starts by reading the entries that are new to its process.
// runs/RUN/work then gets a copy of each file under its name, which outlasts the run.

// A journalEntry lists what one attempt changed.
type journalEntry struct {
	Changes []change `json:"changes,omitempty"`
	// Ended marks the run's end. A rerun gets back the bundle's files that tasks removed.
	Ended bool `json:"ended,omitempty"`
}

func entryKey(run string, number int) string { return fmt.Sprintf("%s/changes/%09d", run, number) }

// A change is the new state of a name in the working folder.
type change struct {
	Name string      `json:"name"`
	Gone bool        `json:"gone,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	// Content is a file's SHA-256, or a link's target.
	Content string `json:"content,omitempty"`
	// ByContent says that the file is stored under Content. Release 0.1.0 stored files only by name.
	ByContent bool `json:"by_content,omitempty"`
}

func (c change) isFile() bool { return !c.Gone && c.Mode.IsRegular() }

// A knownFile is a file as this process last fetched or sent it.
type knownFile struct {
	change
	fingerprint fingerprint
	fromBundle  bool
}

// A mirror is a process's copy of a working folder, which its attempts share.
type mirror struct {
	mu     sync.Mutex
	next   int
	bundle string
	files  map[string]knownFile
	// conflicts has other executors' changes to files that a local attempt has changed too.
	conflicts map[string]change
}

func newMirror() *mirror {
	return &mirror{files: map[string]knownFile{}, conflicts: map[string]change{}}
}

// A lockedMirror is a mirror while one caller holds its lock.
type lockedMirror struct {
	*mirror
	*Store
	run string
	// root does not follow a symlink that a task has pointed outside the folder.
	root *os.Root
}

func (m *mirror) withLock(s *Store, run string, do func(*lockedMirror) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir := filepath.Join(s.dir, run, workFolder)
	if err := os.MkdirAll(dir, 0o770); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return do(&lockedMirror{m, s, run, root})
}

// open brings the copy up to date, and gives it the files of the bundle if one is named.
func (m *mirror) open(ctx context.Context, s *Store, run, bundle string) error {
	return m.withLock(s, run, func(v *lockedMirror) error {
		if err := v.pull(ctx); err != nil || bundle == "" || bundle == m.bundle {
			return err
		}
		return v.unpack(ctx, bundle)
	})
}

func (v *lockedMirror) path(name string) string { return filepath.Join(v.root.Name(), name) }

// pull applies the journal's new entries.
func (v *lockedMirror) pull(ctx context.Context) error {
	latest := map[string]change{}
	next := v.next
	ended := false
	var restored []string
	for ; ; next++ {
		var e journalEntry
		text, err := v.read(ctx, entryKey(v.run, next))
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err == nil {
			err = json.Unmarshal(text, &e)
		}
		if err != nil {
			return err
		}
		if e.Ended {
			ended = true
			restored = slices.AppendSeq(slices.Collect(maps.Keys(v.files)), maps.Keys(latest))
		}
		for _, c := range e.Changes {
			if !fs.ValidPath(c.Name) {
				return fmt.Errorf("%s names %q, which is outside the folder", entryKey(v.run, next), c.Name)
			}
			latest[c.Name] = c
			if ended {
				restored = slices.DeleteFunc(restored, func(name string) bool { return name == c.Name })
			}
		}
	}
	if err := v.apply(ctx, latest); err != nil {
		return err
	}
	for _, name := range restored {
		if v.files[name].Gone {
			delete(v.files, name)
			v.bundle = ""
		}
	}
	v.next = next
	return nil
}

func (v *lockedMirror) apply(ctx context.Context, changes map[string]change) error {
	names := slices.Sorted(maps.Keys(changes))
	parts := make([]string, len(names))
	var downloads errgroup.Group
	downloads.SetLimit(maxTransfers)
	for i, name := range names {
		if c := changes[name]; c.isFile() {
			downloads.Go(func() (err error) {
				parts[i], err = v.fetchContent(ctx, c)
				return err
			})
		}
	}
	defer func() {
		for _, part := range parts {
			_ = os.Remove(part)
		}
	}()
	if err := downloads.Wait(); err != nil {
		return err
	}
	for _, name := range slices.Backward(names) {
		if c := changes[name]; c.Gone {
			if !v.changedHere(name) {
				_ = v.root.Remove(name) // a folder only if it is empty
			}
			v.files[name] = knownFile{change: c}
		}
	}
	for i, name := range names {
		switch c := changes[name]; {
		case c.Gone || c.Mode.IsRegular() && parts[i] == "":
		case c.Mode.IsRegular() && v.changedHere(name):
			v.conflicts[name] = c
		default:
			if err := v.materialize(knownFile{change: c}, parts[i]); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// changedHere reports whether name is a file with changes that have not been sent.
func (v *lockedMirror) changedHere(name string) bool {
	info, err := v.root.Lstat(name)
	return err == nil && info.Mode().IsRegular() && fingerprintOf(v.path(name)) != v.files[name].fingerprint
}

// materialize creates or replaces the local entry that k describes. For a file, part is the path of its content.
func (v *lockedMirror) materialize(k knownFile, part string) (err error) {
	if old, err := v.root.Lstat(k.Name); err == nil && (old.Mode().Type() != k.Mode.Type() || k.Mode&fs.ModeSymlink != 0) {
		_ = v.root.RemoveAll(k.Name)
	}
	if err := v.root.MkdirAll(path.Dir(k.Name), 0o777); err != nil {
		return err
	}
	switch {
	case k.Mode.IsDir():
		err = v.root.MkdirAll(k.Name, 0o777)
	case k.Mode.IsRegular():
		err = os.Chmod(part, k.Mode.Perm())
		if err == nil {
			err = os.Rename(part, v.path(k.Name))
		}
	default:
		err = v.root.Symlink(k.Content, k.Name)
	}
	k.fingerprint = fingerprintOf(v.path(k.Name))
	if err == nil {
		v.files[k.Name] = k
	}
	return err
}

// unpack puts a bundle's files where no task has written or removed anything, in place of an older bundle's.
func (v *lockedMirror) unpack(ctx context.Context, bundle string) error {
	if _, err := v.Fetch(ctx, bundle); err != nil {
		return fmt.Errorf("read the bundle (do all services share SLUICE_ARTIFACTS_URL?): %w", err)
	}
	files, err := v.openBundle(bundle)
	if err != nil {
		return err
	}
	defer files.Close()
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(v.files))) {
		if v.files[name].fromBundle && !v.changedHere(name) && v.root.Remove(name) == nil {
			delete(v.files, name)
		}
	}
	err = fs.WalkDir(files, ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		old, missing := v.root.Lstat(name)
		if v.files[name].Gone || !errors.Is(missing, fs.ErrNotExist) {
			if file.IsDir() && (missing != nil || !old.IsDir()) {
				return fs.SkipDir
			}
			return nil
		}
		k := knownFile{change: change{Name: name, Mode: fs.ModeDir}, fromBundle: true}
		if file.IsDir() {
			return v.materialize(k, "")
		}
		content, err := files.Open(name)
		if err != nil {
			return err
		}
		defer content.Close()
		info, _ := file.Info() // this cannot fail, since a zip file's directory is in memory
		sum := sha256.New()
		part, err := v.cache.writeTemporary(func(out io.Writer) error {
			_, err := io.Copy(io.MultiWriter(out, sum), content)
			return err
		})
		if err != nil {
			return err
		}
		k.Mode = 0o644 | info.Mode()&0o111
		k.Content = hex.EncodeToString(sum.Sum(nil))
		return v.materialize(k, part)
	})
	if err == nil {
		v.bundle = bundle
	}
	return err
}
