// Package location lets a task work with files wherever they are: on its own machine, in a bucket or on a server.
//
// A [Location] is one such place, and a [Driver] opens the places of one kind. A [Resolver] picks the driver for
// an [Address], and gives the [File] that it names or the files that it matches. Patterns, size limits and
// temporary copies are written once here, so they work alike everywhere.
package location

import (
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/oauth"
)

// A Location is a place that holds files. Its paths have slashes, and no wildcards. Its methods may be called
// concurrently, and must return soon after ctx ends. libs/testing/locationtest checks this contract.
//
// An error matches [fs.ErrNotExist] only if the place answered, and does not have that path. A missing
// bucket, an unreadable folder or a server that is down must not look like a missing file.
// A place that cannot do something at all returns an error that matches [errors.ErrUnsupported].
type Location interface {
	// URI names a file in outputs and messages, so it holds no secret.
	URI(path string) string
	// ConnectionID is that of the connection by which the place was opened. It may be empty.
	ConnectionID() string
	// Stat describes a file or a folder. It follows links.
	Stat(ctx context.Context, path string) (fs.FileInfo, error)
	// List returns the files and folders directly in a folder whose names start with prefix, in any order.
	// For a folder that does not exist, it returns none or [fs.ErrNotExist].
	List(ctx context.Context, folder, prefix string) ([]fs.DirEntry, error)
	// Read passes a file's content to consume, and returns its error. After a transient failure it may call
	// consume again, with the content from its start. Only the last call counts.
	// The content of a file that was written to meanwhile ends in [ErrWrittenTo].
	Read(ctx context.Context, path string, consume func(Content) error) error
	// Write makes a file of what write writes, and makes missing folders. Readers see the old file
	// or the whole new one. If write fails or ctx ends, the old file stays, and nothing is left behind.
	Write(ctx context.Context, path string, taken IfTaken, write func(io.Writer) error) error
	// Move gives a file another path in this place, and makes missing folders.
	Move(ctx context.Context, from, to string, options MoveOptions) error
	// Remove deletes a file. It is no error if there is none. If version is set, a file of any other stays, and gives [ErrChanged].
	Remove(ctx context.Context, path, version string) error
	// Close releases the place's connections.
	Close() error
}

// IfTaken says what a write or a move does when a file has the name already.
type IfTaken int

const (
	// Refuse leaves that file, and gives an error that matches [fs.ErrExist].
	Refuse IfTaken = iota
	// Replace puts the new file in its place.
	Replace
)

// MoveOptions are optional.
type MoveOptions struct {
	// Version, if set, is the one to move. A file of any other stays, and gives [ErrChanged].
	Version string
	IfTaken IfTaken
}

// A Local is a Location on this machine. Its files are read where they are, without a copy.
type Local interface {
	Location
	// OpenFile opens a regular file for reading.
	OpenFile(path string) (*os.File, error)
}

// Content is a file that is being read.
type Content struct {
	io.Reader
	// Size is in bytes, or -1 if it is not known in advance.
	Size int64
	// Version is [VersionOf] the file that the content is of. A web server gives none.
	Version string
	// WasDeleted, if set, reports after the last Read whether the server deleted the file as it was fetched.
	WasDeleted func() bool
	// Web is nil unless the content is a web server's answer.
	Web *WebAnswer
}

// A WebAnswer is what a web server said about a file. It may have sent an error page in the file's place.
type WebAnswer struct {
	// FileName is the name that the server suggests, if any.
	FileName string
	// MediaType is the declared type, such as text/csv, without its parameters.
	MediaType string
	// Unframed says that the body had neither a length nor chunks, so that one which was cut off looks complete.
	Unframed bool
}

// A Driver opens the locations of one kind.
type Driver struct {
	// Schemes are those of the URLs that it serves. The driver of "file" also serves plain paths.
	Schemes []string
	// ConnectionTypes are those of the connections that it serves.
	ConnectionTypes []string
	// SingleFile says that an address names exactly one file, by all of its text, as a web address does.
	// Such an address has no wildcards, and its Location ignores the paths that it is given.
	SingleFile bool
	// Open returns a permanent error for a site that is written wrongly. It should not connect until it must.
	Open func(ctx context.Context, site Site) (Location, error)
	// Test, if set, signs in with a connection, changes nothing, and says what answered.
	Test func(ctx context.Context, c connection.Connection) (string, error)
}

// A Site tells a [Driver] which place to open.
type Site struct {
	// URL is the address without its path, such as s3://bucket?region=eu-west-1. It is empty for a plain path,
	// and with a Connection. A SingleFile driver always gets the whole address.
	URL string
	// Connection is nil unless the address names one.
	Connection *connection.Connection
	// Tokens serves a connection that has OAuth.
	Tokens oauth.Ask
	Log    Log
}

// A Log is that of the task which uses a location.
type Log interface {
	Printf(format string, args ...any)
	// Hide keeps secrets out of the log and the error.
	Hide(secrets ...string)
	// Conceal also masks them where the output is shown.
	Conceal(secrets ...string)
	// RedactData returns text from a server without the credentials that it may quote.
	RedactData(text string) string
	// KeepOutOfOutput has RedactData remove them too, and Redact removes all secrets.
	KeepOutOfOutput(secrets ...string)
	Redact(text string) string
	// Waiting says what the task waits for, until DoneWaiting.
	Waiting(what string)
	DoneWaiting()
}
