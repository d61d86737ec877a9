package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A storedType is how a column's values are stored, and what they mean.
type storedType struct {
	physical parquet.Type
	rowType  rows.Type
	// format appends a value in the form of the rowType.
	format formatter
	// isNull says that the type has no values.
	isNull bool
}

type formatter func(dst, stored []byte) ([]byte, error)

// width is the size of a stored value, or 0 if that varies.
func (t storedType) width() int {
	switch t.physical.Kind() {
	case parquet.ByteArray:
		return 0
	case parquet.FixedLenByteArray:
		return t.physical.Length()
	default:
		return t.physical.Length() / 8 // which is in bits
	}
}

var physicalTypes = map[format.Type]storedType{
	format.Boolean:   {physical: parquet.BooleanType, rowType: rows.Boolean, format: appendText},
	format.Int32:     {physical: parquet.Int32Type, rowType: rows.Integer, format: appendInteger},
	format.Int64:     {physical: parquet.Int64Type, rowType: rows.Integer, format: appendInteger},
	format.Int96:     {physical: parquet.Int96Type, rowType: rows.Timestamp, format: appendJulianTime},
	format.Float:     {physical: parquet.FloatType, rowType: rows.Float, format: appendFloat},
	format.Double:    {physical: parquet.DoubleType, rowType: rows.Float, format: appendFloat},
	format.ByteArray: {physical: parquet.ByteArrayType, rowType: rows.Bytes, format: appendBytes},
}

// maxScale keeps a damaged decimal type from being written out with a billion zeros.
const maxScale = 1000

func typeOf(element *format.SchemaElement) (storedType, error) {
	t, isKnown := physicalTypes[element.Type.V]
	if element.Type.V == format.FixedLenByteArray && element.TypeLength.V > 0 && element.TypeLength.V <= math.MaxInt16 {
		t, isKnown = storedType{physical: parquet.FixedLenByteArrayType(int(element.TypeLength.V)), rowType: rows.Bytes, format: appendBytes}, true
	}
	if !isKnown {
		return t, errors.New("its type is not one of Parquet's")
	}
	isInteger, isBytes := t.rowType == rows.Integer, t.rowType == rows.Bytes
	fits := true
	means := func(rowType rows.Type, by formatter, isStoredSo bool) {
		t.rowType, t.format, fits = rowType, by, isStoredSo
	}
	switch logical := logicalTypeOf(element).(type) {
	case *format.NullType:
		t.rowType, t.isNull = rows.Text, true
	case *format.StringType, *format.EnumType:
		means(rows.Text, appendText, isBytes)
	case *format.JsonType:
		means(rows.JSON, appendText, isBytes)
	case *format.UUIDType:
		means(rows.UUID, appendUUID, t.width() == 16)
	case *format.Float16Type:
		means(rows.Float, appendHalfFloat, t.width() == 2)
	case *format.DecimalType:
		means(rows.Decimal, decimalFormatter(int(logical.Scale), isInteger), (isInteger || isBytes) && logical.Scale >= 0 && logical.Scale <= maxScale)
	case *format.DateType:
		means(rows.Date, appendDate, isInteger)
	case *format.TimeType:
		means(rows.Time, timeFormatter(logical.Unit), isInteger && logical.Unit.Value != nil)
	case *format.TimestampType:
		rowType := map[bool]rows.Type{true: rows.TimestampTZ, false: rows.Timestamp}[logical.IsAdjustedToUTC]
		means(rowType, timestampFormatter(logical.Unit, rowType), isInteger && logical.Unit.Value != nil)
	case *format.IntType:
		if !logical.IsSigned {
			means(map[int]rows.Type{4: rows.Integer, 8: rows.Decimal}[t.width()], appendUnsigned, isInteger)
		}
	}
	if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval {
		means(rows.Interval, appendInterval, isBytes && t.width() == 12)
	}
	if !fits {
		return t, fmt.Errorf("a %s cannot be stored as %s", t.rowType, element.Type.V)
	}
	return t, nil
}

// logicalTypeOf also reads the annotations of older writers.
func logicalTypeOf(element *format.SchemaElement) format.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}
	millis, micros := parquet.Millisecond.TimeUnit(), parquet.Microsecond.TimeUnit()
	unsigned := &format.IntType{}
	return map[deprecated.ConvertedType]format.LogicalTypeValue{
		deprecated.UTF8: &format.StringType{}, deprecated.Enum: &format.EnumType{}, deprecated.Json: &format.JsonType{},
		deprecated.List: &format.ListType{}, deprecated.Map: &format.MapType{}, deprecated.MapKeyValue: &format.MapType{},
		deprecated.Decimal: &format.DecimalType{Scale: element.Scale.V}, deprecated.Date: &format.DateType{},
		deprecated.TimeMillis: &format.TimeType{Unit: millis}, deprecated.TimeMicros: &format.TimeType{Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{Unit: millis, IsAdjustedToUTC: true},
		deprecated.TimestampMicros: &format.TimestampType{Unit: micros, IsAdjustedToUTC: true},
		deprecated.Uint8:           unsigned, deprecated.Uint16: unsigned, deprecated.Uint32: unsigned, deprecated.Uint64: unsigned,
	}[element.ConvertedType.V]
}

