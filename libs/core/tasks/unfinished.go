package tasks

import (
	"path"
	"slices"
	"strings"
)

// The marks of a file that is being uploaded, or is open in Microsoft Office.
var (
	unfinishedPrefixes   = []string{".", "~$"}
	unfinishedExtensions = []string{".part", ".filepart", ".partial", ".crdownload", ".tmp"}
)

// IsUnfinished reports whether a file's name has such a mark, and the glob does not ask for that mark, as *.tmp does.
func IsUnfinished(glob, file string) bool {
	name := path.Base(file)
	for _, prefix := range unfinishedPrefixes {
		if strings.HasPrefix(name, prefix) && !strings.HasPrefix(path.Base(glob), prefix) {
			return true
		}
	}
	extension := path.Ext(name)
	isOwn := func(other string) bool { return strings.EqualFold(extension, other) }
	return slices.ContainsFunc(unfinishedExtensions, isOwn) && !isOwn(path.Ext(glob))
}
