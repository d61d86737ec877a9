package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// A leaf reads a column that has values, and not further columns. Each of its entries has two levels: how many of
// its optional ancestors are there, and which of its repeated ones has a new item. Only a whole entry has a value.
type leaf struct {
	storedType
	maxDefinition, maxRepetition uint32

	pages pages
	// inGroup and inPage count the entries that are yet to be read.
	inGroup, inPage          int64
	definitions, repetitions runs
	// dictionary has the text of each value. If indexed, the page's are in indexes, and otherwise in plain.
	dictionary [][]byte
	indexed    bool
	indexes    runs
	plain      decoded
	text       []byte

	// These are the levels of the next entry, if isAhead.
	definition, repetition uint32
	isAhead                bool
}

// decoded is a page's values, each as the bytes that the plain encoding has for it.
type decoded struct {
	values  encoding.Values
	data    []byte
	offsets []uint32
	width   int // 0 if they have offsets
	next    int
}

var booleans = [][]byte{[]byte("false"), []byte("true")}

func (l *leaf) startGroup(content *io.SectionReader, chunk *format.ColumnMetaData) {
	l.pages.reset(content, chunk)
	l.inGroup, l.inPage = chunk.NumValues, 0
	l.dictionary = nil
	l.isAhead = false
}

// hasMore reports whether the row group has another entry.
func (l *leaf) hasMore() bool { return l.isAhead || l.inGroup > 0 }

// peek reads the levels of the next entry, without moving past it.
func (l *leaf) peek() error {
	if l.isAhead {
		return nil
	}
	if l.inGroup <= 0 {
		return errors.New("a column has fewer values than there are rows")
	}
	for l.inPage <= 0 {
		if err := l.readPage(); err != nil {
			return err
		}
	}
	l.inGroup--
	l.inPage--
	l.isAhead = true
	hasDefinition, hasRepetition := true, true
	if l.maxDefinition > 0 {
		l.definition, hasDefinition = l.definitions.next()
	}
	if l.maxRepetition > 0 {
		l.repetition, hasRepetition = l.repetitions.next()
	}
	if !hasDefinition || !hasRepetition || l.definition > l.maxDefinition {
		return errShortPage
	}
	return nil
}

// take moves past the next entry, and returns its value or nil. That lasts until the next call.
func (l *leaf) take() (_ []byte, err error) {
	if err := l.peek(); err != nil {
		return nil, err
	}
	l.isAhead = false
	switch {
	case l.definition < l.maxDefinition:
		return nil, nil
	case l.indexed:
		index, ok := l.indexes.next()
		if !ok || int(index) >= len(l.dictionary) {
			return nil, errors.New("a value is not in its column's dictionary")
		}
		return l.dictionary[index], nil
	}
	stored, ok := l.plain.take()
	if !ok {
		return nil, errShortPage
	}
	l.text, err = l.format(l.text[:0], stored)
	return l.text, err
}

func (d *decoded) take() (_ []byte, ok bool) {
	i := d.next
	d.next++
	switch {
	case d.width > 0 && d.next*d.width <= len(d.data):
		return d.data[i*d.width : d.next*d.width], true
	case d.width == 0 && d.next < len(d.offsets):
		return d.data[d.offsets[i]:d.offsets[d.next]], true
	default:
		return nil, false
	}
}

func (l *leaf) readPage() error {
	header, body, err := l.pages.next()
	if err != nil {
		return err
	}
	switch header.Type {
	case format.DictionaryPage:
		return l.readDictionary(int(header.DictionaryPageHeader.V.NumValues), body)
	case format.DataPage:
		return l.startFirstVersion(&header.DataPageHeader.V, body)
	case format.DataPageV2:
		return l.startSecondVersion(&header.DataPageHeaderV2.V, body)
	default:
		return nil // an index
	}
}

func (l *leaf) readDictionary(count int, body []byte) error {
	if err := l.decode(&parquet.Plain, body); err != nil {
		return err
	}
	l.dictionary = nil
	texts := []byte{}
	for range count {
		stored, ok := l.plain.take()
		if !ok {
			return errShortPage
		}
		start := len(texts)
		var err error
		texts, err = l.format(texts, stored)
		if err != nil {
			return err
		}
		l.dictionary = append(l.dictionary, texts[start:len(texts):len(texts)])
	}
	return nil
}

// startFirstVersion takes a page whose levels, if the column has any, each follow their length.
func (l *leaf) startFirstVersion(header *format.DataPageHeader, body []byte) (err error) {
	levels := func(most uint32, by format.Encoding) runs {
		if most == 0 || err != nil {
			return runs{}
		}
		var data []byte
		data, body, err = cutSized(body)
		if by != format.RLE {
			err = fmt.Errorf("its levels are encoded as %s, which Sluice cannot read", by)
		}
		return runsUpTo(most, data)
	}
	l.repetitions = levels(l.maxRepetition, header.RepetitionLevelEncoding)
	l.definitions = levels(l.maxDefinition, header.DefinitionLevelEncoding)
	if err != nil {
		return err
	}
	l.inPage = int64(header.NumValues)
	return l.startValues(header.Encoding, body)
}

func (l *leaf) startSecondVersion(header *format.DataPageHeaderV2, body []byte) error {
	middle := int(header.RepetitionLevelsByteLength)
	end := middle + int(header.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > len(body) {
		return errShortPage
	}
	l.repetitions = runsUpTo(l.maxRepetition, body[:middle])
	l.definitions = runsUpTo(l.maxDefinition, body[middle:end])
	l.inPage = int64(header.NumValues)
	return l.startValues(header.Encoding, body[end:])
}

func runsUpTo(most uint32, data []byte) runs { return runs{data: data, width: uint(bits.Len32(most))} }

// cutSized splits off bytes that follow their length.
func cutSized(body []byte) (sized, rest []byte, _ error) {
	if len(body) < 4 || int(binary.LittleEndian.Uint32(body)) > len(body)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + binary.LittleEndian.Uint32(body)
	return body[4:end], body[end:], nil
}

func (l *leaf) startValues(by format.Encoding, body []byte) (err error) {
	l.indexed = true
	switch {
	case len(body) == 0: // the page has only nulls
		l.indexes = runs{}
	case by == format.PlainDictionary || by == format.RLEDictionary: //nolint:staticcheck // older files have the former
		l.indexes = runs{width: min(uint(body[0]), 32), data: body[1:]}
	case l.physical.Kind() == parquet.Boolean && by == format.RLE:
		l.dictionary = booleans
		body, _, err = cutSized(body)
		l.indexes = runsUpTo(1, body)
	case l.physical.Kind() == parquet.Boolean:
		l.dictionary = booleans
		l.indexes = runs{width: 1, data: body, isPacked: true, left: math.MaxUint64}
	default:
		l.indexed = false
		err = l.decode(parquet.LookupEncoding(by), body)
	}
	return err
}

func (l *leaf) decode(by encoding.Encoding, body []byte) (err error) {
	if err := refuseLongDeltas(by.Encoding(), body, l.inPage); err != nil {
		return err
	}
	d := &l.plain
	d.values, err = l.physical.Decode(l.physical.NewValues(d.data[:0], d.offsets[:0]), body, by)
	d.data, d.offsets = d.values.Data()
	d.width, d.next = l.width(), 0
	return err
}

// maxDeltaValues is how many a page may have in an encoding that is decoded whole, and can hold millions in a few bytes.
const maxDeltaValues = 16 << 20

// refuseLongDeltas looks at the count that such a page starts with, after the sizes of its blocks.
func refuseLongDeltas(by format.Encoding, body []byte, entries int64) error {
	if by != format.DeltaBinaryPacked && by != format.DeltaLengthByteArray && by != format.DeltaByteArray {
		return nil
	}
	var count uint64
	for range 3 {
		number, size := binary.Uvarint(body)
		if size <= 0 {
			return errShortPage
		}
		count, body = number, body[size:]
	}
	if count > uint64(min(max(entries, 0), maxDeltaValues)) {
		return fmt.Errorf("a page has %d values, which is more than its header says, or than the limit of %d", count, maxDeltaValues)
	}
	return nil
}
