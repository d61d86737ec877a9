package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/local/home"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const (
	// settleTime lets an editor or a checkout finish writing.
	settleTime = 150 * time.Millisecond
	// reloadRetry paces attempts while the database is away.
	reloadRetry = 2 * time.Second
	// rootCheck paces the look at the folder itself, since nothing watches one that has yet to be made again.
	rootCheck = 500 * time.Millisecond
)

// A reloader keeps a folder's workflows deployed.
type reloader struct {
	project workflow.Project
	state   *store.Store
	// home is not watched, in case it lies in the folder.
	home    home.Home
	out     io.Writer
	watcher *fsnotify.Watcher
	// root is the folder that is watched, or nil while there is none.
	root fs.FileInfo
	// files has the file that each served workflow last came from, by id.
	files map[string]string
	// contents is the last scan, and deployed has, by id, the workflows that have been stored.
	contents workflow.Contents
	deployed map[string]*workflow.Workflow
	// lastProblems keeps a file that tasks write from repeating them.
	lastProblems string
	loaded       bool
	// lacksPools tells that a workflow may load once someone has made its pool.
	lacksPools bool
}

func newReloader(project workflow.Project, state *store.Store, dir home.Home, out io.Writer) (*reloader, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", project.Label, err)
	}
	return &reloader{project: project, state: state, home: dir, out: out, watcher: watcher}, nil
}

func (r *reloader) close() { _ = r.watcher.Close() }

// reload deploys the workflows that are right. One whose file has gone wrong keeps its last
// good version, so nothing is removed while any file has a problem.
func (r *reloader) reload(ctx context.Context) error {
	r.watchFolders()
	contents := r.project.Rescan(r.contents)
	r.contents = contents
	emptied, err := r.emptied(ctx, contents)
	if err != nil {
		return fmt.Errorf("deploy %s: %w", r.project.Label, err)
	}
	workflows, unfit, err := r.state.CheckNeeds(ctx, contents.Workflows)
	if err != nil {
		return fmt.Errorf("deploy %s: %w", r.project.Label, err)
	}
	problems := slices.Concat(contents.Problems, emptied, unfit)
	r.lacksPools = len(unfit) > 0
	done, err := r.deploy(ctx, workflows, len(problems) == 0)
	if err != nil {
		return fmt.Errorf("deploy %s: %w", r.project.Label, err)
	}
	for _, id := range done.Pruned {
		delete(r.files, id)
		fmt.Fprintf(r.out, "Removed the workflow %s: no file in %s defines it.\n", id, r.project.Label)
	}
	if problems.Error() == r.lastProblems && r.loaded && len(done.Changed)+len(done.Pruned) == 0 {
		return nil
	}
	if err := r.state.SetLoadProblems(ctx, problems); err != nil {
		return fmt.Errorf("deploy %s: %w", r.project.Label, err)
	}
	r.lastProblems = problems.Error()
	r.loaded = true
	if len(problems) > 0 {
		fmt.Fprintln(r.out, problems)
	}
	fmt.Fprintf(r.out, "Loaded %s from %s.\n", texttable.Count(len(workflows), "workflow"), r.project.Root.Path)
	return nil
}

// deploy sends only the workflows that have changed, or that someone has since replaced or removed.
func (r *reloader) deploy(ctx context.Context, workflows []*workflow.Workflow, prune bool) (store.Difference, error) {
	current, err := r.state.FindWorkflows(ctx, store.WorkflowFilter{})
	if err != nil {
		return store.Difference{}, err
	}
	origins := make(map[string]store.Origin, len(current))
	for _, d := range current {
		origins[d.ID] = d.Origin
	}
	deployment := store.Deployment{Operators: r.contents.Operators, Origin: store.FromFolder}
	if prune {
		deployment.Prune = []store.Origin{store.FromFolder}
	}
	deployed := make(map[string]*workflow.Workflow, len(workflows))
	for _, w := range workflows {
		deployed[w.ID] = w
		if r.deployed[w.ID] == w && origins[w.ID] == store.FromFolder {
			deployment.Keep = append(deployment.Keep, w.ID)
		} else {
			deployment.Workflows = append(deployment.Workflows, w)
		}
	}
	done, err := r.state.Deploy(ctx, deployment)
	if err == nil {
		r.deployed = deployed
		_, _ = r.state.RefreshAwaits(ctx) // the gateway tries again within a minute
	}
	return done, err
}

// emptied makes a problem of each file that held a workflow, and is still there but holds none.
// A save that failed looks like that, and must not remove the workflow.
func (r *reloader) emptied(ctx context.Context, contents workflow.Contents) (problems workflow.Problems, err error) {
	if r.files == nil {
		r.files, err = r.emptiedBeforeStart(ctx, contents.Blank)
		if err != nil {
			return nil, err
		}
	}
	maps.Copy(r.files, contents.Files)
	for _, id := range slices.Sorted(maps.Keys(r.files)) {
		if contents.Files[id] == "" && slices.Contains(contents.Others, r.files[id]) {
			problems = append(problems, workflow.Problem{
				Place:   workflow.Place{File: r.files[id], Line: 1, Column: 1},
				Message: fmt.Sprintf("the file has no tasks, so %s keeps its last good version; to remove the workflow, remove the file", id),
			})
		}
	}
	return problems, nil
}

// emptiedBeforeStart goes by name, since the database does not know a workflow's file.
func (r *reloader) emptiedBeforeStart(ctx context.Context, blank []string) (map[string]string, error) {
	files := map[string]string{}
	for _, file := range blank {
		id := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
		if _, err := r.state.Workflow(ctx, id); err == nil {
			files[id] = file
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return files, nil
}

// rootReplaced reports whether the folder's path has come to name another folder, or none.
func (r *reloader) rootReplaced() bool {
	now, _ := os.Stat(r.project.Root.Path)
	return (now != nil || r.root != nil) && !os.SameFile(now, r.root)
}

func (r *reloader) watchFolders() {
	if r.rootReplaced() {
		for _, path := range r.watcher.WatchList() {
			_ = r.watcher.Remove(path)
		}
		r.root, _ = os.Stat(r.project.Root.Path)
	}
	_ = fs.WalkDir(r.project.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil // loading reports what cannot be read
		}
		path := filepath.Join(r.project.Root.Path, name)
		if name != "." && (workflow.Ignored(entry.Name()) || path == string(r.home)) {
			return fs.SkipDir
		}
		if err := r.watcher.Add(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			fmt.Fprintf(r.out, "Changes in %s will not be noticed: %v\n", path, err)
			return fs.SkipAll
		}
		return nil
	})
}

// watch reloads soon after each change, until ctx ends.
func (r *reloader) watch(ctx context.Context) {
	var due <-chan time.Time
	checks := time.Tick(rootCheck)
	for {
		changed := false
		select {
		case <-ctx.Done():
			return
		case event := <-r.watcher.Events:
			changed = event.Op != fsnotify.Chmod
		case lost := <-r.watcher.Errors:
			changed = lost != nil
		case <-checks:
			changed = r.rootReplaced() || r.lacksPools
		case <-due:
			due = nil
			if err := r.reload(ctx); err != nil && ctx.Err() == nil {
				fmt.Fprintln(r.out, err)
				due = time.After(reloadRetry)
			}
		}
		if changed && due == nil {
			due = time.After(settleTime)
		}
	}
}
