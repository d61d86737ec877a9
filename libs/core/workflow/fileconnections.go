package workflow

import (
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// connectionsOfFiles lists where the files may be that templates give to a task's paths: on a connection that a
// trigger or an earlier task names. It also notes where those in the task's own output may be.
func (l *loader) connectionsOfFiles(d *draft) []string {
	var given, named []string
	for _, field := range d.Kind.Fields() {
		n := d.fields[field.Name]
		if n == nil || !tasks.HoldsPaths(field.Type) && field.PathKeys == nil {
			continue
		}
		written := n.Value(true)
		named = append(named, field.FileConnectionsIn(written)...)
		for _, path := range field.PathsIn(written) {
			if source, _ := path.(string); mayGiveFile(source) {
				given = append(given, l.connectionsGivenBy(d, source)...)
			}
		}
	}
	d.fileConnections = slices.Concat(named, given)
	if slices.ContainsFunc(d.fileConnections, func(id string) bool { return id != "" }) {
		d.Format = 2 // an older executor would take the mapping for a name
	}
	if !d.Kind.FindsFiles() && d.Kind.Output == tasks.PlainOutput { // it may pass on what it reads
		d.fileConnections = append(d.fileConnections, l.connectionsReadBy(d)...)
	}
	d.fileConnections = distinct(d.fileConnections)
	return given
}

// mayGiveFile reports whether a template has no text around its tags, which would make text of its value.
func mayGiveFile(source string) bool {
	source = strings.TrimSpace(source)
	return template.HasTags(source) && strings.HasPrefix(source, "{") && strings.HasSuffix(source, "}")
}

// connectionsGivenBy lists those of the files that one of a task's templates can read.
func (l *loader) connectionsGivenBy(d *draft, source string) []string {
	parsed, err := template.Parse(source)
	if err != nil {
		return nil // it has been reported
	}
	var ids []string
	for _, ref := range parsed.Refs() {
		switch root := ref.Path[0]; {
		case root == "event":
			ids = append(ids, l.connectionsIn(Uses{Event: true})...)
		case root == "item" && d.ForEach != nil:
			ids = append(ids, l.connectionsIn(d.ForEach.Uses)...)
		case root == "tasks" && len(ref.Path) > 1:
			ids = append(ids, l.connectionsIn(Uses{Outputs: ref.Path[1:2]})...)
		case root == "tasks", root == "macros", l.macros[root] != nil:
			ids = append(ids, l.connectionsReadBy(d)...)
		}
	}
	return ids
}

// connectionsReadBy lists those of the files that any of a task's templates can read.
func (l *loader) connectionsReadBy(d *draft) []string {
	ids := l.connectionsIn(d.Uses)
	if d.ForEach != nil {
		ids = append(ids, l.connectionsIn(d.ForEach.Uses)...)
	}
	return ids
}

// connectionsIn lists those of the files in the event and the outputs that are used.
func (l *loader) connectionsIn(uses Uses) []string {
	var ids []string
	if uses.Event {
		for _, trigger := range l.workflow.FileTriggers() {
			ids = append(ids, trigger.Connection)
		}
	}
	for _, name := range uses.Outputs {
		if upstream := l.drafts[name]; upstream != nil {
			ids = append(ids, upstream.fileConnections...)
		}
	}
	return ids
}
