package deploy

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/data/location/local"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
)

// ParseDraft reads and checks a draft in the folder of its base or, without one, in the folder that is served.
// Its error is of type [workflow.Problems] if the fault is in the draft.
func (d *Deployer) ParseDraft(ctx context.Context, draft api.Draft) (w *workflow.Workflow, err error) {
	id := "draft"
	var folder record.Folder
	if d.Served != nil {
		folder = d.Served.Root
	}
	if draft.Base != "" {
		if _, err := d.Workflows.Source(ctx, draft.Base); err != nil {
			return nil, refusal.OrNotFound("version", draft.Base, err)
		}
		base, err := d.Workflows.Definition(ctx, draft.Base)
		if err != nil {
			return nil, err
		}
		id = base.ID
		folder = base.Folder
	}
	w, err = d.parseIn(ctx, folder, id, []byte(draft.Source))
	if err != nil {
		return nil, err
	}
	return w, d.checkAll(ctx, w)
}

func (d *Deployer) parseIn(ctx context.Context, folder record.Folder, id string, text []byte) (*workflow.Workflow, error) {
	switch {
	case folder.Bundle != "":
		archive, err := d.Artifacts.Get(ctx, folder.Bundle)
		if err != nil {
			return nil, err
		}
		files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
		if err != nil {
			return nil, err
		}
		return workflow.Project{Files: files, Root: record.Folder{Bundle: folder.Bundle}}.ParseIn(folder.Path, id, text)
	case folder.Path != "":
		return workflow.Project{Files: os.DirFS(folder.Path), Root: folder}.ParseIn(".", id, text)
	default:
		return d.parseAlone(ctx, id, text)
	}
}

// parseAlone checks a definition that came without its folder, against the deployed operators.
// Its error is of type [workflow.Problems], unless those could not be read.
func (d *Deployer) parseAlone(ctx context.Context, id string, text []byte) (*workflow.Workflow, error) {
	var readErr error
	w, err := workflow.Parse(workflow.File{Name: id, ID: id, Text: text, Operators: func() (deployed workflow.Operators) {
		deployed.Catalogue, readErr = d.Workflows.Operators(ctx)
		return deployed
	}})
	if readErr != nil {
		return nil, readErr
	}
	return w, err
}

// DeployDraft deploys what ParseDraft returned, unless the deployed version is another than the draft's base.
func (d *Deployer) DeployDraft(ctx context.Context, w *workflow.Workflow, base string) error {
	deployment := store.Deployment{Workflows: []*workflow.Workflow{w}, Origin: store.FromAPI}
	deployed, err := d.Workflows.Workflow(ctx, w.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return err
	case deployed.Version != base:
		return refusal.Conflict("the deployed %s is not the one that this draft was made from; give the draft another id, or open %[1]s afresh", w.ID)
	case deployed.Origin == store.FromFolder:
		if err := d.saveInFolder(ctx, deployed, w); err != nil {
			return err
		}
		deployment.Origin = store.FromFolder
	}
	_, err = d.apply(ctx, deployment)
	return err
}

// saveInFolder changes the file that a served workflow comes from, or its next reload would undo the deployment.
func (d *Deployer) saveInFolder(ctx context.Context, deployed store.Deployed, w *workflow.Workflow) error {
	loaded, err := d.Workflows.Source(ctx, deployed.Version)
	if err != nil {
		return err
	}
	var file string
	if d.Served != nil {
		file = d.Served.Scan().Files[w.ID]
	}
	onDisk, err := os.ReadFile(file)
	isUnchanged := err == nil && string(onDisk) == loaded
	if !isUnchanged || strings.EqualFold(filepath.Ext(file), ".json") {
		return refusal.Conflict("the file of %s has changed, is JSON, or is out of this gateway's reach; download the draft, and save it yourself", w.ID)
	}
	err = local.ReplaceFile(file, func(out io.Writer) error {
		_, err := io.WriteString(out, w.Source)
		return err
	})
	if err != nil {
		return refusal.Conflict("cannot save the workflow's file: %v", err)
	}
	return nil
}
