package excelfile

import (
	"errors"
	"io"
)

// sharedStrings is the table in which a workbook keeps the text of its cells. It is read only as far as the cells so
// far need, which for the first rows is seldom far.
type sharedStrings struct {
	workbook *workbook
	part     *openPart // nil until a string is needed
	ended    bool
	store    stringStore
	scratch  []byte
}

// appendString appends the string of that index.
func (s *sharedStrings) appendString(dst []byte, index int) ([]byte, error) {
	for index >= s.store.count {
		if err := s.readNext(); err != nil {
			return dst, err
		}
	}
	return s.store.appendString(dst, index)
}

func (s *sharedStrings) readNext() (err error) {
	if s.part == nil && s.workbook.stringsPart != "" {
		s.part, err = s.workbook.open(s.workbook.stringsPart)
		if err != nil {
			return err
		}
	}
	for s.part != nil && !s.ended {
		if err := s.part.scan(); err != nil {
			return err
		}
		s.ended = string(s.part.name) == "sst" && s.part.kind != startTag
		if string(s.part.name) != "si" {
			continue
		}
		s.scratch, err = s.part.appendRichText(s.scratch[:0])
		if err != nil {
			return err
		}
		return s.store.add(s.scratch)
	}
	return damaged("a cell refers to text that it lacks")
}

// verify tests the checksum of the strings, if any was used.
func (s *sharedStrings) verify() error {
	if s.part == nil {
		return nil
	}
	return s.part.drain()
}

func (s *sharedStrings) Close() error {
	var part io.Closer = io.NopCloser(nil)
	if s.part != nil {
		part = s.part
	}
	return errors.Join(part.Close(), s.store.Close())
}
