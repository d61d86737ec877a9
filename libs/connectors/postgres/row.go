package postgres

import (
	"bytes"
	"regexp"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// row implements [sqldb.Row], over values in the server's text format.
type row struct {
	values [][]byte
	fields []pgconn.FieldDescription
}

func (r *row) Text(column int) []byte   { return r.values[column] }
func (r *row) IsNumber(column int) bool { return isNumber(r.fields[column].DataTypeOID) }

func (r *row) AppendJSON(dst []byte, column int) []byte {
	return appendJSON(dst, r.values[column], r.fields[column].DataTypeOID)
}

func isNumber(oid uint32) bool {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		return true
	}
	return false
}

var isoTimestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d) ([\d:.]+)([+-]\d\d(?::\d\d)?)?$`)

func appendJSON(dst, text []byte, oid uint32) []byte {
	switch {
	case text == nil:
		return append(dst, "null"...)
	case oid == pgtype.BoolOID && text[0] == 't':
		return append(dst, "true"...)
	case oid == pgtype.BoolOID:
		return append(dst, "false"...)
	case oid == pgtype.BitOID && len(text) == 1:
		return append(dst, text...)
	case isNumber(oid) && text[len(text)-1] <= '9', oid == pgtype.JSONOID, oid == pgtype.JSONBOID:
		return append(dst, text...)
	case oid == pgtype.TimestampOID || oid == pgtype.TimestamptzOID:
		if parts := isoTimestamp.FindSubmatch(text); parts != nil {
			text = bytes.Replace(text, []byte(" "), []byte("T"), 1)
			if len(parts[3]) == len("+01") {
				text = append(text, ":00"...)
			}
		}
	case len(text) > 0 && text[0] == '{':
		if array, ok := appendArray(dst, text, oid); ok {
			return array
		}
	}
	return sqldb.AppendJSONString(dst, text)
}

// typeMaps holds pgtype.Maps, which are not safe for concurrent use.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// appendArray appends an array of a built-in type as nested JSON arrays.
func appendArray(dst, text []byte, oid uint32) ([]byte, bool) {
	types, _ := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	known, ok := types.TypeForOID(oid)
	if !ok || oid == pgtype.BoxArrayOID { // boxes are separated by semicolons
		return nil, false
	}
	codec, ok := known.Codec.(*pgtype.ArrayCodec)
	var array pgtype.Array[pgtype.Text]
	if !ok || types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array) != nil {
		return nil, false
	}
	return appendElements(dst, array.Elements, array.Dims, codec.ElementType.OID), true
}

func appendElements(dst []byte, elements []pgtype.Text, dimensions []pgtype.ArrayDimension, oid uint32) []byte {
	dst = append(dst, '[')
	for at := 0; at < len(elements); {
		if at > 0 {
			dst = append(dst, ',')
		}
		size := len(elements) / int(dimensions[0].Length)
		switch {
		case len(dimensions) > 1:
			dst = appendElements(dst, elements[at:at+size], dimensions[1:], oid)
		case elements[at].Valid:
			dst = appendJSON(dst, append([]byte{}, elements[at].String...), oid)
		default:
			dst = appendJSON(dst, nil, oid)
		}
		at += size
	}
	return append(dst, ']')
}
