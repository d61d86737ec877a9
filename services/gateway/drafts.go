package gateway

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/data/location/local"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
)

// routeDrafts needs Deploy even for a check, since that reads the files which a draft names.
func (g *gateway) routeDrafts(a huma.API) {
	deploy := needs(access.Deploy)
	size := limit(3 * workflow.MaxSize)
	route(g, a, "POST /drafts/check", "Check a draft", g.checkDraft, deploy, size)
	route(g, a, "POST /drafts/run", "Run a draft", g.runDraft, deploy, size)
	route(g, a, "POST /drafts/deploy", "Deploy a draft", g.deployDraft, deploy, size)
}

type draftInput struct{ Body api.Draft }

// parseDraft reads a draft in the folder of its base or, without one, in the folder that is served.
// Its error is of type [workflow.Problems] if the fault is in the draft.
func (g *gateway) parseDraft(ctx context.Context, draft api.Draft) (w *workflow.Workflow, err error) {
	id, folder := "draft", record.Folder{}
	if g.Served != nil {
		folder = g.Served.Root
	}
	if draft.Base != "" {
		if _, err := g.store.Source(ctx, draft.Base); err != nil {
			return nil, orNo("version", draft.Base, err)
		}
		base, err := g.store.Definition(ctx, draft.Base)
		if err != nil {
			return nil, err
		}
		id = base.ID
		folder = base.Folder
	}
	w, err = g.parseIn(ctx, folder, id, []byte(draft.Source))
	if err != nil {
		return nil, err
	}
	_, problems, err := g.store.CheckNeeds(ctx, []*workflow.Workflow{w})
	if len(problems) > 0 {
		return nil, problems
	}
	if err != nil {
		return nil, err
	}
	return w, g.checkSchedulers(ctx, []*workflow.Workflow{w})
}

func (g *gateway) parseIn(ctx context.Context, folder record.Folder, id string, text []byte) (*workflow.Workflow, error) {
	switch {
	case folder.Bundle != "":
		archive, err := g.artifacts.Get(ctx, folder.Bundle)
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
		return g.parseAlone(ctx, id, text)
	}
}

func (g *gateway) checkDraft(ctx context.Context, in *draftInput) (*reply[api.Verdict], error) {
	deedOf(ctx).settled = true
	w, err := g.parseDraft(ctx, in.Body)
	if problems, ok := errors.AsType[workflow.Problems](err); ok {
		return &reply[api.Verdict]{api.Verdict{Problems: problems, Blocks: []api.Block{}}}, nil
	} else if err != nil {
		return nil, err
	}
	return &reply[api.Verdict]{api.Verdict{Problems: workflow.Problems{}, Blocks: blocksOf(w)}}, nil
}

func (g *gateway) runDraft(ctx context.Context, in *draftInput) (*reply[*api.Run], error) {
	w, err := g.parseDraft(ctx, in.Body)
	if err != nil {
		return nil, err
	}
	deedOf(ctx).Target = w.ID
	version, err := g.store.SaveVersion(ctx, w)
	if err != nil {
		return nil, err
	}
	run, err := g.newRun(ctx, uuid.Must(uuid.NewV7()), version, &api.Trigger{})
	if err != nil {
		return nil, err
	}
	if _, err := g.submit(ctx, store.Submission{Run: run}); err != nil {
		return nil, err
	}
	started, err := g.newPresenter(api.DetailStates).run(ctx, &store.Snapshot{Run: run})
	return &reply[*api.Run]{started}, err
}

func (g *gateway) deployDraft(ctx context.Context, in *draftInput) (*reply[api.Workflow], error) {
	w, err := g.parseDraft(ctx, in.Body)
	if err != nil {
		return nil, err
	}
	deedOf(ctx).Target = w.ID
	switch deployed, err := g.store.Workflow(ctx, w.ID); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return nil, err
	case deployed.Version != in.Body.Base:
		return nil, huma.Error409Conflict(fmt.Sprintf("the deployed %s is not the one that this draft was made from; give the draft another id, or open %[1]s afresh", w.ID))
	case deployed.Origin == store.FromFolder:
		if err := g.saveInFolder(ctx, deployed, w); err != nil {
			return nil, err
		}
		return g.deployAlone(ctx, w, store.FromFolder)
	}
	return g.deployAlone(ctx, w, store.FromAPI)
}

// saveInFolder changes the file that a served workflow comes from, or its next reload would undo the deployment.
func (g *gateway) saveInFolder(ctx context.Context, deployed store.Deployed, w *workflow.Workflow) error {
	loaded, err := g.store.Source(ctx, deployed.Version)
	if err != nil {
		return err
	}
	var file string
	if g.Served != nil {
		file = g.Served.Scan().Files[w.ID]
	}
	if onDisk, err := os.ReadFile(file); err != nil || string(onDisk) != loaded || strings.HasSuffix(strings.ToLower(file), ".json") {
		return huma.Error409Conflict(fmt.Sprintf("the file of %s has changed, is JSON, or is out of this gateway's reach; download the draft, and save it yourself", w.ID))
	}
	err = local.ReplaceFile(file, func(out io.Writer) error {
		_, err := io.WriteString(out, w.Source)
		return err
	})
	if err != nil {
		return huma.Error409Conflict("cannot save the workflow's file: " + err.Error())
	}
	return nil
}
