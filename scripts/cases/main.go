// Command cases runs the case files in a folder, and counts the results. A JSON file that it
// cannot run is a failure.
//
// To support another format, add a file whose init function registers a format.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A format is one kind of case file.
type format struct {
	// recognises goes by what the file holds, and is given files of any kind.
	recognises func(document []byte) bool
	// run reports each case. It returns an error only if it cannot read the file.
	run func(document []byte, report func(id string, outcome error)) error
}

var formats []format

// A departure is the outcome of a case that expects what Sluice does otherwise on
// purpose. Its text is the name under which the docs state that.
type departure string

func (d departure) Error() string { return string(d) }

type tally struct{ passed, failed, skipped int }

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: cases FOLDER")
		os.Exit(2)
	}
	total, err := runFolder(os.Args[1], os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if total.failed > 0 {
		os.Exit(1)
	}
}

func runFolder(folder string, out io.Writer) (tally, error) {
	var total tally
	// The folder may be a link, which WalkDir would not enter.
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return total, err
	}
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		document, err := os.ReadFile(path)
		if err == nil {
			total.runFile(path, document, out)
		}
		return err
	})
	if err == nil && total == (tally{}) {
		err = fmt.Errorf("%s has no cases", folder)
	}
	if err == nil {
		fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", total.passed, total.failed, total.skipped)
	}
	return total, err
}

func (t *tally) runFile(path string, document []byte, out io.Writer) {
	report := func(id string, outcome error) {
		var stated departure
		switch {
		case outcome == nil:
			t.passed++
		case errors.As(outcome, &stated):
			t.skipped++
			fmt.Fprintf(out, "SKIP %s %s: departure %q\n", path, id, stated)
		default:
			t.failed++
			fmt.Fprintf(out, "FAIL %s %s: %v\n", path, id, outcome)
		}
	}
	if err := runDocument(path, document, report); err != nil {
		report("(the file)", err)
	}
}

// runDocument passes over a file that is neither JSON nor named as such, as a README is.
func runDocument(path string, document []byte, report func(id string, outcome error)) error {
	if i := slices.IndexFunc(formats, func(f format) bool { return f.recognises(document) }); i >= 0 {
		return formats[i].run(document, report)
	}
	err := json.Unmarshal(document, new(any))
	switch {
	case err == nil:
		return errors.New("it has no cases of a known format")
	case strings.EqualFold(filepath.Ext(path), ".json"):
		return fmt.Errorf("it is not JSON: %w", err)
	default:
		return nil
	}
}
