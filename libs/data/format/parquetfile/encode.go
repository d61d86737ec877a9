package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// An encoder takes a value that is in the form of its type. The result lasts until the next call.
type encoder func(value []byte) (parquet.Value, error)

func cannotKeep(value []byte, as string) error {
	return errors.New(rowdata.Excerpt(value) + " is beyond what Parquet keeps as " + as + "; change it in the query, or make it text there")
}

// storedAs returns the type that keeps a column's values exactly. An interval is text, as Parquet's own cannot be negative.
func storedAs(c rows.Column, size rows.Size) (parquet.Node, encoder, error) {
	switch c.Type {
	case rows.Boolean:
		return parquet.Leaf(parquet.BooleanType), func(v []byte) (parquet.Value, error) { return parquet.BooleanValue(string(v) == "true"), nil }, nil
	case rows.Integer:
		return parquet.Int(64), encodeInteger, nil
	case rows.Decimal:
		return decimalOf(c, size)
	case rows.Float:
		return parquet.Leaf(parquet.DoubleType), encodeFloat, nil
	case rows.Bytes:
		return parquet.Leaf(parquet.ByteArrayType), encodeBytes, nil
	case rows.Date:
		return parquet.Date(), encodeDate, nil
	case rows.Timestamp:
		return parquet.TimestampAdjusted(parquet.Microsecond, false), microsecondsSince(time.Unix(0, 0), time.DateTime, c.Type), nil
	case rows.TimestampTZ:
		return parquet.TimestampAdjusted(parquet.Microsecond, true), microsecondsSince(time.Unix(0, 0), time.DateTime+"Z07:00", c.Type), nil
	case rows.Time:
		midnight := time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)
		return parquet.TimeAdjusted(parquet.Microsecond, false), microsecondsSince(midnight, time.TimeOnly, c.Type), nil
	case rows.UUID:
		return parquet.UUID(), encodeUUID, nil
	case rows.JSON:
		return parquet.JSON(), encodeText, nil
	default:
		return parquet.String(), encodeText, nil
	}
}

func encodeText(value []byte) (parquet.Value, error) { return parquet.ByteArrayValue(value), nil }

func encodeInteger(value []byte) (parquet.Value, error) {
	number, err := strconv.ParseInt(string(value), 10, 64)
	return parquet.Int64Value(number), err
}

func encodeFloat(value []byte) (parquet.Value, error) {
	number, err := strconv.ParseFloat(string(value), 64)
	return parquet.DoubleValue(number), err
}

func encodeBytes(value []byte) (parquet.Value, error) {
	data, ok := rows.DecodeBytes(value)
	if !ok {
		return parquet.Value{}, cannotKeep(value, "bytes")
	}
	return parquet.ByteArrayValue(data), nil
}

func encodeUUID(value []byte) (parquet.Value, error) {
	id, err := uuid.ParseBytes(value)
	return parquet.FixedLenByteArrayValue(id[:]), err
}

func encodeDate(value []byte) (parquet.Value, error) {
	day, err := time.Parse(time.DateOnly, string(value))
	if err != nil {
		return parquet.Value{}, cannotKeep(value, "a date")
	}
	return parquet.Int32Value(int32(day.Unix() / secondsInDay)), nil
}

func microsecondsSince(start time.Time, layout string, t rows.Type) encoder {
	return func(value []byte) (parquet.Value, error) {
		instant, err := time.Parse(layout, string(value))
		if err != nil || instant.Nanosecond()%int(time.Microsecond) != 0 {
			return parquet.Value{}, cannotKeep(value, "a "+t.String()+" in microseconds")
		}
		return parquet.Int64Value(instant.UnixMicro() - start.UnixMicro()), nil
	}
}

var declaredScale = regexp.MustCompile(`\(\d+, ?(\d+)\)`)

// decimalOf takes the scale that the source declares, if any, so that the files of all days have one schema.
// It takes 38 digits, which most readers allow, unless the values need 76.
func decimalOf(c rows.Column, size rows.Size) (parquet.Node, encoder, error) {
	scale := size.Fraction
	if declared := declaredScale.FindStringSubmatch(c.Native); declared != nil {
		places, _ := strconv.Atoi(declared[1])
		scale = max(scale, places)
	}
	precision, width := 38, 16
	if size.Whole+scale > precision {
		precision, width = 76, 32
	}
	if size.Whole+scale > precision {
		return nil, nil, fmt.Errorf("its numbers have %d digits, and Parquet's decimals at most %d; round them, or make them text", size.Whole+scale, precision)
	}
	return parquet.Decimal(scale, precision, parquet.FixedLenByteArrayType(width)), decimalEncoder(scale, width), nil
}

func decimalEncoder(scale, width int) encoder {
	span := new(big.Int).Lsh(big.NewInt(1), uint(8*width))
	stored := make([]byte, width)
	var digits []byte
	var unscaled big.Int
	return func(value []byte) (parquet.Value, error) {
		whole, fraction, _ := bytes.Cut(value, []byte("."))
		digits = append(digits[:0], whole...)
		digits = append(digits, fraction[:min(len(fraction), scale)]...) // the rest are zeros
		for range scale - len(fraction) {
			digits = append(digits, '0')
		}
		if _, ok := unscaled.SetString(string(digits), 10); !ok {
			return parquet.Value{}, cannotKeep(value, "a decimal")
		}
		if unscaled.Sign() < 0 { // two's complement
			unscaled.Add(&unscaled, span)
		}
		return parquet.FixedLenByteArrayValue(unscaled.FillBytes(stored)), nil
	}
}
