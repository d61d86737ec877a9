package jsonfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// maxRecord is how many bytes one row may have, and one value that is passed over.
const maxRecord = 16 << 20

var errTooLong = errors.New("too long")

// records streams the values of a file that are its rows. A file is any number of documents, each
// of which is a row or an array of rows, or has such an array at the end of the path.
type records struct {
	io.Closer
	input   *input
	decoder *jsontext.Decoder
	path    []string
	// inArray says that the decoder is within an array of rows, and sawArray that it has been.
	inArray, sawArray bool
	count             int
	// current lasts until the next call of next.
	current []byte
}

// input counts the lines that the decoder has been given, and the bytes since it last gave something.
type input struct {
	source            io.Reader
	newlines, pending int
	err               error
}

func (in *input) Read(p []byte) (int, error) {
	if in.pending > maxRecord {
		return 0, errTooLong
	}
	n, err := in.source.Read(p)
	in.newlines += bytes.Count(p[:n], []byte{'\n'})
	in.pending += n
	if err != nil && !errors.Is(err, io.EOF) {
		in.err = err
	}
	return n, err
}

// decoding leaves repeated keys to the table, which can name them as columns.
var decoding = jsontext.AllowDuplicateNames(true)

func (r *reader) open(file archive.File) (*records, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	text := transform.NewReader(bufio.NewReaderSize(content, 128<<10), unicode.BOMOverride(r.charset.NewDecoder()))
	in := &input{source: text}
	return &records{Closer: content, input: in, decoder: jsontext.NewDecoder(in, decoding), path: r.path}, nil
}

// next moves to the next row, which may be of any kind, or returns io.EOF.
// A line of JSON Lines that is not JSON becomes the current row, and its fault is returned apart.
func (r *records) next() (fault *rows.Error, _ error) {
	for {
		r.input.pending = 0
		var err error
		switch kind := r.decoder.PeekKind(); {
		case r.inArray && kind == ']':
			err = r.leaveDocument()
		case !r.inArray && (kind == '[' || kind != 0 && r.path != nil):
			err = r.enterArray()
		default:
			return r.readRow()
		}
		if err != nil {
			return nil, r.explain(err)
		}
	}
}

func (r *records) readRow() (fault *rows.Error, err error) {
	r.current, err = r.decoder.ReadValue()
	if err == nil {
		r.count++
		return nil, nil
	}
	isBadLine := errors.As(err, new(*jsontext.SyntacticError)) && !errors.Is(err, io.ErrUnexpectedEOF) && !r.inArray && r.path == nil
	err = r.explain(err)
	fault, isFault := errors.AsType[*rows.Error](err)
	if !isBadLine || !isFault || !r.skipLine() {
		return nil, err
	}
	fault.Position = r.position()
	return fault, nil
}

// skipLine makes the line that the decoder has failed at the current row. It does nothing unless the next line starts another.
func (r *records) skipLine() (ok bool) {
	unread := slices.Clone(r.decoder.UnreadBuffer())
	rest := bytes.TrimLeft(unread, " \t\r\n")
	chunk := make([]byte, 4<<10)
	for end := bytes.IndexByte(rest, '\n'); end < 0 || end == len(rest)-1; end = bytes.IndexByte(rest, '\n') {
		n, err := r.input.Read(chunk)
		rest = append(rest, chunk[:n]...)
		if err != nil {
			break
		}
	}
	line, after, isWhole := bytes.Cut(rest, []byte{'\n'})
	if !isWhole || len(after) > 0 && after[0] != '{' || len(after) == 0 && r.count == 0 {
		return false
	}
	r.current = bytes.TrimSpace(line)
	r.count++
	following := rest[len(line):]
	r.input.newlines -= bytes.Count(following, []byte{'\n'})
	r.input.unread(following)
	r.decoder.Reset(r.input, decoding)
	return true
}

// unread has bytes read again.
func (in *input) unread(again []byte) {
	in.source = io.MultiReader(bytes.NewReader(again), in.source)
}

// enterArray follows the path to the start of a document's rows.
func (r *records) enterArray() error {
	for depth, key := range r.path {
		if err := r.enterKey(key, r.path[:depth]); err != nil {
			return err
		}
	}
	token, err := r.decoder.ReadToken()
	if err == nil && token.Kind() != '[' {
		return r.errorf("`records` leads to %s, and not to an array", describe(token.Kind()))
	}
	r.inArray, r.sawArray = true, true
	return err
}

func (r *records) enterKey(key string, above []string) error {
	within := "the document"
	if len(above) > 0 {
		within = strings.Join(above, ".")
	}
	token, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '{' {
		return r.errorf("`records` names the key %q, but %s is %s", key, within, describe(token.Kind()))
	}
	var others []string
	for r.decoder.PeekKind() != '}' {
		name, err := r.decoder.ReadToken()
		if err != nil || name.String() == key {
			return err
		}
		others = append(others[:min(len(others), 100)], name.String())
		if err := r.skipTo(r.decoder.StackDepth()); err != nil {
			return err
		}
	}
	return r.errorf("%s has no key %q, which `records` names%s", within, key, tasks.SuggestOrList(key, others))
}

// skipTo reads a token, and then on until the decoder is no deeper than that.
func (r *records) skipTo(depth int) error {
	for {
		r.input.pending = 0
		_, err := r.decoder.ReadToken()
		if err != nil || r.decoder.StackDepth() <= depth {
			return err
		}
	}
}

func (r *records) leaveDocument() error {
	r.inArray = false
	return r.skipTo(0)
}

func describe(kind jsontext.Kind) string {
	return map[jsontext.Kind]string{'{': "an object", '[': "an array", '"': "a string", '0': "a number", 'n': "null", 't': "true", 'f': "false"}[kind]
}

// line returns the one that the decoder has reached.
func (r *records) line() int {
	return 1 + r.input.newlines - bytes.Count(r.decoder.UnreadBuffer(), []byte{'\n'})
}

// position returns the line on which the current row starts or, within an array that is all on the first, its number.
func (r *records) position() rows.Position {
	line := r.line() - bytes.Count(r.current, []byte{'\n'})
	if line == 1 && r.sawArray {
		return rows.Position{Row: r.count}
	}
	return rows.Position{Line: line}
}

func (r *records) errorf(format string, args ...any) *rows.Error {
	return rows.ErrorAt(r.line(), "", format, args...)
}

// explain returns an error of the decoder's as a fault of the file's, if it is one.
func (r *records) explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case r.input.err != nil:
		return r.input.err
	case errors.Is(err, errTooLong):
		return r.errorf("a row is over the limit of %d MiB; if it holds the rows, name their array in `records`", maxRecord>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return rows.ErrorAt(1+r.input.newlines, "", "the JSON ends too soon, so the file is cut short")
	case !isSyntax:
		return err
	}
	unread := r.decoder.UnreadBuffer()
	at := int(min(max(syntax.ByteOffset-r.decoder.InputOffset(), 0), int64(len(unread))))
	near, _, _ := bytes.Cut(unread[at:], []byte{'\n'})
	fault := rows.ErrorAt(r.line()+bytes.Count(unread[:at], []byte{'\n'}), "", "it is not JSON at %s: %s", rowdata.Excerpt(near), rowdata.Mark(syntax.Err.Error()))
	if strings.Contains(syntax.Err.Error(), "UTF-8") {
		fault.Cause += "; set `encoding` to the file's character set, such as windows-1252"
		return fault.Suggest("encoding", "windows-1252")
	}
	return fault
}
