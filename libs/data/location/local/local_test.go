package local_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/location/local"
	"github.com/sluice-workflows/sluice/libs/testing/locationtest"
)

func TestContractByPath(t *testing.T) {
	dir := t.TempDir()
	address := func(path string) location.Address { return location.Address{Path: dir + "/" + path} }
	locationtest.Run(t, locationtest.Place{Driver: local.Driver, Address: address})
}

func TestContractByURL(t *testing.T) {
	dir := t.TempDir()
	address := func(path string) location.Address { return location.Address{Path: tasks.FileURI(dir + "/" + path)} }
	locationtest.Run(t, locationtest.Place{Driver: local.Driver, Address: address})
}

func find(t *testing.T, glob string) ([]location.Match, error) {
	resolver := location.Resolver{Drivers: []location.Driver{local.Driver}}
	pattern, err := resolver.Pattern(t.Context(), location.Address{Path: glob})
	if err != nil {
		return nil, err
	}
	return pattern.Find(t.Context(), location.MaxFiles)
}

// A link to itself cannot be read by any user, not even by root.
func TestAFolderThatCannotBeReadIsAnError(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("loop", filepath.Join(dir, "loop")); err != nil {
		t.Fatal(err)
	}
	for _, glob := range []string{"loop/*.csv", "*/*.csv", "*/a.csv", "loop/a.csv"} {
		if _, err := find(t, dir+"/"+glob); err == nil || !strings.Contains(err.Error(), "symbolic links") {
			t.Errorf("%s gives %v", glob, err)
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir(`re\al`, 0o700), os.WriteFile("data", []byte("abc"), 0o600),
		os.Symlink("../data", `re\al/a.csv`), os.Symlink("gone", `re\al/broken.csv`), os.Symlink(`re\al`, "in"))
	if err != nil {
		t.Fatal(err)
	}
	for _, glob := range []string{"i*/*.csv", `re\\al/*`} {
		if matches, err := find(t, glob); err != nil || len(matches) != 1 || matches[0].Info.Size() != 3 {
			t.Errorf("%s gives %v, %v", glob, matches, err)
		}
	}
}

func TestAURLOfAnotherMachineIsRefused(t *testing.T) {
	if _, err := find(t, "file://srv/sales.csv"); err == nil || !strings.Contains(err.Error(), "file:///srv/sales.csv") {
		t.Errorf("got %v", err)
	}
}
