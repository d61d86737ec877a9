// Package airflow turns DAG files into workflows. The Python package sluice._importer runs and converts
// the files; this one writes the result, validates it, and reports on it.
package airflow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/python"
)

const (
	// reportName is the report's name in the output folder, less its extension.
	reportName = "import-report"
	// copiesFolder has the DAG files and what they use, in the output folder.
	copiesFolder = "dags"
)

// A Request says what to import.
type Request struct {
	// Path is a DAG file, or a folder of them.
	Path string `json:"path"`
	Out  string `json:"out"`
	// Version is Airflow's major version, or 0 to tell it from each file.
	Version int `json:"airflow_version"`
	// Variables are what Variable.get gives while a file loads.
	Variables map[string]string `json:"variables"`
	// Catchup lets the workflows run ticks from before their deployment, as a new DAG would.
	Catchup bool `json:"catchup"`
	// Overwrite allows files of other content to be replaced.
	Overwrite bool `json:"-"`
}

// A conversion is what became of one file.
type conversion struct {
	Workflows []draft
	Notes     []Note
	// Copies has the files that the workflows need, by their paths in copiesFolder.
	Copies map[string]string
	Failed bool
}

type draft struct {
	ID       string
	Place    Place
	Tasks    map[string]Place
	Document string
}

// Import runs the files, and writes their workflows and the report. After an error nothing is written,
// unless writing is what failed.
func Import(ctx context.Context, request Request) (*Report, error) {
	conversions, err := convert(ctx, request)
	if err != nil {
		return nil, err
	}
	report, files := &Report{Workflows: []Workflow{}, Notes: []Note{}, Complete: true}, map[string]file{}
	var drafts []draft
	for _, c := range conversions {
		report.Notes = append(report.Notes, c.Notes...)
		report.Complete = report.Complete && !c.Failed
		for name, from := range c.Copies {
			files[filepath.Join(copiesFolder, name)] = file{from: from}
			files[filepath.Join(copiesFolder, workflow.NoWorkflowsMark)] = file{text: []byte(markText)}
		}
		for _, d := range c.Workflows {
			// A file that imports another defines its DAGs again.
			earlier := slices.IndexFunc(drafts, func(other draft) bool { return strings.EqualFold(other.ID, d.ID) })
			if earlier < 0 {
				drafts = append(drafts, d)
			} else if at := drafts[earlier].Place; at != d.Place || drafts[earlier].ID != d.ID {
				report.fail(d.ID, d.Place, fmt.Sprintf("this DAG is left out, since the one at %s has its id", at.shown()))
			}
		}
	}
	if len(drafts) == 0 && report.Complete {
		return nil, fmt.Errorf("%s defines no DAG. In a folder, as in Airflow, only files with the words airflow and dag are run", request.Path)
	}
	for _, d := range drafts {
		source := strings.Join(strings.Fields(filepath.Base(d.Place.File)), " ") // a line break would end the comment
		text, err := toYAML(d.Document, "Imported from "+source+". The import's report says what differs.")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.ID, err)
		}
		files[d.ID+".yaml"] = file{text: text}
	}
	if err := write(request.Out, files, request.Overwrite); err != nil {
		return nil, err
	}
	for _, d := range drafts {
		report.validate(d, filepath.Join(request.Out, d.ID+".yaml"), files[d.ID+".yaml"].text)
	}
	report.tidy()
	text := []byte(report.markdown())
	report.File = reportPath(request, text)
	return report, os.WriteFile(report.File, text, 0o666)
}

// reportPath spares an earlier report, which may be about other workflows, or have someone's notes in it.
func reportPath(request Request, text []byte) string {
	path := filepath.Join(request.Out, reportName+".md")
	for n := 2; !request.Overwrite; n++ {
		if old, err := os.ReadFile(path); err != nil || bytes.Equal(old, text) {
			break
		}
		path = filepath.Join(request.Out, fmt.Sprintf("%s-%d.md", reportName, n))
	}
	return path
}

const markText = "This file tells Sluice that no YAML or JSON file in this folder is a workflow.\n"

func convert(ctx context.Context, request Request) (conversions []conversion, err error) {
	if _, err := os.Stat(request.Path); err != nil {
		return nil, err
	}
	for _, path := range []*string{&request.Path, &request.Out} {
		*path, err = filepath.Abs(*path)
		if err != nil {
			return nil, err
		}
	}
	if request.Path == request.Out {
		return nil, errors.New("--out must be another folder than the one that is imported")
	}
	scratch, err := os.MkdirTemp("", "sluice-import-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	library := filepath.Join(scratch, "library.zip")
	archive, err := python.Archive()
	err = errors.Join(err, os.WriteFile(library, archive, 0o600))
	if err != nil {
		return nil, err
	}

	interpreter, err := python.FindInterpreter("", "")
	if err != nil {
		return nil, err
	}
	question, _ := json.Marshal(request) // it is only text and numbers
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, interpreter, python.Arguments(library, "sluice._importer.main")...)
	command.Stdin = bytes.NewReader(question)
	command.Stderr = &complaints
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	answer, err := command.Output()
	if complaint := strings.TrimSpace(complaints.String()); err != nil && complaint != "" {
		return nil, fmt.Errorf("%s: %s", interpreter, complaint[strings.LastIndexByte(complaint, '\n')+1:])
	} else if err != nil {
		return nil, fmt.Errorf("the import needs Python 3.9 or later, as python3 or in SLUICE_PYTHON: %w", err)
	}
	return conversions, json.Unmarshal(answer, &conversions)
}

// A file is text, or a copy of another.
type file struct {
	text []byte
	from string
}

func (f file) read() (text []byte, mode os.FileMode, err error) {
	if f.from == "" {
		return f.text, 0o666, nil
	}
	info, err := os.Stat(f.from)
	if err != nil {
		return nil, 0, err
	}
	text, err = os.ReadFile(f.from)
	return text, info.Mode().Perm() | 0o200, err
}

// write first looks for a file that it would change, since that may have been edited by hand.
func write(folder string, files map[string]file, overwrite bool) error {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if old, err := os.ReadFile(filepath.Join(folder, name)); err == nil {
			if text, _, _ := files[name].read(); bytes.Equal(old, text) {
				continue // it may be the very file that is imported
			} else if !overwrite {
				return fmt.Errorf("%s exists and differs, so nothing was written; --overwrite replaces it", filepath.Join(folder, name))
			}
		}
		names = append(names, name)
	}
	for _, name := range names {
		path := filepath.Join(folder, name)
		text, mode, err := files[name].read()
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777))
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, text, mode); err != nil {
			return err
		}
	}
	return os.MkdirAll(folder, 0o777)
}
