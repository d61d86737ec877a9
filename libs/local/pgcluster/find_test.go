package pgcluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"
)

// fakeInstallation makes a folder whose postgres can only tell its version.
func fakeInstallation(t *testing.T, version string) string {
	t.Helper()
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	script := fmt.Sprintf("#!/bin/sh\necho 'postgres (PostgreSQL) %s'\n", version)
	check(t, os.WriteFile(filepath.Join(dir, "postgres"), []byte(script), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, "initdb"), nil, 0o755))
	return dir
}

func TestFindChoosesByVersion(t *testing.T) {
	old := fakeInstallation(t, "9.6.24")
	v16 := fakeInstallation(t, "16.4 (Homebrew)")
	v18 := fakeInstallation(t, "18beta1")
	links := t.TempDir()
	check(t, os.Symlink(filepath.Join(v16, "postgres"), filepath.Join(links, "postgres")))
	dirs := []string{t.TempDir(), old, links, v18}

	for major, want := range map[int]string{anyVersion: v16, 16: v16, 18: v18} {
		if got, err := find(t.Context(), dirs, major, nil); got != want || err != nil {
			t.Errorf("version %d: got %q, %v; want %q", major, got, err, want)
		}
	}
	_, err := find(t.Context(), dirs, 17, nil)
	wantError(t, err, "brew install postgresql@17")
	wantError(t, err, v18+": it is version 18")
	_, err = find(t.Context(), []string{old}, anyVersion, nil)
	wantError(t, err, "found no PostgreSQL 14 or later: install it")
}

func TestFindIgnoresRelativePATHEntries(t *testing.T) {
	t.Chdir(fakeInstallation(t, "16.4"))
	_, err := find(t.Context(), []string{"", "."}, anyVersion, nil)
	wantError(t, err, "found no PostgreSQL")
}

func TestSearchPathHasPATHFirstAndCondaEnvironments(t *testing.T) {
	home := filepath.Join(t.TempDir(), "odd [name]")
	env := filepath.Join(home, "miniforge3", "envs", "data", "bin")
	check(t, os.MkdirAll(env, 0o700))
	t.Setenv("HOME", home)
	t.Setenv("PATH", "/first")
	if dirs := searchPath(); dirs[0] != "/first" || !slices.Contains(dirs, env) {
		t.Errorf("searched %q", dirs)
	}
}

func TestAnySocketFolderSurvivesTheURL(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &Cluster{socketDir: "/" + rapid.StringMatching(`[^,\x00]*`).Draw(t, "folder")}
		config, err := pgconn.ParseConfig(c.url(stateRole, "secret"))
		if err != nil || config.Host != c.socketDir {
			t.Fatalf("%s gives %+v, %v", c.url(stateRole, "secret"), config, err)
		}
	})
}

func FuzzParseMajor(f *testing.F) {
	f.Add("postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)\n")
	f.Add("postgres (PostgreSQL) 99999999999999999999")
	f.Fuzz(func(t *testing.T, banner string) {
		if major, err := parseMajor(banner); err == nil && !strings.Contains(banner, fmt.Sprint(major)) {
			t.Errorf("read version %d from %q", major, banner)
		}
	})
}

// A pid of zero or less would signal a whole process group, and half a pid the wrong process.
func FuzzParsePIDFile(f *testing.F) {
	const whole = "4321\n/data\n1700000000\n5432\n.\n\n  5432001  32768\nready   \n"
	f.Add(whole, 2)
	f.Add(whole, len(whole)-6)
	f.Add("-4321\n/data\n", 6)
	f.Fuzz(func(t *testing.T, text string, written int) {
		pid, ready := parsePIDFile(text)
		if pid < 0 || (ready && pid == 0) {
			t.Errorf("read pid %d, ready %t", pid, ready)
		}
		if early, _ := parsePIDFile(text[:min(max(written, 0), len(text))]); early != 0 && early != pid {
			t.Errorf("read pid %d from part of a file that names %d", early, pid)
		}
	})
}
