//go:build cluster

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/sluice-workflows/sluice"

func in(dir string, env []string, name string, args ...string) string {
	command := exec.Command(name, args...)
	command.Dir = dir
	command.Env = append(os.Environ(), env...)
	return must(output(command))
}

// newcomer uses an installed sluice far from the checkout.
func newcomer(t *testing.T, sluice, version string) {
	dir := t.TempDir()
	check(os.Chmod(filepath.Dir(dir), 0o711)) // under root, Postgres has another account
	env := []string{"SLUICE_HOME=" + dir + "/home"}
	if said := in(dir, env, sluice, "version"); !strings.Contains(said, version) {
		t.Errorf("the version is %s, not %s", said, version)
	}
	in(dir, env, sluice, "init", "demo")
	if said := in(dir, env, sluice, "run", "demo/sales.yaml", "--json"); !strings.Contains(said, `"revenue"`) {
		t.Errorf("the example gives %s", said)
	}
}

func TestInstallFromAnArchive(t *testing.T) {
	dir := t.TempDir()
	archive := in(root, []string{"DIST=" + dir, "VERSION=v9.8.7"}, "scripts/release")
	in(dir, nil, "shasum", "--check", archive+".sha256")
	in(dir, nil, "tar", "-xzf", archive)
	bin := strings.TrimSuffix(archive, ".tar.gz") + "/bin"
	if said := in(dir, nil, bin+"/scheduler", "version"); said != "scheduler v9.8.7" {
		t.Errorf("a service says %s", said)
	}
	newcomer(t, bin+"/sluice", "v9.8.7")
}

func TestInstallWithGoFromGit(t *testing.T) {
	dir := t.TempDir()
	commit := in(root, nil, "git", "rev-parse", "HEAD")
	in(dir, []string{
		"GOBIN=" + dir, "GOPRIVATE=" + module, "GOFLAGS=-trimpath", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + must(filepath.Abs(root)) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/sluice@"+commit)
	newcomer(t, dir+"/sluice", commit[:12])
}
