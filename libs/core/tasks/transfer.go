package tasks

import "reflect"

// The values of `if_taken`.
const (
	KeepBoth     = "keep_both"
	ReplaceTaken = "replace"
	FailIfTaken  = "fail"
)

// FileTransfer holds the fields of `file.copy` and `file.move`.
type FileTransfer struct {
	Source  []Pattern `json:"source" required:"true" doc:"The files: a path, pattern, URL, {connection, path} or file, or a list of them."`
	To      Path      `json:"to" required:"true" doc:"A folder, which ends in /, or the new name of one file."`
	IfTaken string    `json:"if_taken" enum:"keep_both,replace,fail" doc:"What to do when another file has the name. By default keep_both for a folder, and fail for a name."`
}

// FileCopy is the spec of `file.copy`.
type FileCopy struct{ FileTransfer }

// FileMove is the spec of `file.move`.
type FileMove struct{ FileTransfer }

// FileDelete is the spec of `file.delete`.
type FileDelete struct {
	Source []Pattern `json:"source" required:"true" doc:"The files: a path, pattern, URL, {connection, path} or file, or a list of them."`
}

var (
	fileCopyType = &Type{
		Name: "file.copy", Since: 2, Queue: CSVQueue, Class: RepeatableWrite, Spec: reflect.TypeFor[FileCopy](),
		Doc: "Copies files, between any two places.", OutputDoc: "the copies, as `files`",
	}
	fileMoveType = &Type{
		Name: "file.move", Since: 2, Queue: CSVQueue, Class: RepeatableWrite, Spec: reflect.TypeFor[FileMove](),
		Doc: "Moves files, between any two places.", OutputDoc: "the files in their new place, as `files`",
	}
	fileDeleteType = &Type{
		Name: "file.delete", Since: 2, Queue: CSVQueue, Class: RepeatableWrite, Spec: reflect.TypeFor[FileDelete](),
		Doc: "Deletes files.", OutputDoc: "what was deleted, as `files`",
	}
)

// HandlesFiles reports whether the type copies, moves or deletes files.
func (t *Type) HandlesFiles() bool {
	return t == fileCopyType || t == fileMoveType || t == fileDeleteType
}
