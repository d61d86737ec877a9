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

	readings map[string]*reading
}

// Scan is Load, and also tells what each file was.
func (p Project) Scan() Contents { return p.Rescan(Contents{}) }

// Rescan is Scan, but gives the very workflows that an earlier one did where their files are as they were.
func (p Project) Rescan(earlier Contents) Contents {
	var workflows []*Workflow
	var problems Problems
	var others, blank []string
	var operators Operators
	held := 0
	files := map[string]string{}
	read := shelves{}
	readings := map[string]*reading{}
	_ = fs.WalkDir(p.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		var loaded *Workflow
		switch {
		case err != nil:
		case entry.IsDir() && (Ignored(path.Base(name)) || p.hasNoWorkflows(name)):
			return fs.SkipDir
		case path.Base(name) == operator.FolderName:
			operators.take(read.in(p, path.Dir(name)))
		case IsScenarioFile(name), slices.Contains(operators.Metadata, p.label(name)):
		case !entry.IsDir() && !Ignored(entry.Name()) && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			var file File
			file, err = p.file(name, read)
			if err == nil {
				readings[name] = earlier.readings[name]
				if !readings[name].holdsFor(file) {
					readings[name] = newReading(file)
				}
				if w := readings[name].workflow; w != nil && p.MaxHeld > 0 {
					held += w.weight()
					if held > p.MaxHeld {
						readings[name].workflow = w.outline(p.loader(name, read))
					}
				}
				loaded = readings[name].workflow
				err = readings[name].err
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
	// A workflow that misses an operator has told of these too.
	problems = slices.DeleteFunc(problems, func(problem Problem) bool { return slices.Contains(operators.Problems, problem) })
	return Contents{workflows, append(operators.Problems, problems...), files, others, blank, operators.Catalogue, readings}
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

// loadIfMeant returns nil for a file that is not meant as a workflow.
func loadIfMeant(file File) (*Workflow, error) {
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

// A reading is what came of a file, and what that depended on.
type reading struct {
	workflow *Workflow
	err      error
	// sums has a hash of each file that it names, by the path as written, and sum its own.
	sum  uint64
	sums map[string]uint64
	// lasts is false if it also depended on operators, or on a file that could not be read.
	lasts bool
}

var seed = maphash.MakeSeed()

func newReading(file File) *reading {
	r := &reading{sum: maphash.Bytes(seed, file.Text), sums: map[string]uint64{}, lasts: true}
	read, operators := file.Read, file.Operators
	file.Read = func(path string) ([]byte, string, error) {
		text, name, err := read(path)
		r.sums[path] = maphash.Bytes(seed, text)
		r.lasts = r.lasts && err == nil
		return text, name, err
	}
	file.Operators = func() Operators {
		r.lasts = false
		return operators()
	}
	r.workflow, r.err = loadIfMeant(file)
	return r
}

// holdsFor reports whether reading the file again would give the same.
func (r *reading) holdsFor(file File) bool {
	if r == nil || !r.lasts || r.sum != maphash.Bytes(seed, file.Text) {
		return false
	}
	for path, sum := range r.sums {
		if text, _, err := file.Read(path); err != nil || maphash.Bytes(seed, text) != sum {
			return false
		}
	}
	return true
}
