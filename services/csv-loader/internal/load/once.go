package load

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/handlers/load"
)

// keepNewFiles leaves out of source the files that the table has taken, and reports whether any is left.
func (j *job) keepNewFiles(ctx context.Context, source *files.Source, target *load.Target) (bool, error) {
	part := ""
	if picker, ok := j.whole.(tasks.PartPicker); ok {
		part = picker.Part()
	}
	var candidates []load.File
	for _, member := range source.Members() {
		content, err := hashOf(member)
		if err != nil {
			return false, fmt.Errorf("%s: %w", member.Name, source.Explain(err))
		}
		candidates = append(candidates, load.File{Name: member.ShortName, Content: content, Part: part})
	}
	chosen, err := target.NewFiles(ctx, candidates)
	source.Keep(chosen)
	return len(chosen) > 0, err
}

// hashOf goes by what a packed file holds, since packing the same file again gives other bytes.
func hashOf(file archive.File) (string, error) {
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}
