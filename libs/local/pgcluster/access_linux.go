package pgcluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// Under root, the data and the binaries may lie behind a folder that the server's account cannot
// enter, such as /root. This file gets the server to both with no capability granted to it, and no
// permission changed.

const (
	folderMode    = 0o700
	unicodeLocale = "C.UTF-8"

	// maxDataPath leaves room for file names within Postgres's limit of 1,024 bytes on a path.
	maxDataPath = 800
)

// startWithAccess starts cmd with PGDATA naming the data folder.
func (l *launcher) startWithAccess(cmd *exec.Cmd) error {
	data := l.data
	if l.account.barrier(data) != "" || len(data) > maxDataPath {
		// A path through an inherited descriptor skips the folders above it.
		folder, err := os.Open(data)
		if err != nil {
			return err
		}
		defer folder.Close()
		data = fmt.Sprintf("/proc/self/fd/%d", 3+len(cmd.ExtraFiles))
		cmd.ExtraFiles = append(cmd.ExtraFiles, folder)
	}
	cmd.Env = append(cmd.Env, "PGDATA="+data)
	return l.account.withInstallation(l.binDir, cmd.Start)
}

// checkInstallation says why the account could not run the programs in binDir, if it could not.
func (a *account) checkInstallation(binDir string) error {
	return a.withInstallation(binDir, func() error { return nil })
}

// withInstallation calls start where the account can reach the installation that binDir is part of.
// A descriptor will not do here, since Postgres and the dynamic linker find their files by real
// paths. So start runs in a mount namespace of its own, in which the closed folder is replaced by
// an open one that holds the installation and nothing else.
func (a *account) withInstallation(binDir string, start func() error) error {
	barrier := a.barrier(binDir)
	prefix := filepath.Dir(binDir)
	if barrier == "" {
		return start()
	}
	closed := fmt.Errorf("under root, Postgres runs as user %d, who may not enter %s", a.uid, barrier)
	if len(barrier) >= len(prefix) {
		return closed
	}
	return onDisposableThread(func() error {
		if err := mountOnly(prefix, barrier); err != nil {
			return fmt.Errorf("%w, and a private mount failed: %w", closed, err)
		}
		return start()
	})
}

// mountOnly moves the calling thread to a new mount namespace, in which barrier holds only prefix.
func mountOnly(prefix, barrier string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	// Without this, the mounts below would spread to the machine's own namespace.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	original, err := os.Open(prefix)
	if err != nil {
		return err
	}
	defer original.Close()
	if err := unix.Mount("tmpfs", barrier, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return err
	}
	unix.Umask(0o022) // since Unshare, this thread's alone
	if err := os.MkdirAll(prefix, 0o755); err != nil {
		return err
	}
	return unix.Mount(fmt.Sprintf("/proc/self/fd/%d", original.Fd()), prefix, "", unix.MS_BIND|unix.MS_REC, "")
}

// onDisposableThread runs f on a thread that ends with it, so f may change the thread for good.
func onDisposableThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() { // the main thread never ends: occupy it, and take another
			defer runtime.UnlockOSThread()
			result <- onDisposableThread(f)
			return
		}
		result <- f()
	}()
	return <-result
}
