package excelfile

import (
	"bytes"
	"io"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// maxRowBytes bounds one row, and so also one tag or one stretch of text.
const maxRowBytes = 8 << 20

// A tagScanner reads XML tag by tag. It is for the two parts that can be large, sheets and shared strings, which it
// reads many times faster than encoding/xml. It drops the prefixes of tags, and does not check how they nest.
type tagScanner struct {
	source  io.Reader
	buffer  []byte
	pending []byte
	drained bool

	// These describe the latest tag, and last until the next scan.
	name       []byte
	kind       tagKind
	attributes []attribute
	// text is what stands before the tag, with its entities as they are written.
	text []byte

	joined []byte // backs text that a comment or a CDATA section interrupts
}

type tagKind uint8

const (
	startTag tagKind = iota
	endTag
	emptyTag // <v/>
)

type attribute struct{ name, value []byte }

func damaged(cause string, args ...any) *rows.Error {
	return rows.Errorf("the workbook is damaged: "+cause, args...)
}

// is reports whether the latest tag has that name and kind.
func (s *tagScanner) is(kind tagKind, name string) bool {
	return s.kind == kind && string(s.name) == name
}

// scan moves to the next tag. The callers know which one ends their work, so the end of the part is an error.
func (s *tagScanner) scan() error {
	s.joined = s.joined[:0]
	for {
		open := 0
		if len(s.pending) == 0 || s.pending[0] != '<' {
			open = bytes.IndexByte(s.pending, '<')
		}
		size := 0
		switch {
		case open < 0 || open+1 == len(s.pending):
		case s.pending[open+1] == '!' || s.pending[open+1] == '?':
			size = s.skipAside(open)
		default:
			size = s.readTag(s.pending[open:])
			if size > 0 {
				s.takeText(open, size)
				return nil
			}
		}
		if size > 0 && len(s.joined) < maxRowBytes {
			continue
		}
		if err := s.fill(); err != nil {
			return err
		}
	}
}

// takeText moves past the text before a tag, and the tag.
func (s *tagScanner) takeText(open, tagSize int) {
	s.text = s.pending[:open]
	if len(s.joined) > 0 {
		s.joined = append(s.joined, s.text...)
		s.text = s.joined
	}
	s.pending = s.pending[open+tagSize:]
}

// endsName has the bytes that end the name of a tag or an attribute, or its prefix.
var endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '/': true, '>': true, '=': true, ':': true}

// readTag returns the size of the tag at the start of data, or 0 if data ends within it.
func (s *tagScanner) readTag(data []byte) int {
	at := 1
	s.kind = startTag
	if data[at] == '/' {
		s.kind = endTag
		at++
	}
	start := at
	for ; at < len(data) && (!endsName[data[at]] || data[at] == ':'); at++ {
		if data[at] == ':' {
			start = at + 1
		}
	}
	s.name = data[start:at]
	s.attributes = s.attributes[:0]
	var name []byte
	for ; at < len(data); at++ {
		switch c := data[at]; {
		case c == '>':
			if data[at-1] == '/' {
				s.kind = emptyTag
			}
			return at + 1
		case c == '"' || c == '\'':
			start = at + 1
			for at = start; at < len(data) && data[at] != c; {
				at++
			}
			s.attributes = append(s.attributes, attribute{name, data[start:at]})
		case !endsName[c]:
			for start = at; at+1 < len(data) && (!endsName[data[at+1]] || data[at+1] == ':'); {
				at++
			}
			name = data[start : at+1]
		}
	}
	return 0
}

// skipAside moves past a comment, a declaration or a CDATA section, and keeps the text before it and in it.
// It returns 0 if the pending bytes end within it.
func (s *tagScanner) skipAside(open int) int {
	const cdata = "<![CDATA["
	aside, closing := s.pending[open:], ">"
	switch {
	case bytes.HasPrefix(aside, []byte("<!--")):
		closing = "-->"
	case bytes.HasPrefix(aside, []byte(cdata)):
		closing = "]]>"
	}
	end := bytes.Index(aside, []byte(closing))
	if end < 0 {
		return 0
	}
	s.joined = append(s.joined, s.pending[:open]...)
	if closing == "]]>" {
		s.joined = append(s.joined, bytes.ReplaceAll(aside[len(cdata):end], []byte("&"), []byte("&amp;"))...)
	}
	s.pending = aside[end+len(closing):]
	return end + len(closing)
}

func (s *tagScanner) fill() error {
	const firstSize = 64 << 10
	switch {
	case s.drained:
		return damaged("one of its parts breaks off")
	case len(s.pending) >= maxRowBytes || len(s.joined) >= maxRowBytes:
		return rows.Errorf("the workbook has a cell or a tag of over %d MiB", maxRowBytes>>20)
	case len(s.pending) == len(s.buffer):
		s.buffer = make([]byte, max(firstSize, 2*len(s.buffer)))
	}
	kept := copy(s.buffer, s.pending)
	added, ended, err := format.Fill(s.source, s.buffer[kept:])
	s.pending = s.buffer[:kept+added]
	s.drained = ended
	return err
}

// drain reads to the end of the part, where its checksum is tested.
func (s *tagScanner) drain() error {
	if s.drained {
		return nil
	}
	s.drained = true
	_, err := io.Copy(io.Discard, s.source)
	return err
}

// appendRichText appends the string whose start tag, si or is, was the latest. It joins the runs, and leaves out
// the guides to pronunciation.
func (s *tagScanner) appendRichText(dst []byte) ([]byte, error) {
	if s.kind == emptyTag {
		return dst, nil
	}
	for inGuide := false; len(dst) <= maxRowBytes; {
		if err := s.scan(); err != nil {
			return dst, err
		}
		switch {
		case string(s.name) == "rPh":
			inGuide = s.kind == startTag
		case s.is(endTag, "t") && !inGuide:
			dst = appendDecoded(dst, s.text)
		case s.is(endTag, "si"), s.is(endTag, "is"):
			return dst, nil
		}
	}
	return dst, rows.Errorf("the workbook has a row of over %d MiB", maxRowBytes>>20)
}
