// Package home is SLUICE_HOME, the folder where one machine's Sluice keeps its state.
package home

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// The files in a home that hold generated secrets.
const (
	TokenFile            = "token"
	SecretKeyFile        = "secret-key"
	TriggerPasswordFile  = "trigger-password"
	FollowerPasswordFile = "follower-password"
)

// A Home is the folder's absolute path.
type Home string

// Find returns SLUICE_HOME, or else the user's state folder. The folder may not exist yet.
func Find() (Home, error) {
	dir := os.Getenv("SLUICE_HOME")
	if state := os.Getenv("XDG_STATE_HOME"); dir == "" && state != "" {
		dir = filepath.Join(state, "sluice")
	}
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; set SLUICE_HOME to a folder for Sluice's state", err)
		}
		dir = filepath.Join(user, ".local", "state", "sluice")
		if runtime.GOOS == "darwin" {
			dir = filepath.Join(user, "Library", "Application Support", "sluice")
		}
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), err
}

// Path is where the home keeps that file or folder.
func (h Home) Path(name string) string { return filepath.Join(string(h), name) }

// Create makes the folder, for its user alone, unless it exists.
func (h Home) Create() error {
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return fmt.Errorf("%w; set SLUICE_HOME to a folder for Sluice's state", err)
	}
	return nil
}

// Read returns a one-line file's text.
func (h Home) Read(name string) (string, error) {
	text, err := os.ReadFile(h.Path(name))
	return strings.TrimSpace(string(text)), err
}

// Secret returns the secret in that file, which it generates the first time.
// Processes that ask at once get the same one.
func (h Home) Secret(name string) (string, error) {
	if secret, err := h.Read(name); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	if err := h.Create(); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(string(h), name+".new")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text()+rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	if err := os.Link(draft.Name(), h.Path(name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return h.Read(name)
}
