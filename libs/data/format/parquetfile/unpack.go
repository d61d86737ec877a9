package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errWrongSize = errors.New("a page does not unpack to the size that it states")

// unpackInto fills dst exactly, and never takes more memory than that.
func unpackInto(dst, packed []byte, codec format.CompressionCodec) error {
	switch codec {
	case format.Snappy:
		if size, err := snappy.DecodedLen(packed); err != nil || size != len(dst) {
			return errWrongSize
		}
		_, err := snappy.Decode(dst, packed)
		return err
	case format.Zstd:
		unpacked, err := zstdDecoder().DecodeAll(packed, dst[:0:len(dst)])
		if err == nil && len(unpacked) != len(dst) {
			return errWrongSize
		}
		return err
	case format.Gzip:
		stream, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return errWrongSize
		}
		return fill(dst, stream)
	case format.Brotli:
		return fill(dst, brotli.NewReader(bytes.NewReader(packed)))
	case format.Lz4Raw:
		return unpackLZ4(dst, packed)
	case format.Lz4:
		return unpackHadoopLZ4(dst, packed)
	default:
		return fmt.Errorf("its pages are packed with %s, which Sluice cannot read", codec)
	}
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) // the option is valid
	return decoder
})

// fill reads on to the end of the stream, where its checksum is.
func fill(dst []byte, stream io.Reader) error {
	if _, err := io.ReadFull(stream, dst); err != nil {
		return errWrongSize
	}
	if surplus, err := io.Copy(io.Discard, io.LimitReader(stream, 1)); err != nil || surplus > 0 {
		return errWrongSize
	}
	return nil
}

func unpackLZ4(dst, packed []byte) error {
	if size, err := lz4.UncompressBlock(packed, dst); err != nil || size != len(dst) {
		return errWrongSize
	}
	return nil
}

// unpackHadoopLZ4 reads blocks that each follow their two sizes. Some old writers left those out.
func unpackHadoopLZ4(dst, packed []byte) error {
	room, rest := dst, packed
	for len(rest) >= 8 {
		size, packedSize := int(binary.BigEndian.Uint32(rest)), int(binary.BigEndian.Uint32(rest[4:]))
		if size > len(room) || packedSize > len(rest)-8 || unpackLZ4(room[:size], rest[8:8+packedSize]) != nil {
			break
		}
		room, rest = room[size:], rest[8+packedSize:]
	}
	if len(room) == 0 && len(rest) == 0 {
		return nil
	}
	return unpackLZ4(dst, packed)
}
