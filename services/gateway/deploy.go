package gateway

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const (
	// maxHeldDefinitions is how much of a bundle's workflows stays in memory. The rest is read again when it is stored.
	maxHeldDefinitions = 48 << 20
	maxBundleFiles     = 100_000
)

func (g *gateway) deploy(ctx context.Context, in *struct {
	Prune    bool   `query:"prune" doc:"Also removes the workflows that the bundle does not have."`
	DryRun   bool   `query:"dry_run" doc:"Only says what would change."`
	Revision string `query:"revision" maxLength:"200" doc:"A label to keep, such as a commit."`
	RawBody  []byte `contentType:"application/zip"`
},
) (*reply[api.Deployment], error) {
	files, err := openBundle(in.RawBody)
	if err != nil {
		return nil, invalid(err)
	}
	const folder = "bundles"
	key := artifact.Key(folder, in.RawBody)
	contents := workflow.Project{Files: files, Root: record.Folder{Bundle: key}, MaxHeld: maxHeldDefinitions}.Scan()
	if len(contents.Problems) > 0 {
		return nil, refuse(contents.Problems)
	}
	workflows := contents.Workflows
	if len(workflows)+len(contents.Operators) == 0 {
		return nil, invalid(errors.New("the bundle has no workflow"))
	}
	if err := g.checkRunnable(ctx, workflows); err != nil {
		return nil, err
	}
	deedOf(ctx).settled = in.DryRun
	if in.DryRun {
		preview, err := g.previewDeployment(ctx, workflows, in.Prune)
		return &reply[api.Deployment]{preview}, err
	}
	if err := g.store.NoteBundle(ctx, key); err != nil {
		return nil, err
	}
	if _, err := g.artifacts.Put(ctx, folder, in.RawBody); err != nil {
		return nil, err
	}
	defer g.refreshAwaits(ctx)
	defer g.bus.PostNews()
	deployment := store.Deployment{Workflows: workflows, Operators: contents.Operators, Origin: store.FromAPI, Revision: in.Revision}
	if in.Prune {
		deployment.Prune = []store.Origin{store.FromAPI, store.FromFolder}
	}
	outcome, err := g.store.Deploy(ctx, deployment)
	deedOf(ctx).Target, deedOf(ctx).Detail = in.Revision, fmt.Sprintf("changed %v, removed %v", outcome.Changed, outcome.Pruned)
	done := api.Deployment{Operators: contents.Operators.Names(), Changed: outcome.Changed, Pruned: outcome.Pruned}
	for _, w := range workflows {
		done.Workflows = append(done.Workflows, w.ID)
	}
	return &reply[api.Deployment]{done}, err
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
