package api

import (
	"context"
	"net/http"
	"slices"
)

// A FileTrigger is how the checks of one entry of `on: files` are going.
type FileTrigger struct {
	Files        string `json:"files" doc:"Its pattern, after its connection and a colon if it has one."`
	CheckedAt    *Time  `json:"checked_at" format:"date-time"`
	Found        int    `json:"found" doc:"How many files the last check found."`
	Waiting      int    `json:"waiting" doc:"How many of them are new or changed, and not yet stable."`
	Error        string `json:"error,omitempty" doc:"Why its files cannot be listed."`
	FailingSince *Time  `json:"failing_since,omitempty" format:"date-time"`
}

// CannotListFiles reports whether any of the workflow's file triggers has an error.
func (w Workflow) CannotListFiles() bool {
	return slices.ContainsFunc(w.FileTriggers, func(t FileTrigger) bool { return t.Error != "" })
}

// A File is one that a workflow's `on: files` matches.
type File struct {
	Name       string `json:"name"`
	Size       int64  `json:"size"`
	URI        string `json:"uri"`
	Connection string `json:"connection,omitempty"`
	Path       string `json:"path"`
	Modified   *Time  `json:"modified" format:"date-time"`
}

// A FileList has the files that are there now, oldest first for each trigger.
type FileList struct {
	Files []File `json:"files"`
	Total int    `json:"total" doc:"More than are listed, if there are over about 1,000."`
}

// Files lists those that a workflow's `on: files` matches now.
func (c *Client) Files(ctx context.Context, workflow string) (*FileList, error) {
	return call[FileList](ctx, c, request{method: http.MethodGet, path: []string{"workflows", workflow, "files"}})
}
