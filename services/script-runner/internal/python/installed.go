package python

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// packageFolders has, by interpreter, the folders that its packages are installed in.
var packageFolders sync.Map

// lastInstall returns when a package was last installed, upgraded or removed in the interpreter's import folders.
// A warm interpreter that started before then would keep using the old version.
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

// isPackageFolder reports whether a folder holds installed packages. A project's own folder does not count, since
// tasks may write in it at any time.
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
