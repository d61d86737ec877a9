package pgcluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	adminRole = "postgres"
	stateRole = "sluice"
	localRole = "local"
)

// rolesScript takes one statement a line, as single-user mode does. The limit on the local role
// keeps users' tasks from taking the connections that Sluice needs.
const rolesScript = `ALTER ROLE postgres PASSWORD '%s'
CREATE ROLE sluice LOGIN PASSWORD '%s'
CREATE ROLE "local" LOGIN PASSWORD '%s' CONNECTION LIMIT 250
CREATE DATABASE sluice OWNER sluice
CREATE DATABASE "local" OWNER "local"
REVOKE ALL ON DATABASE sluice, "local", postgres, template0, template1 FROM PUBLIC
`

const accessRules = "local all all scram-sha-256\n"

// passwords hold only letters and digits, so they need no escaping in SQL or in a URL.
type passwords struct {
	Admin string `json:"postgres"`
	State string `json:"sluice"`
	Local string `json:"local"`
}

func readPasswords(path string) (p passwords, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &p)
	}
	if err != nil {
		return p, fmt.Errorf("read %s (restore it, or delete the folder to start afresh): %w", passwordsFile, err)
	}
	return p, nil
}

func writePasswords(path string, p passwords) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// ensureCreated builds the cluster under another name and renames it once it is on disk, so that a
// crash at any point leaves a whole cluster or none.
func (c *Cluster) ensureCreated(ctx context.Context) error {
	if _, err := os.Stat(c.path(dataDir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The initdb of a user that was killed may still be writing.
	if err := c.awaitNoProcesses(ctx); err != nil {
		return err
	}
	draft := c.path(draftDir)
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	if err := c.initialise(ctx, draft); err != nil {
		return err
	}
	if err := syncTree(c.dir); err != nil {
		return err
	}
	if err := os.Rename(draft, c.path(dataDir)); err != nil {
		return err
	}
	return errors.Join(syncDir(c.dir), syncDir(filepath.Dir(c.dir)))
}

// initialise fills the empty folder data. It syncs nothing: syncTree does that faster, at the end.
func (c *Cluster) initialise(ctx context.Context, data string) error {
	l, err := c.newLauncher(ctx, data, anyVersion)
	if err != nil {
		return err
	}
	// Text sorts by code point on every machine, and upper() and lower() know all of Unicode.
	err = l.run(ctx, nil, "initdb", "--username="+adminRole, "--auth=reject", "--no-sync", "--no-instructions",
		"--encoding=UTF8", "--locale=C", "--lc-ctype="+unicodeLocale)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(data, "pg_hba.conf"), []byte(accessRules), 0o600); err != nil {
		return err
	}
	p := passwords{Admin: rand.Text(), State: rand.Text(), Local: rand.Text()}
	if err := writePasswords(c.path(passwordsFile), p); err != nil {
		return err
	}
	script := strings.NewReader(fmt.Sprintf(rolesScript, p.Admin, p.State, p.Local))
	return l.run(ctx, script, "postgres", "--single", "--fsync=off", "--exit_on_error=on",
		"--password_encryption=scram-sha-256", "--log_min_error_statement=panic", "postgres")
}

// syncTree flushes root and all under it. Many flushes at once share the file system's commits.
func syncTree(root string) error {
	var flushes errgroup.Group
	flushes.SetLimit(32)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			flushes.Go(func() error { return flush(path) })
		}
		return err
	})
	return errors.Join(err, flushes.Wait(), syncDir(root))
}

// flush is plain fsync. On macOS, File.Sync also empties the drive's cache, which once is enough for.
func flush(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := unix.Fsync(int(f.Fd())); err != nil {
		return &fs.PathError{Op: "fsync", Path: path, Err: err}
	}
	return nil
}

func syncDir(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
