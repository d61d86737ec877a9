package workflow

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

var (
	fileNameTag = regexp.MustCompile(`\{\{\s*event\.data\.file\.name\s*\}\}`)
	anyTag      = regexp.MustCompile(`\{\{.*?\}\}`)
)

// refuseFileLoops refuses a task that writes a file which one of the workflow's own patterns takes,
// since each run would then start the next. It goes by an example of what the task writes.
func (l *loader) refuseFileLoops() {
	for _, name := range l.taskNames {
		d := l.drafts[name]
		written := d.destination()
		var to tasks.Path
		if written == nil || to.Set(written.Value(true)) != nil {
			continue
		}
		for _, trigger := range l.workflow.FileTriggers() {
			if l.leadsBack(to, trigger.WatchedFiles) {
				l.problems.Add(written.Place, "task %s writes files that %s matches, so each run would start another; "+
					"write them to a folder, or under names, that the pattern does not match", d.Name, trigger)
			}
		}
	}
}

// destination is the field that says where a task writes files, if it has one.
func (d *draft) destination() *node {
	switch {
	case d.Kind == nil:
		return nil
	case d.Kind.HandlesFiles():
		return d.fields["to"]
	case d.Kind.ExportsFile():
		return d.fields["path"]
	default:
		return nil
	}
}

func (l *loader) leadsBack(to tasks.Path, watched WatchedFiles) bool {
	// A tag at the start may give any folder, and a block any text.
	if strings.HasPrefix(to.Path, "{{") || strings.Contains(to.Path, "{%") {
		return false
	}
	watchedPlace, glob := watched.split()
	name := path.Base(exampleOfGlob(glob))
	if strings.HasSuffix(to.Path, "/") {
		to.Path += name
	}
	to.Path = anyTag.ReplaceAllLiteralString(fileNameTag.ReplaceAllLiteralString(to.Path, name), "x")
	place, file := to.Split()
	if place == "" && !filepath.IsAbs(file) && l.file.Folder.Bundle == "" {
		file = filepath.Join(l.file.Folder.Path, file)
	}
	if strings.HasSuffix(file, "/") { // of a URL with a query
		file += name
	}
	return place == watchedPlace && watched.Takes(path.Clean(file))
}
