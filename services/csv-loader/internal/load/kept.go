package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/location/local"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A keeper saves among the run's artifacts each file that its server deleted as it was fetched,
// so that a load which fails can be tried again.
type keeper struct {
	attempt  *worker.Attempt
	resolver *location.Resolver
	// copies is the task's journal.
	copies []keptCopy
}

type keptCopy struct {
	// Connection and URI say where the file was, and Key where its copy is.
	Connection string `json:"connection"`
	URI        string `json:"uri"`
	Key        string `json:"key"`
	Attempt    int    `json:"attempt"`
}

// find is [files.Find], with the copies of earlier attempts in place of the files that are gone.
func (k *keeper) find(ctx context.Context, sources []tasks.Pattern) ([]location.File, error) {
	if slices.ContainsFunc(sources, func(source tasks.Pattern) bool { return source.Connection != "" }) {
		if err := k.attempt.Artifacts.ReadJournal(ctx, k.attempt.Identity(), &k.copies); err != nil {
			return nil, err
		}
	}
	if len(k.copies) == 0 {
		return files.Find(ctx, k.resolver, sources)
	}
	remaining, err := k.findRemaining(ctx, sources)
	if err != nil {
		return nil, err
	}
	var kept []location.File
	for _, one := range k.copies {
		namesake := slices.IndexFunc(remaining, func(file location.File) bool { return file.URI() == one.URI })
		if namesake >= 0 {
			isSentAgain := k.attempt.Rerun.ClearedSince(one.Attempt) && remaining[namesake].Version == ""
			if isSentAgain {
				continue
			}
			remaining = slices.Delete(remaining, namesake, namesake+1)
		}
		file, err := k.fetch(ctx, one)
		if err != nil {
			return nil, err
		}
		kept = append(kept, file)
	}
	return append(kept, remaining...), nil
}

// findRemaining returns the files of sources, less those that have been kept and are gone.
func (k *keeper) findRemaining(ctx context.Context, sources []tasks.Pattern) ([]location.File, error) {
	var remaining []location.File
	for _, source := range sources {
		found, err := files.Find(ctx, k.resolver, []tasks.Pattern{source})
		serverDeletes := slices.ContainsFunc(k.copies, func(one keptCopy) bool { return one.Connection == source.Connection })
		if serverDeletes && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if !slices.Contains(remaining, file) && !k.isGone(ctx, file) {
				remaining = append(remaining, file)
			}
		}
	}
	return remaining, nil
}

func (k *keeper) isGone(ctx context.Context, file location.File) bool {
	if !slices.ContainsFunc(k.copies, func(one keptCopy) bool { return one.URI == file.URI() }) {
		return false
	}
	_, err := file.Stat(ctx)
	return errors.Is(err, fs.ErrNotExist)
}

func (k *keeper) fetch(ctx context.Context, one keptCopy) (location.File, error) {
	path, err := k.attempt.Artifacts.Fetch(ctx, one.Key)
	if err != nil {
		return location.File{}, fmt.Errorf("the copy of %s: %w", one.URI, err)
	}
	k.attempt.Log.Printf("Reading the copy of %s that attempt %d kept.", one.URI, one.Attempt)
	return k.resolver.File(ctx, location.Address{Path: path})
}

// keep saves a file's content, even if the task is being stopped: there is no other copy.
func (k *keeper) keep(ctx context.Context, file location.File, content io.Reader) error {
	store := k.attempt.Artifacts
	folder, err := store.NewFolder(ctx, k.attempt.Run)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	path := filepath.Join(folder, file.Name())
	err = local.ReplaceFile(path, func(out io.Writer) error {
		_, err := io.Copy(out, content)
		return err
	})
	if err != nil {
		return err
	}
	if err := store.Keep(ctx, path); err != nil {
		return err
	}
	k.attempt.Log.Printf("The server deleted %s as it was fetched. A copy is kept with the run, at %s.", file, path)
	k.copies = slices.DeleteFunc(k.copies, func(one keptCopy) bool { return one.URI == file.URI() })
	k.copies = append(k.copies, keptCopy{Connection: file.Location.ConnectionID(), URI: file.URI(), Key: store.KeyOf(path), Attempt: k.attempt.Attempt})
	return store.WriteJournal(ctx, k.attempt.Identity(), k.copies)
}
