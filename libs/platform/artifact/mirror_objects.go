package artifact

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"gocloud.dev/blob"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-workflows/sluice/libs/connectors/s3"
)

// contentsFolder has the content of each file that a run's journal names, under its SHA-256.
// No writer can thus replace another's bytes.
const contentsFolder = "contents"

var errOtherContent = errors.New("its content is not what the run's journal records")

func (v *lockedMirror) contentKey(c change) string {
	return path.Join(v.run, contentsFolder, c.Content)
}

// namedKey is where people and other programs find a file. Executors read it only for a change that is not ByContent.
func (v *lockedMirror) namedKey(name string) string { return path.Join(v.run, workFolder, name) }

// fetchContent returns a new file with the content that a change records. It returns "" if a
// writer that stores by name has removed the file, and has yet to say so in the journal.
func (v *lockedMirror) fetchContent(ctx context.Context, c change) (part string, _ error) {
	key := v.namedKey(c.Name)
	if c.ByContent {
		key = v.contentKey(c)
	}
	part, err := v.download(ctx, key)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !c.ByContent:
		return "", nil
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: the bucket has lost the object %s", c.Name, key)
	case err != nil:
		return "", err
	case hex.EncodeToString(digest(os.Open(part))) != c.Content:
		_ = os.Remove(part)
		return "", fmt.Errorf("%s: the object %s is damaged: %w", c.Name, key, errOtherContent)
	}
	return part, nil
}

// sendContents uploads the changed files under their content hashes. It deletes from changes any file that a
// running attempt has since changed or removed, because that attempt will send it.
func (v *lockedMirror) sendContents(ctx context.Context, changes map[string]knownFile) error {
	stale, err := v.uploadAll(ctx, changes, v.contentKey)
	for _, name := range stale {
		delete(changes, name)
	}
	return err
}

// publish applies changes that are in the journal to the objects that are stored under the files' own names.
func (v *lockedMirror) publish(ctx context.Context, changes map[string]knownFile) error {
	// Some servers cannot hold a file and a folder of one name, so what was a file goes first.
	for name, k := range changes {
		old, had := v.files[name]
		if had && old.isFile() && !old.fromBundle && !k.isFile() {
			if err := v.deleteObject(ctx, v.namedKey(name)); err != nil {
				return err
			}
		}
	}
	_, err := v.uploadAll(ctx, changes, func(c change) string { return v.namedKey(c.Name) })
	return err
}

// uploadAll uploads the changed files, and returns the names of those that have changed again since the scan.
func (v *lockedMirror) uploadAll(ctx context.Context, changes map[string]knownFile, keyOf func(change) string) (stale []string, _ error) {
	staleNames := make(chan string, len(changes))
	var uploads errgroup.Group
	uploads.SetLimit(maxTransfers)
	for name, k := range changes {
		if !k.isFile() {
			continue
		}
		uploads.Go(func() error {
			err := v.uploadChecked(ctx, keyOf(k.change), k.change)
			if errors.Is(err, errOtherContent) {
				staleNames <- name
				return nil
			}
			return err
		})
	}
	err := uploads.Wait()
	close(staleNames)
	for name := range staleNames {
		stale = append(stale, name)
	}
	return stale, err
}

// uploadChecked stores nothing unless the file has the content that the change records.
func (v *lockedMirror) uploadChecked(ctx context.Context, key string, c change) error {
	return v.withRetry(ctx, func() error {
		file, err := v.root.Open(c.Name)
		if errors.Is(err, fs.ErrNotExist) {
			return errOtherContent
		} else if err != nil {
			return err
		}
		defer file.Close()
		return s3.Write(ctx, v.bucket, key, blob.WriterOptions{}, func(out io.Writer) error {
			sum := sha256.New()
			if _, err := io.Copy(io.MultiWriter(out, sum), file); err != nil {
				return err
			}
			if hex.EncodeToString(sum.Sum(nil)) != c.Content {
				return errOtherContent
			}
			return nil
		})
	})
}