func integer(stored []byte) int64 {
	if len(stored) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(stored)))
	}
	return int64(binary.LittleEndian.Uint64(stored))
}

func appendText(dst, stored []byte) ([]byte, error)  { return append(dst, stored...), nil }
func appendBytes(dst, stored []byte) ([]byte, error) { return rows.AppendBytes(dst, stored), nil }

func appendInteger(dst, stored []byte) ([]byte, error) {
	return strconv.AppendInt(dst, integer(stored), 10), nil
}

func appendUnsigned(dst, stored []byte) ([]byte, error) {
	var wide [8]byte
	copy(wide[:], stored)
	return strconv.AppendUint(dst, binary.LittleEndian.Uint64(wide[:]), 10), nil
}

func appendUUID(dst, stored []byte) ([]byte, error) {
	return append(dst, uuid.UUID(stored).String()...), nil
}

func appendFloat(dst, stored []byte) ([]byte, error) {
	if len(stored) == 4 {
		return rows.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(stored))), 32), nil
	}
	return rows.AppendFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(stored)), 64), nil
}

// appendHalfFloat reads 16 bits: a sign, five of exponent and ten of fraction.
func appendHalfFloat(dst, stored []byte) ([]byte, error) {
	half := binary.LittleEndian.Uint16(stored)
	exponent, fraction := int(half>>10&0x1f), float64(half&0x3ff)
	var number float64
	switch {
	case exponent == 0:
		number = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		number = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		number = math.Inf(1)
	default:
		number = math.NaN()
	}
	if half>>15 == 1 {
		number = -number
	}
	return rows.AppendFloat(dst, number, 64), nil
}

func decimalFormatter(scale int, isInteger bool) formatter {
	const mostBytes = 512
	var unscaled, span big.Int
	return func(dst, stored []byte) ([]byte, error) {
		start := len(dst)
		switch {
		case isInteger:
			dst = strconv.AppendInt(dst, integer(stored), 10)
		case len(stored) > mostBytes:
			return dst, errors.New("a decimal has over a thousand digits")
		default:
			unscaled.SetBytes(stored)
			if len(stored) > 0 && stored[0] >= 0x80 { // two's complement
				unscaled.Sub(&unscaled, span.Lsh(big.NewInt(1), uint(8*len(stored))))
			}
			if unscaled.IsInt64() {
				dst = strconv.AppendInt(dst, unscaled.Int64(), 10)
			} else {
				dst = unscaled.Append(dst, 10)
			}
		}
		return insertPoint(dst, start, scale), nil
	}
}

// insertPoint puts a point before the last digits of the integer that starts at an index.
func insertPoint(number []byte, start, scale int) []byte {
	if scale == 0 {
		return number
	}
	if number[start] == '-' {
		start++
	}
	for len(number)-start <= scale {
		number = slices.Insert(number, start, '0')
	}
	return slices.Insert(number, len(number)-scale, '.')
}

const secondsInDay = 24 * 60 * 60

func appendDate(dst, stored []byte) ([]byte, error) {
	return rows.AppendTime(dst, time.Unix(integer(stored)*secondsInDay, 0).UTC(), rows.Date), nil
}

func instantOf(count int64, unit format.TimeUnit) time.Time {
	length := unit.Value.Duration()
	perSecond := int64(time.Second / length)
	return time.Unix(count/perSecond, count%perSecond*int64(length)).UTC()
}

func timestampFormatter(unit format.TimeUnit, t rows.Type) formatter {
	return func(dst, stored []byte) ([]byte, error) {
		return rows.AppendTime(dst, instantOf(integer(stored), unit), t), nil
	}
}

func timeFormatter(unit format.TimeUnit) formatter {
	return func(dst, stored []byte) ([]byte, error) {
		instant := instantOf(integer(stored), unit)
		switch {
		case instant.Equal(time.Unix(secondsInDay, 0)):
			return append(dst, "24:00:00"...), nil
		case instant.Unix() < 0 || instant.Unix() >= secondsInDay:
			return dst, errors.New("a time of day is not within a day")
		default:
			return rows.AppendTime(dst, instant, rows.Time), nil
		}
	}
}

// appendJulianTime reads the timestamps of Impala and Spark: nanoseconds, and then a Julian day.
func appendJulianTime(dst, stored []byte) ([]byte, error) {
	const unixEpoch = 2_440_588
	instant := time.Unix((integer(stored[8:])-unixEpoch)*secondsInDay, integer(stored[:8]))
	return rows.AppendTime(dst, instant.UTC(), rows.Timestamp), nil
}

// appendInterval reads months, days and milliseconds.
func appendInterval(dst, stored []byte) ([]byte, error) {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(stored[4*i:]) }
	millis := part(2)
	return fmt.Appendf(dst, "%d mons %d days %02d:%02d:%02d.%03d", part(0), part(1), millis/3_600_000, millis/60_000%60, millis/1000%60, millis%1000), nil
}
