package python

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// packageFolders has, by interpreter, the folders that its packages are installed in.
var packageFolders sync.Map

// lastInstall tells when a package was last added to, replaced in or removed from the folders that an interpreter
// imports from. A warm interpreter from before then would go on with the old version.
func (r interpreterSpec) lastInstall() (nanoseconds int64) {
	if len(r.packages) == 0 {
		return 0
	}
	for _, folder := range append(filepath.SplitList(r.env["PYTHONPATH"]), foldersOf(r.interpreter)...) {
		if info, err := os.Stat(folder); err == nil && isPackageFolder(folder) {
			nanoseconds = max(nanoseconds, info.ModTime().UnixNano())
		}
	}
	return nanoseconds
}

// isPackageFolder leaves out a project's own folder, in which tasks may write all the time.
func isPackageFolder(folder string) bool {
	return strings.HasSuffix(filepath.Clean(folder), "-packages")
}

func foldersOf(interpreter string) []string {
	if known, ok := packageFolders.Load(interpreter); ok {
		return known.([]string)
	}
	prefix := filepath.Dir(filepath.Dir(interpreter))
	var folders []string
	for _, root := range []string{prefix, filepath.Join(prefix, "local"), filepath.Join(os.Getenv("HOME"), ".local")} {
		found, _ := filepath.Glob(filepath.Join(root, "lib", "python*", "*-packages")) // only an odd path is no pattern
		folders = append(folders, found...)
	}
	packageFolders.Store(interpreter, folders)
	return folders
}
