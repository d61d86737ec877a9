package frame

import (
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/shopspring/decimal"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A formatter appends a value in the form of its [rows.Type].
type formatter func(dst []byte, v parquet.Value) ([]byte, error)

// of returns a column whose values need no check, unless they are text, which may hold a NUL.
func of(t rows.Type) rows.Column { return rows.Column{Type: t, Verified: t != rows.Text} }

// typeOf returns no formatter for a type that SQL has none for.
func typeOf(stored *parquet.Column) (rows.Column, formatter) {
	if !stored.Leaf() || stored.Repeated() {
		return rows.Column{}, nil
	}
	var logical format.LogicalTypeValue
	if annotation := stored.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch logical := logical.(type) {
	case *format.NullType:
		return rows.Column{Empty: true}, appendText
	case *format.StringType, *format.EnumType, *format.JsonType:
		return of(rows.Text), appendText
	case *format.UUIDType:
		return of(rows.UUID), appendUUID
	case *format.DecimalType:
		return of(rows.Decimal), decimalFormatter(logical.Scale)
	case *format.DateType:
		return of(rows.Date), appendDate
	case *format.TimeType:
		return of(rows.Time), timeFormatter(logical.Unit.Value.Duration(), rows.Time)
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return of(rows.TimestampTZ), timeFormatter(logical.Unit.Value.Duration(), rows.TimestampTZ)
		}
		return of(rows.Timestamp), timeFormatter(logical.Unit.Value.Duration(), rows.Timestamp)
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return of(rows.Decimal), appendUnsigned
		} else if !logical.IsSigned {
			return of(rows.Integer), appendUnsigned
		}
	case nil:
	default:
		return rows.Column{}, nil
	}
	return plainTypeOf(stored.Type().Kind())
}

func plainTypeOf(kind parquet.Kind) (rows.Column, formatter) {
	switch kind {
	case parquet.Boolean:
		return of(rows.Boolean), func(dst []byte, v parquet.Value) ([]byte, error) { return strconv.AppendBool(dst, v.Boolean()), nil }
	case parquet.Int32, parquet.Int64:
		return of(rows.Integer), func(dst []byte, v parquet.Value) ([]byte, error) { return strconv.AppendInt(dst, integer(v), 10), nil }
	case parquet.Float, parquet.Double:
		return of(rows.Float), appendFloat
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return of(rows.Bytes), func(dst []byte, v parquet.Value) ([]byte, error) {
			return rows.AppendBytes(dst, v.ByteArray()), nil
		}
	default:
		return rows.Column{}, nil
	}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendText(dst []byte, v parquet.Value) ([]byte, error) {
	return append(dst, v.ByteArray()...), nil
}

// appendJSON gives text as it is, and any other value as JSON.
func appendJSON(dst []byte, v parquet.Value) ([]byte, error) {
	var text string
	if document := v.ByteArray(); len(document) > 0 && document[0] == '"' && json.Unmarshal(document, &text) == nil {
		return append(dst, text...), nil
	}
	return appendText(dst, v)
}

func appendUUID(dst []byte, v parquet.Value) ([]byte, error) {
	id, err := uuid.FromBytes(v.ByteArray())
	return append(dst, id.String()...), err
}

func appendUnsigned(dst []byte, v parquet.Value) ([]byte, error) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10), nil
	}
	return strconv.AppendUint(dst, v.Uint64(), 10), nil
}

func appendFloat(dst []byte, v parquet.Value) ([]byte, error) {
	if v.Kind() == parquet.Float {
		return rows.AppendFloat(dst, float64(v.Float()), 32), nil
	}
	return rows.AppendFloat(dst, v.Double(), 64), nil
}

func decimalFormatter(scale int32) formatter {
	var unscaled, span big.Int
	return func(dst []byte, v parquet.Value) ([]byte, error) {
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			unscaled.SetInt64(integer(v))
		} else if digits := v.ByteArray(); unscaled.SetBytes(digits).BitLen() == 8*len(digits) {
			unscaled.Sub(&unscaled, span.Lsh(big.NewInt(1), uint(8*len(digits)))) // two's complement
		}
		return append(dst, decimal.NewFromBigInt(&unscaled, -scale).StringFixed(scale)...), nil
	}
}

func appendDate(dst []byte, v parquet.Value) ([]byte, error) {
	return time.Unix(integer(v)*24*60*60, 0).UTC().AppendFormat(dst, time.DateOnly), nil
}

func timeFormatter(unit time.Duration, t rows.Type) formatter {
	perSecond := int64(time.Second / unit)
	return func(dst []byte, v parquet.Value) ([]byte, error) {
		instant := time.Unix(integer(v)/perSecond, integer(v)%perSecond*int64(unit)).UTC()
		if instant.Nanosecond()%1000 != 0 {
			return dst, errors.New(`the time has nanoseconds, which SQL would drop; round it first, as with .dt.round("us")`)
		}
		return rows.AppendTime(dst, instant, t), nil
	}
}
