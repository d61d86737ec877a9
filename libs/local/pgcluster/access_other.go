//go:build !linux

package pgcluster

import (
	"fmt"
	"os/exec"
)

const (
	folderMode    = 0o711 // the server's account must pass through; all inside is private
	unicodeLocale = "en_US.UTF-8"
)

// startWithAccess starts cmd with PGDATA naming the data folder.
func (l *launcher) startWithAccess(cmd *exec.Cmd) error {
	if err := l.account.checkReaches(l.data); err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "PGDATA="+l.data)
	return cmd.Start()
}

// checkInstallation says why the account could not run the programs in binDir, if it could not.
func (a *account) checkInstallation(binDir string) error { return a.checkReaches(binDir) }

func (a *account) checkReaches(dir string) error {
	if barrier := a.barrier(dir); barrier != "" {
		return fmt.Errorf("under root, Postgres runs as user %d, who may not enter %s: run as an ordinary user", a.uid, barrier)
	}
	return nil
}
