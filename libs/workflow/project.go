package workflow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/operator"
	"github.com/sluice-workflows/sluice/libs/record"
	"github.com/sluice-workflows/sluice/libs/tasks"
	"github.com/sluice-workflows/sluice/libs/yamlfile"
)

// A Project is a folder of workflows and the files that they use.
type Project struct {
	Files fs.FS
	// Label is how problems refer to the folder.
	Label string
	// Root is where workers find the folder.
	Root record.Folder
}

// OpenDir opens a folder on this machine, where its workflows will also run.
func OpenDir(dir string) (Project, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return Project{}, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return Project{}, fmt.Errorf("%s: %w", dir, withoutPath(err))
	}
	if !info.IsDir() {
		return Project{}, fmt.Errorf("%s is not a folder", dir)
	}
	if same, err := os.Stat(absolute); err != nil || !os.SameFile(info, same) {
		// The path climbs out of a symbolic link, which Abs does not allow for.
		if absolute, err = realPath(dir); err != nil {
			return Project{}, err
		}
	}
	// An absolute path still names the folder after it is removed and made again, where "." would not.
	return Project{Files: os.DirFS(absolute), Label: dir, Root: record.Folder{Path: absolute}}, nil
}

func realPath(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		current, err := os.Getwd()
		if err != nil {
			return "", err
		}
		dir = current + string(filepath.Separator) + dir
	}
	return filepath.EvalSymlinks(dir)
}

// LoadFile loads one workflow from this machine.
func LoadFile(name string) (*Workflow, error) {
	project, err := OpenDir(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	file, err := project.file(filepath.Base(name), shelves{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, withoutPath(err))
	}
	return Parse(file)
}

// Ignored reports whether a file or folder of that name is no part of a project.
func Ignored(name string) bool {
	return name != "." && strings.HasPrefix(name, ".") || name == "node_modules" || name == "__pycache__"
}

// IsScenarioFile reports whether a file of that name is for `sluice test`, and so is no workflow.
func IsScenarioFile(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".test.yaml") || strings.HasSuffix(name, ".test.yml")
}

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
}

// Scan is Load, and also tells what each file was.
func (p Project) Scan() Contents {
	var workflows []*Workflow
	var problems Problems
	var others, blank []string
	var operators Operators
	files, read := map[string]string{}, shelves{}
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
			if file, err = p.file(name, read); err == nil {
				loaded, err = loadIfMeant(file)
			}
			if loaded == nil && err == nil {
				if others = append(others, file.Name); !content.Match(file.Text) {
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
			files[loaded.ID], workflows = start.File, append(workflows, loaded)
		}
		return nil
	})
	// A workflow that misses an operator has told of these too.
	problems = slices.DeleteFunc(problems, func(problem Problem) bool { return slices.Contains(operators.Problems, problem) })
	return Contents{workflows, append(operators.Problems, problems...), files, others, blank, operators.Catalogue}
}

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

func (p Project) file(name string, read shelves) (File, error) {
	text, err := readLimited(p.Files.Open(name))
	return p.fileWith(name, text, read), err
}

// ParseIn is Parse for text that is to be taken as a file in one of the project's folders.
func (p Project) ParseIn(dir, id string, text []byte) (*Workflow, error) {
	return Parse(p.fileWith(path.Join(dir, id+".yaml"), text, shelves{}))
}

func (p Project) fileWith(name string, text []byte, read shelves) File {
	dir := path.Dir(name)
	return File{
		Name: p.label(name), Text: text, ID: strings.TrimSuffix(path.Base(name), path.Ext(name)),
		Folder:    record.Folder{Bundle: p.Root.Bundle, Path: path.Join(p.Root.Path, dir)},
		Read:      func(relative string) ([]byte, string, error) { return p.read(dir, relative) },
		Operators: func() Operators { return read.nearest(p, dir) },
	}
}

func (p Project) read(dir, relative string) ([]byte, string, error) {
	name, label := path.Join(dir, relative), p.label(path.Join(dir, relative))
	if path.IsAbs(relative) {
		name, label = relative, relative
	}
	switch {
	case fs.ValidPath(name):
		text, err := readLimited(p.Files.Open(name))
		return text, label, err
	case p.Root.Bundle != "":
		return nil, "", errors.New("it is outside the folder that is deployed")
	default:
		if !path.IsAbs(name) {
			name = filepath.Join(p.Root.Path, name)
		}
		text, err := readLimited(os.Open(name))
		return text, label, err
	}
}

func (p Project) label(name string) string { return filepath.Join(p.Label, name) }

// readLimited reads just enough of a file to tell that it is over the limit.
func readLimited[F io.ReadCloser](file F, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

func withoutPath(err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		return named.Err
	}
	return err
}
