package pgcluster

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// An account is who the server runs as under root, which Postgres refuses to be. A nil *account
// stands for the current user.
type account struct{ uid, gid uint32 }

// defaultAccount is the account for a new cluster. It prefers postgres, since other daemons may
// share nobody.
func defaultAccount() (*account, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// macOS numbers nobody -2, which wraps to the right unsigned value.
		uid, uidErr := strconv.ParseInt(u.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(u.Gid, 10, 64)
		return &account{uint32(uid), uint32(gid)}, errors.Join(uidErr, gidErr)
	}
	return nil, errors.New(`root needs an account named "postgres" or "nobody" to run Postgres as`)
}

// takeOwnership returns the account to run on data: its owner. A folder that root owns, being new or a
// copy, is first given to the default account.
func takeOwnership(data string) (*account, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	info, err := os.Stat(data)
	if err != nil {
		return nil, err
	}
	if owner := ownerOf(info); owner.Uid != 0 {
		return &account{owner.Uid, owner.Gid}, nil
	}
	a, err := defaultAccount()
	if err != nil {
		return nil, err
	}
	// The folder itself goes last, so that work cut short is taken up again.
	err = filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == data {
			return err
		}
		return os.Lchown(path, int(a.uid), int(a.gid))
	})
	if err != nil {
		return nil, err
	}
	return a, os.Chown(data, int(a.uid), int(a.gid))
}

func (a *account) credential() *syscall.Credential {
	if a == nil {
		return nil
	}
	return &syscall.Credential{Uid: a.uid, Gid: a.gid}
}

// barrier returns the outermost folder on the way to dir, dir included, that the account may not
// enter, or "" if there is none.
func (a *account) barrier(dir string) string {
	if a == nil {
		return ""
	}
	outermost := ""
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || !a.mayEnter(info) {
			outermost = dir
		}
	}
	return outermost
}

func (a *account) mayEnter(dir fs.FileInfo) bool {
	switch owner := ownerOf(dir); {
	case owner.Uid == a.uid:
		return dir.Mode()&0o100 != 0
	case owner.Gid == a.gid:
		return dir.Mode()&0o010 != 0
	default:
		return dir.Mode()&0o001 != 0
	}
}

func ownerOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }
