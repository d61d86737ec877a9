package apiload

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"slices"
)

// An entry is a hash of what identifies a record, its age and its index. Entries sort as bytes.
type entry [hashSize + 16]byte

const (
	hashSize        = 16
	entriesPerChunk = 128
)

// A repeatFinder finds the records that have the same identity. It keeps their entries on
// disk, in 256 parts by their first byte, and sorts one part at a time.
type repeatFinder struct {
	file  *os.File
	size  int64
	parts [256]struct {
		pending []byte
		// chunks has the offsets of those that have been written.
		chunks []int64
	}
}

// add takes a record. Of two with one identity, that with the higher version is the newer, or else the later one.
func (f *repeatFinder) add(identity []byte, version, index int64) error {
	sum := sha256.Sum256(identity)
	part := &f.parts[sum[0]]
	part.pending = append(part.pending, sum[:hashSize]...)
	part.pending = binary.BigEndian.AppendUint64(part.pending, ^(uint64(version) ^ 1<<63))
	part.pending = binary.BigEndian.AppendUint64(part.pending, ^uint64(index))
	if len(part.pending) < entriesPerChunk*len(entry{}) {
		return nil
	}
	part.chunks = append(part.chunks, f.size)
	written, err := f.file.Write(part.pending)
	f.size += int64(written)
	part.pending = part.pending[:0]
	return err
}

// repeats returns, by index, how many newer records have the same identity. It leaves out those with none.
func (f *repeatFinder) repeats() (map[int64]int32, error) {
	newer := map[int64]int32{}
	chunk := make([]byte, entriesPerChunk*len(entry{}))
	var entries []entry
	for i := range f.parts {
		entries = appendEntries(entries[:0], f.parts[i].pending)
		for _, offset := range f.parts[i].chunks {
			if _, err := f.file.ReadAt(chunk, offset); err != nil {
				return nil, err
			}
			entries = appendEntries(entries, chunk)
		}
		slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a[:], b[:]) })
		for at, newest := 1, 0; at < len(entries); at++ {
			if !bytes.Equal(entries[at][:hashSize], entries[newest][:hashSize]) {
				newest = at
				continue
			}
			newer[int64(^binary.BigEndian.Uint64(entries[at][hashSize+8:]))] = int32(at - newest)
		}
	}
	return newer, nil
}

func appendEntries(entries []entry, packed []byte) []entry {
	for one := range slices.Chunk(packed, len(entry{})) {
		entries = append(entries, entry(one))
	}
	return entries
}
