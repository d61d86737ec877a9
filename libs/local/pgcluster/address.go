package pgcluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const (
	port       = "5432" // with no TCP, it only names the socket
	socketName = ".s.PGSQL." + port

	// maxSocketPath is the longest socket address that both macOS (103) and Linux (107) accept.
	maxSocketPath = 103

	// socketLinkPrefix ignores TMPDIR, which may be as deep as the folder that it is to shorten.
	socketLinkPrefix = "/tmp/sluice-postgres-"
)

// url names the port, so that the user's PGPORT cannot. Each role has a database of its own name.
func (c *Cluster) url(role, password string) string {
	// libpq does not read "+" as a space. Slashes need no escape, and are easier to read without.
	host := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(c.socketDir))
	return fmt.Sprintf("postgres://%s:%s@/%s?host=%s&port=%s", role, password, role, host, port)
}

// ensureSocketDir returns the name by which clients reach the socket, which is in the data folder.
// Where that folder's path cannot be an address, the name is a symbolic link in /tmp, which grants
// no access of its own. The link is noted in the cluster's folder, for all users to share and the
// last to remove.
func (c *Cluster) ensureSocketDir() (string, error) {
	data := c.path(dataDir)
	if len(filepath.Join(data, socketName)) <= maxSocketPath && !strings.Contains(data, ",") { // a comma separates hosts
		return data, nil
	}
	if noted, err := os.ReadFile(c.path(socketLinkFile)); err == nil && c.isSocketLink(string(noted)) {
		return string(noted), nil
	}
	link := socketLinkPrefix + rand.Text()
	if err := os.WriteFile(c.path(socketLinkFile), []byte(link), 0o600); err != nil {
		return "", err
	}
	return link, os.Symlink(data, link)
}

// isSocketLink reports whether link is still ours: once /tmp is emptied, anyone may take the name.
func (c *Cluster) isSocketLink(link string) bool {
	info, err := os.Lstat(link)
	if err != nil || int(ownerOf(info).Uid) != os.Geteuid() {
		return false
	}
	target, err := os.Readlink(link)
	return err == nil && target == c.path(dataDir)
}

func (c *Cluster) unlinkSocketDir() error {
	if !c.isSocketLink(c.socketDir) {
		return nil
	}
	return errors.Join(os.Remove(c.socketDir), os.RemoveAll(c.path(socketLinkFile)))
}
