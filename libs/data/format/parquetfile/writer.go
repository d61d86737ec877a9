package parquetfile

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A row group is in memory until it is written, at whichever of these it reaches first.
const (
	groupRows  = 250_000
	groupBytes = 24 << 20
)

var codecs = map[string]compress.Codec{
	"": &parquet.Snappy, "snappy": &parquet.Snappy, "zstd": &parquet.Zstd, "gzip": &parquet.Gzip, "none": &parquet.Uncompressed,
}

type writer struct{ codec compress.Codec }

// Write sets the rows aside first if they have decimals, whose scale the schema must state.
func (w writer) Write(out io.Writer, source rows.Reader) error {
	columns := slices.Clone(source.Columns())
	sizes := make([]rows.Size, len(columns))
	verified := rows.Verify(source, true)
	if !slices.ContainsFunc(columns, func(c rows.Column) bool { return c.Type == rows.Decimal }) {
		return w.write(out, verified, columns, sizes)
	}
	spooled, err := rows.Spool(rows.Watch(verified, func(values [][]byte) error {
		for i, c := range columns {
			if c.Type == rows.Decimal {
				sizes[i].Add(c.Type, values[i])
			}
		}
		return nil
	}))
	if err != nil {
		return err
	}
	defer spooled.Close()
	return w.write(out, spooled, columns, sizes)
}

func (w writer) write(out io.Writer, source rows.Reader, columns []rows.Column, sizes []rows.Size) error {
	names := rows.Names(columns)
	rows.NameApart(names)
	schema := orderedGroup{Group: parquet.Group{}, names: names}
	encoders := make([]encoder, len(columns))
	for i, c := range columns {
		node, encode, err := storedAs(c, sizes[i])
		if err != nil {
			return &rows.Error{Column: c.Name, Cause: err.Error()}
		}
		schema.Group[names[i]] = parquet.Optional(parquet.Encoded(node, &parquet.Plain))
		encoders[i] = encode
	}
	// The first version of pages, and the plain encoding, are what every reader knows.
	file := parquet.NewWriter(out, parquet.NewSchema("schema", schema), parquet.Compression(w.codec), parquet.DataPageVersion(1))
	batch := []parquet.Row{make(parquet.Row, len(columns))}
	count, size := 0, 0
	for source.Next() {
		for i, value := range source.Values() {
			stored, err := encodeOptional(encoders[i], value, i)
			if err != nil {
				return &rows.Error{Position: source.Position(), Column: columns[i].Name, Cause: err.Error()}
			}
			batch[0][i] = stored
			size += len(value)
		}
		if _, err := file.WriteRows(batch); err != nil {
			return err
		}
		count++
		if count < groupRows && size < groupBytes {
			continue
		}
		count, size = 0, 0
		if err := file.Flush(); err != nil {
			return err
		}
	}
	if err := source.Err(); err != nil {
		return err
	}
	return file.Close()
}

func encodeOptional(encode encoder, value []byte, column int) (parquet.Value, error) {
	if value == nil {
		return parquet.NullValue().Level(0, 0, column), nil
	}
	stored, err := encode(value)
	return stored.Level(0, 1, column), err
}

// An orderedGroup has its fields in the order of its names, where a plain one sorts them.
type orderedGroup struct {
	parquet.Group
	names []string
}

func (g orderedGroup) Fields() []parquet.Field {
	byName := map[string]parquet.Field{}
	for _, f := range g.Group.Fields() {
		byName[f.Name()] = f
	}
	fields := make([]parquet.Field, len(g.names))
	for i, name := range g.names {
		fields[i] = byName[name]
	}
	return fields
}
