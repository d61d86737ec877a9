package mysqltest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// A Product is MariaDB or MySQL.
type Product struct {
	// name is the one that scripts/setup knows it by.
	name string
	// initialize is the command that fills a data folder, and serve the one that runs the server on it.
	initialize, serve string
	// find returns the folder that it is installed in, and the path to its libraries.
	find func() (base, libraries string, _ error)
}

// MariaDB has lax settings, as old servers do, so that a test shows what Sluice sets itself.
var MariaDB = Product{
	name:       "mariadb",
	initialize: "mariadb-install-db $common --skip-name-resolve --innodb-log-file-size=16M --skip-test-db --auth-root-authentication-method=normal",
	serve:      "mariadbd $common --skip-name-resolve --innodb-log-file-size=16M --sql-mode=NO_BACKSLASH_ESCAPES --character-set-server=latin1",
	find:       findMariaDB,
}

// MySQL has its own default settings, but for those that keep data through a crash.
var MySQL = Product{
	name:       "mysql",
	initialize: "mysqld $common " + quickMySQL + " --initialize-insecure",
	serve:      "mysqld $common " + quickMySQL + " --mysqlx=OFF",
	find:       findMySQL,
}

const quickMySQL = "--skip-log-bin --innodb-doublewrite=OFF --innodb-flush-method=nosync --innodb-redo-log-capacity=64M"

func cached(folder string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(source, "../../../../.cache", folder)
}

// findMariaDB finds what scripts/setup unpacked, or else the system's.
func findMariaDB() (base, libraries string, _ error) {
	root := cached("mariadb")
	if _, err := os.Stat(root); err == nil {
		top, _ := filepath.Glob(root + "/lib/*-linux-*")
		below, _ := filepath.Glob(root + "/usr/lib/*-linux-*")
		return root + "/usr", strings.Join(append(top, below...), ":"), nil
	}
	installer, err := exec.LookPath("mariadb-install-db")
	if err != nil {
		return "", "", err
	}
	installer, err = filepath.EvalSymlinks(installer)
	return filepath.Dir(filepath.Dir(installer)), "", err
}

// findMySQL does not look on the PATH, where mysqld is often MariaDB's.
func findMySQL() (base, libraries string, _ error) {
	base = cached("mysql")
	_, err := os.Stat(base + "/bin/mysqld")
	return base, "", err
}
