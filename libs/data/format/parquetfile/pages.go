package parquetfile

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Writers aim at pages of 1 MiB, but some put all that a row group has of a column in one.
const maxPageBytes = 256 << 20

// pages reads those of one column in one row group.
type pages struct {
	codec   format.CompressionCodec
	input   *bufio.Reader
	headers *thrift.Decoder
	// size is that of the whole file.
	size             int64
	packed, unpacked []byte
}

// reset moves to the start of a row group.
func (p *pages) reset(content *io.SectionReader, chunk *format.ColumnMetaData) {
	start := chunk.DataPageOffset
	if offset := chunk.DictionaryPageOffset; offset > 0 && (offset < start || start == 0) {
		start = offset
	}
	if p.input == nil {
		p.input = bufio.NewReader(nil)
		p.headers = thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(p.input))
	}
	start = min(max(start, 0), content.Size())
	p.input.Reset(io.NewSectionReader(content, start, content.Size()-start))
	p.codec = chunk.Codec
	p.size = content.Size()
}

// next returns a page's header, and its body unpacked. That lasts until the next call.
func (p *pages) next() (*format.PageHeader, []byte, error) {
	header := &format.PageHeader{}
	if err := p.headers.Decode(header); err != nil {
		return nil, nil, fmt.Errorf("a page's header cannot be read: %w", err)
	}
	packedSize, size := int(header.CompressedPageSize), int(header.UncompressedPageSize)
	switch {
	case min(packedSize, size) < 0 || int64(packedSize) > p.size:
		return nil, nil, errors.New("a page is larger than the file")
	case max(packedSize, size) > maxPageBytes:
		return nil, nil, fmt.Errorf("a page of %d bytes is over the limit of %d MiB", max(packedSize, size), maxPageBytes>>20)
	}
	p.packed = slices.Grow(p.packed[:0], packedSize)[:packedSize]
	if _, err := io.ReadFull(p.input, p.packed); err != nil {
		return nil, nil, fmt.Errorf("a page cannot be read: %w", err)
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(p.packed) {
		return nil, nil, errors.New("a page does not match its checksum")
	}
	body, err := p.unpack(p.plainBytes(header), size)
	return header, body, err
}

// plainBytes returns how many at the start of a page are not packed.
func (p *pages) plainBytes(header *format.PageHeader) int {
	second := &header.DataPageHeaderV2.V
	if p.codec == format.Uncompressed || second.IsCompressed.Valid && !second.IsCompressed.V {
		return len(p.packed)
	}
	return int(second.RepetitionLevelsByteLength) + int(second.DefinitionLevelsByteLength)
}

func (p *pages) unpack(plain, size int) ([]byte, error) {
	if plain == len(p.packed) {
		return p.packed, nil
	}
	if plain < 0 || plain > min(size, len(p.packed)) {
		return nil, errShortPage
	}
	p.unpacked = slices.Grow(p.unpacked[:0], size)[:size]
	copy(p.unpacked, p.packed[:plain])
	return p.unpacked, unpackInto(p.unpacked[plain:], p.packed[plain:], p.codec)
}

var errShortPage = errors.New("a page holds less than its header says")
