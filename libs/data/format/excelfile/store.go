package excelfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A stringStore is a list of strings in bounded memory.
type stringStore struct {
	// texts has the strings end to end, and ends where each ends, in four bytes.
	texts, ends spillBuffer
	count       int
}

const endSize = 4

func (s *stringStore) add(text []byte) error {
	end := s.texts.size + int64(len(text))
	if end > math.MaxUint32 {
		return rows.Errorf("the workbook has over 4 GiB of text")
	}
	s.count++
	var encoded [endSize]byte
	binary.LittleEndian.PutUint32(encoded[:], uint32(end))
	return errors.Join(s.texts.write(text), s.ends.write(encoded[:]))
}

func (s *stringStore) appendString(dst []byte, index int) ([]byte, error) {
	var room [2 * endSize]byte
	known := 0
	if index == 0 {
		known = endSize // the first string starts at 0
	}
	bounds, err := s.ends.appendRange(room[:known], int64(max(0, index-1))*endSize, int64(index+1)*endSize)
	if err != nil {
		return dst, err
	}
	return s.texts.appendRange(dst, int64(binary.LittleEndian.Uint32(bounds)), int64(binary.LittleEndian.Uint32(bounds[endSize:])))
}

func (s *stringStore) Close() error { return errors.Join(s.texts.Close(), s.ends.Close()) }

// A spillBuffer keeps its first pages in memory, since a workbook's commonest strings come first. The others go to a
// temporary file, and come back through a cache.
type spillBuffer struct {
	size  int64
	kept  [][]byte
	last  []byte // the page that is being filled
	file  *os.File
	cache []cachedPage
}

type cachedPage struct {
	number int64
	data   []byte
}

const (
	pageBytes   = 4 << 10
	keptPages   = 2048
	cachedPages = 1024
)

func (b *spillBuffer) write(data []byte) error {
	for len(data) > 0 {
		if b.last == nil {
			b.last = make([]byte, 0, pageBytes)
		}
		n := min(len(data), pageBytes-len(b.last))
		b.last = append(b.last, data[:n]...)
		b.size += int64(n)
		data = data[n:]
		if len(b.last) < pageBytes {
			break
		}
		if err := b.finishPage(); err != nil {
			return fmt.Errorf("set the workbook's text aside: %w", err)
		}
	}
	return nil
}

func (b *spillBuffer) finishPage() (err error) {
	if len(b.kept) < keptPages {
		b.kept = append(b.kept, b.last)
		b.last = nil
		return nil
	}
	if b.file == nil {
		b.file, err = os.CreateTemp("", "sluice-strings-")
		if err != nil {
			return err
		}
		_ = os.Remove(b.file.Name()) // so that nothing is left if the process is killed
		b.cache = make([]cachedPage, cachedPages)
	}
	_, err = b.file.Write(b.last)
	b.last = b.last[:0]
	return err
}

// appendRange appends bytes that have been written.
func (b *spillBuffer) appendRange(dst []byte, start, end int64) ([]byte, error) {
	for start < end {
		page, err := b.page(start / pageBytes)
		if err != nil {
			return dst, fmt.Errorf("read back the workbook's text: %w", err)
		}
		page = page[start%pageBytes:]
		page = page[:min(int64(len(page)), end-start)]
		dst = append(dst, page...)
		start += int64(len(page))
	}
	return dst, nil
}

func (b *spillBuffer) page(number int64) ([]byte, error) {
	switch {
	case number < int64(len(b.kept)):
		return b.kept[number], nil
	case number == b.size/pageBytes:
		return b.last, nil
	}
	cached := &b.cache[number%cachedPages]
	if cached.number == number { // page 0 is never cached, so an unused entry does not match
		return cached.data, nil
	}
	if cached.data == nil {
		cached.data = make([]byte, pageBytes)
	}
	cached.number = number
	_, err := b.file.ReadAt(cached.data, (number-keptPages)*pageBytes)
	return cached.data, err
}

func (b *spillBuffer) Close() error {
	if b.file == nil {
		return nil
	}
	return b.file.Close()
}
