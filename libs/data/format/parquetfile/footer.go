package parquetfile

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

const (
	magic = "PAR1"
	// trailerSize is that of the footer's length and the magic, with which a file ends.
	trailerSize = 8
	maxFooter   = 64 << 20
)

// readFooter returns a file's schema and the list of its row groups.
func readFooter(content *io.SectionReader) (*format.FileMetaData, error) {
	trailer := make([]byte, trailerSize)
	if content.Size() >= trailerSize {
		if _, err := content.ReadAt(trailer, content.Size()-trailerSize); err != nil {
			return nil, err
		}
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	switch {
	case string(trailer[4:]) == "PARE":
		return nil, rows.Errorf("the file is encrypted, which Sluice cannot read")
	case string(trailer[4:]) != magic || size > content.Size()-trailerSize:
		return nil, rows.Errorf("it does not end as a Parquet file does; it is cut short, or of another format")
	case size > maxFooter:
		return nil, rows.Errorf("its footer is over the limit of %d MiB", maxFooter>>20)
	}
	footer := make([]byte, size)
	if _, err := content.ReadAt(footer, content.Size()-trailerSize-size); err != nil {
		return nil, err
	}
	// Decoding makes room for a list before it reads that. Passing over the footer first shows that its lists are as long as they claim.
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), footer, &struct{}{}); err != nil {
		return nil, damaged(err)
	}
	var metadata format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), footer, &metadata); err != nil {
		return nil, damaged(err)
	}
	return &metadata, nil
}

func damaged(cause any) *rows.Error { return rows.Errorf("the file is damaged: %v", cause) }
