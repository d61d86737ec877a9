package artifact

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/sluice-workflows/sluice/libs/data/location"
)

// A fingerprint changes whenever a file does, even if a task preserves its size and modification time.
type fingerprint struct {
	inode             uint64
	size              int64
	modified, changed int64
}

// clockTick is longer than the resolution of the kernel's file timestamps.
const clockTick = 11 * time.Millisecond

func fingerprintOf(path string) fingerprint {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return fingerprint{}
	}
	return fingerprint{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// ErrConflict says that two executors changed one file at once, and that this attempt's change was dropped.
var ErrConflict = errors.New("give each a file of its own, or order them with `needs`")

// KeepWork publishes the changes in a working folder from OpenFolder to all executors.
func (s *Store) KeepWork(ctx context.Context, run uuid.UUID) error {
	if s.cache == nil {
		return nil
	}
	ctx, done := context.WithCancel(ctx)
	defer done()
	if err := s.cache.retain(ctx, RunFolder(run)).work.withLock(s, RunFolder(run), func(v *lockedMirror) error { return v.push(ctx) }); err != nil {
		return fmt.Errorf("keep the run's working folder: %w", err)
	}
	return nil
}

// push uploads the changes, and then records them as the journal's next entry. If two processes change one file at
// once, the second to write its entry fails.
func (v *lockedMirror) push(ctx context.Context) (refusal error) {
	changes, err := v.scan()
	if err != nil || len(changes)+len(v.conflicts) == 0 {
		return err
	}
	for sent := false; ; sent = true {
		if err := v.pull(ctx); err != nil {
			return err
		}
		lost, err := v.dropConflicts(ctx, changes)
		if err != nil {
			return err
		} else if lost != "" {
			refusal = fmt.Errorf("a task on another executor wrote %s at the same time; %w", lost, ErrConflict)
		}
		if !sent {
			if err := v.sendContents(ctx, changes); err != nil {
				return err
			}
		}
		var e journalEntry
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			e.Changes = append(e.Changes, changes[name].change)
		}
		text, _ := json.Marshal(e) // it is only text and numbers
		if err := v.uploadOnce(ctx, entryKey(v.run, v.next), bytes.NewReader(text)); err == nil {
			err = v.publish(ctx, changes)
			maps.Copy(v.files, changes)
			v.next++
			return errors.Join(refusal, err)
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// dropConflicts drops the changes that conflict with another executor's, and returns a file whose content is lost by that.
func (v *lockedMirror) dropConflicts(ctx context.Context, changes map[string]knownFile) (lost string, _ error) {
	for name, theirs := range v.conflicts {
		ours, changed := changes[name]
		if !changed && v.changedHere(name) {
			continue // it changed after the scan, so it is the next push's
		} else if changed && ours.Content != theirs.Content {
			lost = name
		}
		delete(changes, name)
		part, err := v.fetchContent(ctx, theirs)
		if part != "" {
			err = v.materialize(knownFile{change: theirs}, part)
		}
		if err != nil {
			return "", err
		}
		delete(v.conflicts, name)
	}
	return lost, nil
}

// scan returns the files that have changed since they were last fetched or sent. It ignores pipes, sockets,
// Python's caches and partial files.
func (v *lockedMirror) scan() (map[string]knownFile, error) {
	changes, seen := map[string]knownFile{}, map[string]bool{}
	err := fs.WalkDir(v.root.FS(), ".", func(name string, file fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case file.IsDir() && file.Name() == "__pycache__":
			seen[name] = true
			return fs.SkipDir
		case name == "." || strings.HasPrefix(file.Name(), location.PartPrefix) || file.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		case !utf8.ValidString(name):
			return fmt.Errorf("the name %q is not UTF-8", name)
		default:
			seen[name] = true
			err = v.compare(name, file, changes)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	for name, old := range v.files {
		if !seen[name] && !old.Gone && !strings.Contains(name, "__pycache__/") {
			changes[name] = knownFile{change: change{Name: name, Gone: true}}
		}
	}
	return changes, err
}

func (v *lockedMirror) compare(name string, file fs.DirEntry, changes map[string]knownFile) (err error) {
	old, now := v.files[name], knownFile{change: change{Name: name, Mode: file.Type()}, fingerprint: fingerprintOf(v.path(name))}
	switch {
	case now.fingerprint == old.fingerprint:
		return nil
	case file.Type() == fs.ModeSymlink:
		now.Content, err = v.root.Readlink(name)
	case !file.IsDir():
		// A later write must get another fingerprint.
		time.Sleep(min(time.Until(time.Unix(0, now.fingerprint.changed).Add(clockTick)), clockTick))
		var info fs.FileInfo
		info, err = file.Info()
		if err == nil {
			now.Mode = info.Mode().Perm()
			now.Content = hex.EncodeToString(digest(v.root.Open(name)))
			now.ByContent = true
		}
	}
	if err != nil {
		return err
	}
	if old.Name == "" || old.Gone || now.Mode != old.Mode || now.Content != old.Content {
		changes[name] = now
	} else {
		old.fingerprint = now.fingerprint
		v.files[name] = old
	}
	return nil
}

// markEnd adds to the journal, if the run has one, that the run has ended.
func (s *Store) markEnd(run string) error {
	ctx, cancel := context.WithTimeout(context.Background(), outageTimeout)
	defer cancel()
	entries := 0
	if err := s.list(ctx, run+"/changes", "", func(string) bool {
		entries++
		return true
	}); err != nil || entries == 0 {
		return err
	}
	text, _ := json.Marshal(journalEntry{Ended: true})
	if err := s.uploadOnce(ctx, entryKey(run, entries), bytes.NewReader(text)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // a rerun has begun
}
