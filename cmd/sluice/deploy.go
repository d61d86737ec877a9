package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/api"
	"github.com/sluice-workflows/sluice/libs/texttable"
	"github.com/sluice-workflows/sluice/libs/workflow"
)

func newDeployCommand() *cobra.Command {
	var prune, dryRun bool
	var revision string
	command := &cobra.Command{
		Use:   "deploy DIR",
		Short: "Send a folder's workflows and files to the server",
		Long: "Send DIR to the server as one bundle, less the files whose names start with a dot.\n" +
			"All its workflows go live at once, or none does. Runs under way keep the bundle that they began with.",
		Args: takes("DIR"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			bundle, err := packBundle(args[0])
			if err != nil {
				return invalidError{err}
			}
			done, err := client.Deploy(command.Context(), bundle, url.Values{"prune": {strconv.FormatBool(prune)}, "revision": {revision}, "dry_run": {strconv.FormatBool(dryRun)}})
			if err != nil {
				return err
			}
			if dryRun {
				return printEither(command, done, "%s", describePreview(done))
			}
			summary := fmt.Sprintf("Deployed %s.", texttable.Count(len(done.Workflows), "workflow"))
			if len(done.Operators) > 0 {
				summary = strings.TrimSuffix(summary, ".") + " and " + texttable.Count(len(done.Operators), "operator") + "."
			}
			if len(done.Pruned) > 0 {
				summary += " Removed " + strings.Join(done.Pruned, ", ") + "."
			}
			return printEither(command, done, "%s", summary)
		}),
	}
	command.Flags().BoolVar(&prune, "prune", false, "also remove the server's other workflows")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only show which workflows and coming runs would change")
	command.Flags().StringVar(&revision, "revision", "", "a label to keep with the workflows, such as a commit")
	return withJSON(command)
}

func describePreview(preview *api.Deployment) string {
	var lines []string
	add := func(format string, words []string) {
		if len(words) > 0 {
			lines = append(lines, fmt.Sprintf(format, strings.Join(words, ", ")))
		}
	}
	times := func(all []*api.Time) (words []string) {
		for _, t := range all {
			words = append(words, t.Std().Local().Format(time.DateTime+" MST"))
		}
		return words
	}
	for _, change := range preview.Preview {
		lines = append(lines, change.Workflow+" would be "+change.Change)
		add("  new tasks: %s", change.TasksAdded)
		add("  changed tasks: %s", change.TasksChanged)
		add("  removed tasks: %s", change.TasksRemoved)
		if change.DueAtOnce > 0 {
			lines = append(lines, "  due at once: "+texttable.Count(change.DueAtOnce, "run"))
		}
		add("  would now run at %s …", times(change.RunsAdded))
		add("  would no longer run at %s …", times(change.RunsDropped))
		if change.Unfinished > 0 {
			lines = append(lines, "  under way, on the old version: "+texttable.Count(change.Unfinished, "run"))
		}
	}
	return strings.Join(append(lines, fmt.Sprintf("Nothing was deployed. %s would change.", texttable.Count(len(preview.Preview), "definition"))), "\n")
}

// packBundle leaves out the files' times, so that the same files always make the same bundle.
func packBundle(dir string) ([]byte, error) {
	project, err := workflow.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	if _, err := loadPath(dir); err != nil {
		return nil, err
	}
	var bundle bytes.Buffer
	archive := zip.NewWriter(&bundle)
	room := int64(api.MaxUnpackedSize)
	err = fs.WalkDir(project.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != "." && workflow.Ignored(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || workflow.Ignored(entry.Name()):
			return nil
		}
		info, err := fs.Stat(project.Files, name)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file, so it cannot be deployed", name)
		}
		if room -= info.Size(); room >= 0 {
			err = addFile(archive, project.Files, name, info.Mode())
		}
		if room < 0 || bundle.Len() > api.MaxBundleSize {
			return fmt.Errorf("with %s, the bundle is over the limit of %d MB, or %d MB unpacked; keep data outside %s",
				name, api.MaxBundleSize/1_000_000, api.MaxUnpackedSize/1_000_000, dir)
		}
		return err
	})
	if err == nil {
		err = archive.Close()
	}
	return bundle.Bytes(), err
}

func addFile(archive *zip.Writer, files fs.FS, name string, mode fs.FileMode) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(0o644 | mode&0o111)
	packed, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(packed, file)
	}
	return err
}

func newWorkflowsCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "workflows",
		Short: "List the server's workflows",
		Args:  takes(),
		RunE: onServer(func(command *cobra.Command, client *api.Client, _ []string) error {
			list, err := client.Workflows(command.Context())
			if err != nil {
				return err
			}
			return printList(command, list, list.Workflows, "WORKFLOW SCHEDULE NEXT DEPLOYED REVISION DOC", func(w api.Workflow) []string {
				doc, _, _ := strings.Cut(w.Doc, "\n")
				next := ""
				if w.Paused {
					next = "paused"
				} else if w.NextRun != nil {
					next = localTime(w.NextRun)
				}
				return []string{w.ID, w.Schedule, next, localTime(w.DeployedAt), w.Revision, doc}
			})
		}),
	})
}
