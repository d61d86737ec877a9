package deploy

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	_ "github.com/sluice-workflows/sluice/libs/compat/dave" // a deployed folder may have DAVE's operators
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
)

const (
	// maxHeldDefinitions is how much of a bundle's workflows stays in memory. The rest is read again when it is stored.
	maxHeldDefinitions = 48 << 20
	maxBundleFiles     = 100_000
)

// A Bundle is a folder's workflows and files, as a zip file.
type Bundle struct {
	Archive []byte
	// Revision is a label to keep, such as a commit.
	Revision string
	// Prune also removes the workflows that the bundle does not have.
	Prune bool
	// DryRun only says what would change.
	DryRun bool
}

// DeployBundle deploys all of a bundle's workflows and operators, or none.
func (d *Deployer) DeployBundle(ctx context.Context, bundle Bundle) (done api.Deployment, _ error) {
	files, err := openBundle(bundle.Archive)
	if err != nil {
		return done, refusal.Invalid("%v", err)
	}
	const folder = "bundles"
	key := artifact.Key(folder, bundle.Archive)
	contents := workflow.Project{Files: files, Root: record.Folder{Bundle: key}, MaxHeld: maxHeldDefinitions}.Scan()
	if len(contents.Problems) > 0 {
		return done, contents.Problems
	}
	if len(contents.Workflows)+len(contents.Operators) == 0 {
		return done, refusal.Invalid("the bundle has no workflow")
	}
	if err := d.checkAll(ctx, contents.Workflows...); err != nil {
		return done, err
	}
	if bundle.DryRun {
		return d.previewDeployment(ctx, contents.Workflows, bundle.Prune)
	}
	if err := d.Deployments.RegisterBundle(ctx, key); err != nil {
		return done, err
	}
	if _, err := d.Artifacts.Put(ctx, folder, bundle.Archive); err != nil {
		return done, err
	}
	deployment := store.Deployment{Workflows: contents.Workflows, Operators: contents.Operators, Origin: store.FromAPI, Revision: bundle.Revision}
	if bundle.Prune {
		deployment.Prune = []store.Origin{store.FromAPI, store.FromFolder}
	}
	difference, err := d.apply(ctx, deployment)
	done = api.Deployment{Operators: contents.Operators.Names(), Changed: difference.Changed, Pruned: difference.Pruned}
	for _, w := range contents.Workflows {
		done.Workflows = append(done.Workflows, w.ID)
	}
	return done, err
}

// openBundle refuses now whatever a worker could not unpack later.
func openBundle(archive []byte) (fs.FS, error) {
	// Opening it holds every entry of its directory, so they are counted first, by the mark that starts each.
	if bytes.Count(archive, []byte("PK\x01\x02")) > maxBundleFiles {
		return nil, fmt.Errorf("the bundle is over the limit of %d files", maxBundleFiles)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("a bundle must be a zip file: %w", err)
	}
	room := uint64(api.MaxUnpackedSize)
	for _, file := range files.File {
		switch {
		case file.Mode().IsDir():
			continue
		case !file.Mode().IsRegular() || !fs.ValidPath(file.Name):
			return nil, fmt.Errorf("%s: a bundle holds only plain files, under relative paths", file.Name)
		case file.UncompressedSize64 > room:
			return nil, fmt.Errorf("unpacked, the bundle is over the limit of %d MB", api.MaxUnpackedSize/1_000_000)
		}
		room -= file.UncompressedSize64
		content, err := file.Open()
		if err == nil {
			_, err = io.CopyN(io.Discard, content, api.MaxUnpackedSize+1)
			_ = content.Close() // which lets the next file have its decompressor
		}
		if !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return files, nil
}
