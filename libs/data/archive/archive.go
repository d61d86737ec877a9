// Package archive reads the files inside a gzip or zip archive, within limits, whatever their format.
package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/klauspost/compress/flate"
)

// An archive may unpack to maxRatio times its size or to unpackedFloor bytes, whichever is more.
// Tables pack about tenfold, and what is made to fill a disk a thousandfold or more.
const (
	maxRatio      = 200
	unpackedFloor = 1_000_000_000
	maxMembers    = 10_000
)

// A Packing is a kind of archive. Its value is the extension of such a file.
type Packing string

// The packings.
const (
	None Packing = ""
	Gzip Packing = ".gz"
	Zip  Packing = ".zip"
)

// MagicSize is how many of a file's first bytes [PackingOf] needs.
const MagicSize = 4

// PackingOf goes by a file's first bytes, since a download's name says little.
func PackingOf(start []byte) Packing {
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return Gzip
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("PK\x05\x06")):
		return Zip
	default:
		return None
	}
}

// Detect is [PackingOf] for a file.
func Detect(content io.ReaderAt) (Packing, error) {
	start, err := io.ReadAll(io.NewSectionReader(content, 0, MagicSize))
	return PackingOf(start), err
}

// A File is a file that was not packed, the content of a gzip, or a member of a zip.
type File struct {
	// Name is the one that messages give it.
	Name string
	// ShortName has no folder or place, as in sales.csv or drop.zip/sales.csv. Unpack leaves it to its caller.
	ShortName string
	// Zip is the name of the zip that it is a member of, if any.
	Zip string
	// Open gives its bytes from the start, each time it is called.
	Open func() (io.ReadCloser, error)
	// Plain is the same bytes with random access. It is nil for a file that is packed.
	Plain *io.SectionReader
}

// Plain makes a File of content that is not packed.
func Plain(name string, content *io.SectionReader) File {
	open := func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(content, 0, content.Size())), nil
	}
	return File{Name: name, Open: open, Plain: content}
}

// A Selection says which members of a zip to take. Folders and hidden files are never taken.
type Selection struct {
	// Extensions are those of the wanted format, in lower case. If no member has one of them, all are taken.
	Extensions []string
	// Pattern, if set, picks the members in their place. Without a slash, it is for their names in any folder.
	Pattern string
}

// An Error is a fault in an archive. Reading the same file again cannot mend it.
type Error struct{ Cause string }

func (e *Error) Error() string { return e.Cause }

func errorf(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

// Unpack returns the files in content: itself, what its gzip holds, or the selected members of its zip.
// An office document, such as a workbook, is a file of its own, although it is stored as a zip.
func Unpack(name string, content *io.SectionReader, selection Selection) ([]File, error) {
	return unpack(name, content, selection, limitFor(content))
}

func limitFor(content *io.SectionReader) int64 { return max(unpackedFloor, maxRatio*content.Size()) }

func unpack(name string, content *io.SectionReader, selection Selection, limit int64) ([]File, error) {
	packing, err := Detect(content)
	if err != nil {
		return nil, err
	}
	switch packing {
	case Gzip:
		open := func() (io.ReadCloser, error) {
			reader, err := gzip.NewReader(io.NewSectionReader(content, 0, content.Size()))
			return &limitedReader{ReadCloser: reader, limit: limit}, explainDamage(err)
		}
		return []File{{Name: name, Open: open}}, nil
	case Zip:
		return unzip(name, content, selection, limit)
	default:
		return []File{Plain(name, content)}, nil
	}
}

func unzip(name string, content *io.SectionReader, selection Selection, limit int64) ([]File, error) {
	archive, err := openZip(content)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(archive.File, marksOfficeDocument) {
		return []File{Plain(name, content)}, nil
	}
	members := selection.among(archive.File)
	if len(members) == 0 && selection.Pattern != "" {
		return nil, errorf("`member` is %q, which matches no file of the archive", selection.Pattern)
	}
	if len(members) == 0 || len(members) > maxMembers {
		return nil, errorf("the archive holds %d files, and must hold 1 to %d", len(members), maxMembers)
	}
	files := make([]File, len(members))
	room := uint64(limit)
	for i, member := range members {
		const encrypted = 1
		if member.Flags&encrypted != 0 {
			return nil, errorf("%s has a password; unpack it first", member.Name)
		}
		if member.UncompressedSize64 > room { // the zip reader holds each member to this size
			return nil, tooLarge(limit)
		}
		room -= member.UncompressedSize64
		open := func() (io.ReadCloser, error) {
			return openMember(member, limit)
		}
		files[i] = File{Name: name + ": " + member.Name, Zip: name, Open: open}
	}
	return files, nil
}

// openZip inflates with a library that is about a third faster than the standard one.
func openZip(content *io.SectionReader) (*zip.Reader, error) {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, explainDamage(unexpected(err))
	}
	archive.RegisterDecompressor(zip.Deflate, func(packed io.Reader) io.ReadCloser {
		return flate.NewReader(bufio.NewReaderSize(packed, 32<<10))
	})
	return archive, nil
}

func openMember(member *zip.File, limit int64) (io.ReadCloser, error) {
	reader, err := member.Open()
	if err != nil {
		return nil, explainDamage(unexpected(err))
	}
	return &limitedReader{ReadCloser: reader, limit: limit}, nil
}

// unexpected keeps an offset that lies past the end of a zip from passing for the end of its rows.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func marksOfficeDocument(member *zip.File) bool {
	return slices.Contains([]string{"[content_types].xml", "xl/workbook.xml", "mimetype"}, partName(member.Name))
}

func (s Selection) among(members []*zip.File) []*zip.File {
	var wanted, others []*zip.File
	for _, member := range members {
		switch {
		case member.FileInfo().IsDir(), strings.HasPrefix(path.Base(member.Name), "."):
		case s.Pattern != "":
			if s.matches(member.Name) {
				wanted = append(wanted, member)
			}
		case slices.Contains(s.Extensions, strings.ToLower(path.Ext(member.Name))):
			wanted = append(wanted, member)
		default:
			others = append(others, member)
		}
	}
	if len(wanted) == 0 {
		return others
	}
	return wanted
}

func (s Selection) matches(name string) bool {
	if !strings.Contains(s.Pattern, "/") {
		name = path.Base(name)
	}
	matches, _ := doublestar.Match(s.Pattern, name) // a malformed pattern matches nothing, which is reported
	return matches || name == s.Pattern
}

func tooLarge(limit int64) error {
	return errorf("the archive unpacks to over %d bytes, the limit for one of its size; if that is right, unpack it first", limit)
}

// A limitedReader is a decompressor that stops at a limit, and whose errors say what they mean for the file.
type limitedReader struct {
	io.ReadCloser
	size, limit int64
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.size += int64(n)
	if r.size > r.limit {
		return 0, tooLarge(r.limit)
	}
	return n, explainDamage(err)
}

func explainDamage(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	damage := []error{io.ErrUnexpectedEOF, gzip.ErrChecksum, gzip.ErrHeader, zip.ErrChecksum, zip.ErrFormat, zip.ErrAlgorithm}
	if corrupt || slices.ContainsFunc(damage, func(kind error) bool { return errors.Is(err, kind) }) {
		return errorf("the archive is cut short, damaged or packed in an unknown way (%v)", err)
	}
	return err
}
