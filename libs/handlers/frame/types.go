package frame

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/shopspring/decimal"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
)

// A speller appends a value as its [csvfile.Type] is spelled.
type speller func(dst []byte, v parquet.Value) ([]byte, error)

func of(t csvfile.Type) Column { return Column{Column: csvfile.Column{Type: t}} }

// typeOf returns no speller for a type that SQL has none for.
func typeOf(stored *parquet.Column) (Column, speller) {
	if !stored.Leaf() || stored.Repeated() {
		return Column{}, nil
	}
	var logical format.LogicalTypeValue
	if annotation := stored.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch logical := logical.(type) {
	case *format.NullType:
		return Column{Column: csvfile.Column{Empty: true}}, spellText
	case *format.StringType, *format.EnumType, *format.JsonType:
		return of(csvfile.Text), spellText
	case *format.UUIDType:
		return of(csvfile.Text), spellUUID
	case *format.DecimalType:
		return of(csvfile.Decimal), decimalSpeller(logical.Scale)
	case *format.DateType:
		return of(csvfile.Date), spellDate
	case *format.TimeType:
		return of(csvfile.Text), timeSpeller(logical.Unit.Value.Duration(), "15:04:05.999999")
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return of(csvfile.TimestampTZ), timeSpeller(logical.Unit.Value.Duration(), "2006-01-02 15:04:05.999999-07:00")
		}
		return of(csvfile.Timestamp), timeSpeller(logical.Unit.Value.Duration(), "2006-01-02 15:04:05.999999")
	case *format.IntType:
		if !logical.IsSigned && logical.BitWidth == 64 {
			return of(csvfile.Decimal), spellUnsigned
		} else if !logical.IsSigned {
			return of(csvfile.Integer), spellUnsigned
		}
	case nil:
	default:
		return Column{}, nil
	}
	return plainTypeOf(stored.Type().Kind())
}

func plainTypeOf(kind parquet.Kind) (Column, speller) {
	switch kind {
	case parquet.Boolean:
		return of(csvfile.Boolean), func(dst []byte, v parquet.Value) ([]byte, error) { return strconv.AppendBool(dst, v.Boolean()), nil }
	case parquet.Int32, parquet.Int64:
		return of(csvfile.Integer), func(dst []byte, v parquet.Value) ([]byte, error) { return strconv.AppendInt(dst, integer(v), 10), nil }
	case parquet.Float, parquet.Double:
		return Column{Column: csvfile.Column{Type: csvfile.Decimal}, Float: true}, spellFloat
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return Column{Binary: true}, func(dst []byte, v parquet.Value) ([]byte, error) {
			return hex.AppendEncode(append(dst, `\x`...), v.ByteArray()), nil
		}
	default:
		return Column{}, nil
	}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func spellText(dst []byte, v parquet.Value) ([]byte, error) {
	return append(dst, v.ByteArray()...), nil
}

// spellJSON gives text as it is, and any other value as JSON.
func spellJSON(dst []byte, v parquet.Value) ([]byte, error) {
	var text string
	if document := v.ByteArray(); len(document) > 0 && document[0] == '"' && json.Unmarshal(document, &text) == nil {
		return append(dst, text...), nil
	}
	return spellText(dst, v)
}

func spellUUID(dst []byte, v parquet.Value) ([]byte, error) {
	id, err := uuid.FromBytes(v.ByteArray())
	return append(dst, id.String()...), err
}

func spellUnsigned(dst []byte, v parquet.Value) ([]byte, error) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10), nil
	}
	return strconv.AppendUint(dst, v.Uint64(), 10), nil
}

func spellFloat(dst []byte, v parquet.Value) ([]byte, error) {
	x, bits := v.Double(), 64
	if v.Kind() == parquet.Float {
		x = float64(v.Float())
		bits = 32
	}
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return dst, errors.New(strconv.FormatFloat(x, 'f', -1, 64) + " is not a number that every database keeps; replace it first, as with None")
	}
	return strconv.AppendFloat(dst, x, 'f', -1, bits), nil
}

func decimalSpeller(scale int32) speller {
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

func spellDate(dst []byte, v parquet.Value) ([]byte, error) {
	return time.Unix(integer(v)*24*60*60, 0).UTC().AppendFormat(dst, time.DateOnly), nil
}

func timeSpeller(unit time.Duration, layout string) speller {
	perSecond := int64(time.Second / unit)
	return func(dst []byte, v parquet.Value) ([]byte, error) {
		moment := time.Unix(integer(v)/perSecond, integer(v)%perSecond*int64(unit)).UTC()
		if moment.Nanosecond()%1000 != 0 {
			return dst, errors.New(`the time has nanoseconds, which SQL would drop; round it first, as with .dt.round("us")`)
		}
		return moment.AppendFormat(dst, layout), nil
	}
}
