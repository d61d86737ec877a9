package rows

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// A Digest sums up rows, in whatever order they come. It is stored in ledgers, so it must never change.
type Digest struct {
	count  int64
	sum    uint64
	buffer []byte
}

// Add adds a row, in which nil is NULL.
func (d *Digest) Add(values ...[]byte) {
	d.buffer = d.buffer[:0]
	for _, value := range values {
		d.buffer = appendSized(d.buffer, value)
	}
	d.count++
	d.sum += xxhash.Sum64(d.buffer)
}

// appendSized appends a value after its length plus one, or else 0 for NULL.
func appendSized(dst, value []byte) []byte {
	if value == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(value)+1)), value...)
}

// AddText adds a row of texts.
func (d *Digest) AddText(texts ...string) {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i] = append([]byte{}, text...)
	}
	d.Add(values...)
}

// Watch returns the same rows, and adds each as it passes.
func (d *Digest) Watch(source Reader) Reader {
	return Watch(source, func(values [][]byte) error {
		d.Add(values...)
		return nil
	})
}

func (d *Digest) String() string { return fmt.Sprintf("%d:%016x", d.count, d.sum) }
