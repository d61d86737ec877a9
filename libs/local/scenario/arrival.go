package scenario

import (
	"cmp"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/eval"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// An Arrival is a file that is offered to the workflow's `on: files`.
type Arrival struct {
	// Name is the file's name, after as many of its folders as the pattern has wildcards in.
	Name string
	Size int64
	// Modified is the run's date if it is zero.
	Modified time.Time
}

func (r *reader) arrival(n *node) *Arrival {
	arrival := &Arrival{}
	if len(r.Workflow.FileTriggers()) == 0 {
		r.refuse(n, "%s does not start on files", r.Workflow.ID)
	}
	readName := func(n *node) { arrival.Name = r.text(n) }
	if len(n.Keys) == 0 {
		readName(n)
		return arrival
	}
	r.mapping(n, "a file",
		key{"name", readName},
		key{"size", func(n *node) { arrival.Size = int64(r.count(n)) }},
		key{"modified", func(n *node) {
			var err error
			arrival.Modified, err = r.Workflow.ParseDate(r.text(n))
			if err != nil {
				r.refuse(n, "modified: %v", err)
			}
		}})
	if arrival.Name == "" {
		r.refuse(n, "a file needs a name")
	}
	return arrival
}

// event is the one that the first trigger to match the file would make. It is nil if none does.
func (a *Arrival) event(w *workflow.Workflow, now time.Time) (*store.Event, error) {
	for _, trigger := range w.FileTriggers() {
		filePath := trigger.PathOf(a.Name)
		if !trigger.Takes(filePath) {
			continue
		}
		file := tasks.File{
			Name: path.Base(filePath), Size: a.Size, Uncounted: true, Connection: trigger.Connection, Path: filePath,
			URI: uriOf(trigger.WatchedFiles, filePath), Modified: cmp.Or(a.Modified, now), Version: "1",
		}
		if trigger.Connection == "" && !strings.HasPrefix(file.URI, "file:") {
			file.Path = file.URI
		}
		value, _ := template.ToJSON(file.Value()) // it holds only text and numbers
		event, err := eval.FileEvent(trigger.WatchedFiles, value, now)
		return &event, err
	}
	return nil, nil
}

// uriOf makes one up for a file on a connection, whose server a scenario need not know.
func uriOf(watched workflow.WatchedFiles, filePath string) string {
	address := &url.URL{Scheme: "file"}
	if watched.Connection != "" {
		address = &url.URL{Scheme: "sftp", Host: watched.Connection}
	} else if written, err := url.Parse(watched.Path); err == nil && written.Scheme != "" {
		address = written
	}
	address.Path = path.Join("/", filePath)
	address.RawPath = ""
	return address.String()
}
