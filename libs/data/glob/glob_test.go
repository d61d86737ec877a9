package glob_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/glob"
)

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.csv", "a.csv", ".c.csv", "[!a]*.txt"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for pattern, want := range map[string]string{
		"*.csv":                              "a.csv b.csv",
		"[!a].cs?":                           "b.csv",
		".*":                                 ".c.csv",
		tasks.EscapeWildcards("[!a]*") + "*": "[!a]*.txt",
		"missing/*":                          "",
		"missing/*[a":                        `"*[a" is not a pattern; write \[ for a bracket`,
		"*":                                  "more than 2 files match",
	} {
		files, err := glob.Files(t.Context(), tasks.EscapeWildcards(dir)+"/"+pattern, 2)
		var names []string
		for _, file := range files {
			names = append(names, filepath.Base(file.Path))
		}
		got := strings.Join(names, " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: want %s, got %s", pattern, want, got)
		}
	}
}
