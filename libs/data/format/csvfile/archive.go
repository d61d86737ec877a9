package csvfile

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
)

// MaxFiles is how many files one table may be read from.
const MaxFiles = 10_000

// An archive may unpack to maxRatio times its size or to unpackedFloor bytes, whichever is more.
// Tables pack about tenfold, and what is made to fill a disk a thousandfold or more.
const (
	maxRatio      = 200
	unpackedFloor = 1_000_000_000
)

// Unpack returns the CSV files in content: itself, what its gzip holds, or the members
// of its zip. It goes by the first bytes, since a download's name says little.
func Unpack(name string, content io.ReaderAt, size int64) ([]File, error) {
	return unpack(name, content, size, max(unpackedFloor, maxRatio*size))
}

func unpack(name string, content io.ReaderAt, size, limit int64) ([]File, error) {
	whole := func() io.Reader { return io.NewSectionReader(content, 0, size) }
	packing, err := Packing(content)
	switch {
	case err != nil:
		return nil, err
	case packing == ".gz":
		return []File{{name, func() (io.ReadCloser, error) {
			reader, err := gzip.NewReader(whole())
			return &unpacking{ReadCloser: reader, limit: limit}, explainDamage(err)
		}}}, nil
	case packing == ".zip":
		return unzip(name, content, size, limit)
	}
	return []File{{name, func() (io.ReadCloser, error) { return io.NopCloser(whole()), nil }}}, nil
}

// Packing returns the extension that content's first bytes call for: ".gz", ".zip", or "" if it is not packed.
func Packing(content io.ReaderAt) (string, error) {
	magic, err := io.ReadAll(io.NewSectionReader(content, 0, 4))
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return ".gz", err
	case string(magic) == "PK\x03\x04", string(magic) == "PK\x05\x06":
		return ".zip", err
	case string(magic) == "\xd0\xcf\x11\xe0":
		return "", errWorkbook
	}
	return "", err
}

var errWorkbook = &Error{Cause: "it is a workbook or another office document; save the sheet as CSV"}

// unzip takes the members with a table's extension, or failing that all, so that a read-me is not loaded.
func unzip(name string, content io.ReaderAt, size, limit int64) ([]File, error) {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, explainDamage(err)
	}
	var tables, others []*zip.File
	for _, member := range archive.File {
		const encrypted = 1
		switch {
		case member.Name == "[Content_Types].xml", member.Name == "mimetype":
			return nil, errWorkbook
		case member.FileInfo().IsDir(), strings.HasPrefix(path.Base(member.Name), "."):
		case member.Flags&encrypted != 0:
			return nil, faultf(0, "", "%s has a password; unpack it first", member.Name)
		case slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(path.Ext(member.Name))):
			tables = append(tables, member)
		default:
			others = append(others, member)
		}
	}
	if len(tables) == 0 {
		tables = others
	}
	if len(tables) == 0 || len(tables) > MaxFiles {
		return nil, faultf(0, "", "the archive holds %d files, and must hold 1 to %d", len(tables), MaxFiles)
	}
	files, room := make([]File, len(tables)), uint64(limit)
	for i, member := range tables {
		if member.UncompressedSize64 > room { // the zip reader holds each member to this size
			return nil, tooLarge(limit)
		}
		room -= member.UncompressedSize64
		files[i] = File{name + ": " + member.Name, func() (io.ReadCloser, error) {
			reader, err := member.Open()
			return &unpacking{ReadCloser: reader, limit: limit}, explainDamage(err)
		}}
	}
	return files, nil
}

func tooLarge(limit int64) error {
	return faultf(0, "", "the archive unpacks to over %d bytes, the limit for one of its size; if that is right, unpack it first", limit)
}

// unpacking is a decompressor whose errors say what they mean for the file.
type unpacking struct {
	io.ReadCloser
	size, limit int64
}

func (u *unpacking) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.size += int64(n)
	if u.size > u.limit {
		return 0, tooLarge(u.limit)
	}
	return n, explainDamage(err)
}

func explainDamage(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	damage := []error{io.ErrUnexpectedEOF, gzip.ErrChecksum, gzip.ErrHeader, zip.ErrChecksum, zip.ErrFormat, zip.ErrAlgorithm}
	if corrupt || slices.ContainsFunc(damage, func(kind error) bool { return errors.Is(err, kind) }) {
		return faultf(0, "", "the archive is cut short, damaged or packed in an unknown way (%v)", err)
	}
	return err
}
