//go:build !linux

package local

// renameToNew renames a file, unless the new name is taken.
func renameToNew(from, to string) error { return lookAndRename(from, to) }
