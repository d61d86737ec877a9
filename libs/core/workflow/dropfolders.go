package workflow

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// dropFolders lists the folders of the project, besides those above a workflow's own file, that it watches
// for files or moves them to. Others write what is in them, so none of that may be taken for a workflow.
func (p Project) dropFolders(w *Workflow) (folders []string) {
	if len(w.FileTriggers()) == 0 || p.Root.Bundle != "" {
		return nil
	}
	for _, folder := range slices.Concat(w.watchedFolders(), w.archiveFolders()) {
		name, err := filepath.Rel(p.Root.Path, folder)
		holdsWorkflow := strings.HasPrefix(w.Folder.Path+"/", strings.TrimSuffix(folder, "/")+"/")
		if err == nil && filepath.IsLocal(name) && !holdsWorkflow {
			folders = append(folders, name)
		}
	}
	return folders
}

// watchedFolders has each local pattern's first folder, the one before any wildcard.
func (w *Workflow) watchedFolders() (folders []string) {
	for _, trigger := range w.FileTriggers() {
		if place, glob := trigger.split(); place == "" {
			folders = append(folders, path.Dir(exampleOfGlob(tasks.LiteralPrefix(glob))))
		}
	}
	return folders
}

// archiveFolders has the local folders that tasks move or copy files to, as far as they come before any tag.
func (w *Workflow) archiveFolders() (folders []string) {
	for _, task := range w.Tasks {
		if !task.Kind.HandlesFiles() {
			continue
		}
		fields, _ := template.FromJSON(task.Fields) // Fields is an object
		written, _ := fields.(*template.Dict).Get("to")
		to, isText := written.(string)
		if !isText || strings.Contains(to, "://") {
			continue
		}
		to, _, _ = strings.Cut(to, "{")
		folder := path.Dir(to)
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(w.Folder.Path, folder)
		}
		folders = append(folders, folder)
	}
	return folders
}
