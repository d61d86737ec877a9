package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	anyVersion    = 0
	oldestVersion = 14
)

// Find returns the folder of the PostgreSQL programs that a new cluster would use. Its error says
// what to install.
func Find(ctx context.Context) (binDir string, err error) {
	account, err := defaultAccount()
	if err != nil {
		return "", err
	}
	return find(ctx, searchPath(), anyVersion, account)
}

// InstallDir is where scripts/setup puts PostgreSQL when the system's packages are not to be had.
// For root it lies outside the home folder, which the server's account may not enter.
func InstallDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/cache/sluice/postgres", nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "sluice", "postgres"), nil
}

// searchPath lists the folders that may hold the server's programs, most wanted first.
func searchPath() []string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	add := func(base string, patterns ...string) {
		if base == "" {
			return
		}
		for _, pattern := range patterns {
			matches, _ := fs.Glob(os.DirFS(base), pattern)   // fails only on a malformed pattern
			for _, match := range slices.Backward(matches) { // the highest version first
				dirs = append(dirs, filepath.Join(base, match))
			}
		}
	}
	add("/usr", "lib/postgresql/*/bin", "pgsql-*/bin", "bin", "local/pgsql/bin") // Debian, Red Hat, source
	for _, homebrew := range []string{"/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"} {
		add(homebrew, "opt/postgresql*/bin")
	}
	add("/Applications", "Postgres.app/Contents/Versions/*/bin")
	if own, err := InstallDir(); err == nil {
		add(own, "bin")
	}
	add(os.Getenv("CONDA_PREFIX"), "bin")
	add(os.Getenv("MAMBA_ROOT_PREFIX"), "bin", "envs/*/bin")
	for _, parent := range []string{os.Getenv("HOME"), "/opt"} {
		for _, conda := range []string{"conda", ".conda", "miniconda3", "anaconda3", "miniforge3", "micromamba", ".local/share/mamba"} {
			add(parent, conda+"/bin", conda+"/envs/*/bin")
		}
	}
	return dirs
}

// find returns the real path of the first of dirs that holds a server of the given major version,
// which the account can run.
func find(ctx context.Context, dirs []string, major int, account *account) (string, error) {
	var tried []string
	var skipped strings.Builder
	for _, dir := range dirs {
		server, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres"))
		binDir := filepath.Dir(server)
		if err != nil || !filepath.IsAbs(dir) || slices.Contains(tried, binDir) {
			continue
		}
		tried = append(tried, binDir)
		err = checkUsable(ctx, binDir, major, account)
		if err == nil {
			return binDir, nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		fmt.Fprintf(&skipped, "\n  passed over %s: %v", binDir, err)
	}
	if major == anyVersion {
		return "", fmt.Errorf("found no PostgreSQL %d or later: install it (apt install postgresql, dnf install postgresql-server, "+
			"brew install postgresql, or conda install -c conda-forge postgresql), or put its bin folder on PATH%s", oldestVersion, &skipped)
	}
	return "", fmt.Errorf("found no PostgreSQL %[1]d, which made this cluster: install it (apt install postgresql-%[1]d, "+
		"brew install postgresql@%[1]d, or conda install -c conda-forge postgresql=%[1]d), or put its bin folder on PATH%[2]s", major, &skipped)
}

func checkUsable(ctx context.Context, binDir string, major int, account *account) error {
	if _, err := os.Stat(filepath.Join(binDir, "initdb")); err != nil {
		return errors.New("it has no initdb")
	}
	banner, err := exec.CommandContext(ctx, filepath.Join(binDir, "postgres"), "--version").Output()
	if err != nil {
		return fmt.Errorf("postgres --version: %w", err)
	}
	found, err := parseMajor(string(banner))
	if err != nil {
		return err
	}
	if found < oldestVersion || (major != anyVersion && found != major) {
		return fmt.Errorf("it is version %d", found)
	}
	return account.checkInstallation(binDir)
}

var versionBanner = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// parseMajor reads the output of postgres --version.
func parseMajor(banner string) (int, error) {
	match := versionBanner.FindStringSubmatch(banner)
	if match == nil {
		return 0, fmt.Errorf("it gives its version as %q", banner)
	}
	return strconv.Atoi(match[1])
}
