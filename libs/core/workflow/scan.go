package workflow

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Load returns the workflows that are right, and the problems of the rest. Any YAML
// or JSON file that has `tasks` at its top is a workflow, unless it is a scenario file.
func (p Project) Load() ([]*Workflow, Problems) {
	contents := p.Scan()
	return contents.Workflows, contents.Problems
}

// Contents is all that a project's YAML and JSON files turned out to be. Files are named as problems name them.
type Contents struct {
	Workflows []*Workflow
	Problems  Problems
	// Files has each workflow's file, by its id.
	Files map[string]string
	// Others lists the files that are no workflows, and Blank those of them that hold nothing.
	Others, Blank []string
	// Operators has those of all its operators folders.
	Operators operator.Catalogue
	// DropFolders are those in which files arrive, and which were passed over. A rescan keeps them
	// all, since a workflow whose file has gone wrong may still be deployed.
	DropFolders []string

	results map[string]*loadResult
}

// Scan is Load, and also reports what each file was.
func (p Project) Scan() Contents { return p.Rescan(Contents{}) }

// Rescan is Scan, but returns an earlier scan's workflow, the same pointer, for each file that has not changed.
func (p Project) Rescan(earlier Contents) Contents {
	contents := p.scanOnce(earlier)
	folders := slices.Clone(earlier.DropFolders)
	for _, w := range contents.Workflows {
		folders = append(folders, p.dropFolders(w)...)
	}
	contents.DropFolders = distinct(folders)
	if len(contents.DropFolders) > len(earlier.DropFolders) {
		return p.scanOnce(contents)
	}
	return contents
}

func (p Project) scanOnce(earlier Contents) Contents {
	var workflows []*Workflow
	var problems Problems
	var others, blank []string
	var operators Operators
	held := 0
	files := map[string]string{}
	cache := operatorCache{}
	results := map[string]*loadResult{}
	_ = fs.WalkDir(p.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		var loaded *Workflow
		switch {
		case err != nil:
		case entry.IsDir() && (Ignored(path.Base(name)) || p.hasNoWorkflows(name) || slices.Contains(earlier.DropFolders, name)):
			return fs.SkipDir
		case path.Base(name) == operator.FolderName:
			operators.merge(cache.inFolder(p, path.Dir(name)))
		case IsScenarioFile(name), slices.Contains(operators.Metadata, p.label(name)):
		case !entry.IsDir() && !Ignored(entry.Name()) && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			var file File
			file, err = p.file(name, cache)
			if err == nil {
				results[name] = earlier.results[name]
				if !results[name].isCurrent(file) {
					results[name] = loadAndRecord(file)
				}
				if w := results[name].workflow; w != nil && p.MaxHeld > 0 {
					held += w.memorySize()
					if held > p.MaxHeld {
						results[name].workflow = w.outline(p.loader(name, cache))
					}
				}
				loaded = results[name].workflow
				err = results[name].err
			}
			if loaded == nil && err == nil {
				others = append(others, file.Name)
				if !content.Match(file.Text) {
					blank = append(blank, file.Name)
				}
			}
		}
		var wrong Problems
		switch start := (Place{File: p.label(name), Line: 1, Column: 1}); {
		case errors.As(err, &wrong):
			problems = append(problems, wrong...)
		case err != nil:
			problems = append(problems, Problem{Place: start, Message: withoutPath(err).Error()})
		case loaded == nil:
		case files[loaded.ID] != "":
			problems = append(problems, Problem{Place: start, Message: fmt.Sprintf("the id %q is taken by %s", loaded.ID, files[loaded.ID])})
		default:
			files[loaded.ID] = start.File
			workflows = append(workflows, loaded)
		}
		if p.MaxHeld > 0 && len(problems) > maxHeldProblems {
			return fs.SkipAll
		}
		return nil
	})
	// A workflow that lacks an operator has reported these too.
	problems = slices.DeleteFunc(problems, func(problem Problem) bool { return slices.Contains(operators.Problems, problem) })
	return Contents{workflows, append(operators.Problems, problems...), files, others, blank, operators.Catalogue, earlier.DropFolders, results}
}

// maxHeldProblems is where a Project with MaxHeld stops looking for more.
const maxHeldProblems = 10_000

// NoWorkflowsMark is the name of a file that keeps its folder's YAML and JSON from being taken for workflows.
const NoWorkflowsMark = "NO_WORKFLOWS"

func (p Project) hasNoWorkflows(folder string) bool {
	_, err := fs.Stat(p.Files, path.Join(folder, NoWorkflowsMark))
	return err == nil
}

// content matches a line that is more than space or a comment.
var content = regexp.MustCompile(`(?m)^[^#\n]*\w`)

// loadIfWorkflow returns nil for a file that is not meant as a workflow.
func loadIfWorkflow(file File) (*Workflow, error) {
	narrow := bytes.ReplaceAll(file.Text, []byte{0}, nil) // so that UTF-16 can be searched too
	if strings.EqualFold(path.Ext(file.Name), ".json") && !bytes.Contains(narrow, []byte(`"tasks"`)) {
		return nil, nil
	}
	root, problems := yamlfile.Parse(file.Name, file.Text, "workflow")
	if problems != nil {
		if !bytes.Contains(narrow, []byte("tasks")) { // another tool's YAML may have tags, or several documents
			return nil, nil
		}
		return nil, problems
	}
	if tasks.Suggest("tasks", root.KeyTexts()) == "" && !slices.Contains(root.KeyTexts(), "tasks") {
		return nil, nil
	}
	return compile(file, root)
}

// A loadResult is what came of loading a file, with what it depended on.
type loadResult struct {
	workflow *Workflow
	err      error
	// sums has a hash of each file that it names, by the path as written, and sum its own.
	sum  uint64
	sums map[string]uint64
	// reusable is false if it also depended on operators, or on a file that could not be read.
	reusable bool
}

var seed = maphash.MakeSeed()

func loadAndRecord(file File) *loadResult {
	r := &loadResult{sum: maphash.Bytes(seed, file.Text), sums: map[string]uint64{}, reusable: true}
	read, operators := file.Read, file.Operators
	file.Read = func(path string) ([]byte, string, error) {
		text, name, err := read(path)
		r.sums[path] = maphash.Bytes(seed, text)
		r.reusable = r.reusable && err == nil
		return text, name, err
	}
	file.Operators = func() Operators {
		r.reusable = false
		return operators()
	}
	r.workflow, r.err = loadIfWorkflow(file)
	return r
}

// isCurrent reports whether reading the file again would give the same.
func (r *loadResult) isCurrent(file File) bool {
	if r == nil || !r.reusable || r.sum != maphash.Bytes(seed, file.Text) {
		return false
	}
	for path, sum := range r.sums {
		if text, _, err := file.Read(path); err != nil || maphash.Bytes(seed, text) != sum {
			return false
		}
	}
	return true
}
