package apiload

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// A spool keeps lines on disk.
type spool struct {
	file   *os.File
	buffer *bufio.Writer
	spoolPosition
}

// A spoolPosition counts lines and bytes.
type spoolPosition struct{ count, size int64 }

// temporaryFile has no name, so a process that is killed leaves none.
func temporaryFile() (*os.File, error) {
	file, err := os.CreateTemp("", "sluice-pages-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func newSpool() (*spool, error) {
	file, err := temporaryFile()
	if err != nil {
		return nil, err
	}
	return &spool{file: file, buffer: bufio.NewWriterSize(file, 64<<10)}, nil
}

func (s *spool) close() { _ = s.file.Close() } // nothing that must last was written

func (s *spool) add(line []byte) error {
	s.count++
	s.size += int64(len(line)) + 1
	_, _ = s.buffer.Write(line) // the next write has its error too
	return s.buffer.WriteByte('\n')
}

func (s *spool) position() spoolPosition { return s.spoolPosition }

// rewind forgets the lines that were added after a position.
func (s *spool) rewind(to spoolPosition) error {
	if err := s.buffer.Flush(); err != nil {
		return err
	}
	s.spoolPosition = to
	_, err := s.file.Seek(to.size, io.SeekStart)
	return err
}

func (s *spool) since(offset int64) (*io.SectionReader, error) {
	return io.NewSectionReader(s.file, offset, s.size-offset), s.buffer.Flush()
}

// each visits the lines from an offset on. A line lasts for its visit.
func (s *spool) each(offset int64, visit func(index int64, line []byte) error) error {
	content, err := s.since(offset)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(content)
	lines.Buffer(make([]byte, 64<<10), 4*maxValue)
	for index := int64(0); lines.Scan(); index++ {
		if err := visit(index, lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (s *spool) listSince(offset int64) (template.Value, error) {
	var items []template.Value
	err := s.each(offset, func(_ int64, line []byte) error {
		item, err := template.FromJSON(bytes.Clone(line))
		items = append(items, item)
		return err
	})
	return template.NewList(items...), err
}
