package postgres

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// binaryForm names the raw form in which the server sends and receives values.
const binaryForm = "postgresql binary"

// A binaryEncoder appends a value in the server's binary form, which spares the server parsing it.
// ok is false for a value that is left for the server to read as text, or to refuse.
type binaryEncoder func(dst, value []byte) (_ []byte, ok bool)

var binaryEncoders = map[string]binaryEncoder{
	"text": appendAsItIs, "character varying": appendAsItIs, "character": appendAsItIs, "json": appendAsItIs, "jsonb": appendJSONB,
	"smallint": appendSmallint, "integer": appendInteger, "bigint": appendBigint, "numeric": appendNumeric,
	"real": appendReal, "double precision": appendDouble, "boolean": appendBoolean, "bytea": appendBytea, "uuid": appendUUID,
	"date": appendDate, "timestamp without time zone": timestampEncoder(rows.Timestamp), "timestamp with time zone": timestampEncoder(rows.TimestampTZ),
}

// binaryEncoderFor returns nil for a native type that has none.
func binaryEncoderFor(native string) binaryEncoder {
	return binaryEncoders[typeModifier.ReplaceAllString(native, "")]
}

func appendAsItIs(dst, value []byte) ([]byte, bool) { return append(dst, value...), true }

func appendJSONB(dst, value []byte) ([]byte, bool) {
	const version = 1
	return append(append(dst, version), value...), true
}

func appendBoolean(dst, value []byte) ([]byte, bool) {
	if string(value) == "true" {
		return append(dst, 1), true
	}
	return append(dst, 0), string(value) == "false"
}

func appendSmallint(dst, value []byte) ([]byte, bool) {
	number, err := strconv.Atoi(string(value))
	return binary.BigEndian.AppendUint16(dst, uint16(number)), err == nil && number == int(int16(number))
}

func appendInteger(dst, value []byte) ([]byte, bool) {
	number, err := strconv.Atoi(string(value))
	return binary.BigEndian.AppendUint32(dst, uint32(number)), err == nil && number == int(int32(number))
}

func appendBigint(dst, value []byte) ([]byte, bool) {
	number, err := strconv.Atoi(string(value))
	return binary.BigEndian.AppendUint64(dst, uint64(number)), err == nil
}

func appendReal(dst, value []byte) ([]byte, bool) {
	number, err := strconv.ParseFloat(string(value), 32)
	return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(number))), err == nil
}

func appendDouble(dst, value []byte) ([]byte, bool) {
	const serversNaN = 0x7ff8 << 48 // Go's has other bits, and a merge compares those
	number, err := strconv.ParseFloat(string(value), 64)
	if math.IsNaN(number) {
		return binary.BigEndian.AppendUint64(dst, serversNaN), true
	}
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(number)), err == nil
}

// appendNumeric gives the number of groups of four digits, the power of 10,000 of the first, the sign, the scale, and the groups.
func appendNumeric(dst, value []byte) ([]byte, bool) {
	const groupSize, negative, longest = 4, 0x4000, 4000
	unsigned, isNegative := bytes.CutPrefix(value, []byte("-"))
	whole, fraction, _ := bytes.Cut(unsigned, []byte("."))
	if len(whole) == 0 || len(value) > longest {
		return dst, false
	}
	wholeGroups := (len(whole) + groupSize - 1) / groupSize
	groups := wholeGroups + (len(fraction)+groupSize-1)/groupSize
	sign := 0
	if isNegative {
		sign = negative
	}
	for _, field := range [...]int{groups, wholeGroups - 1, sign, len(fraction)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(field))
	}
	var group uint16
	filled := wholeGroups*groupSize - len(whole)
	for _, digits := range [...][]byte{whole, fraction} {
		for _, c := range digits {
			if c < '0' || c > '9' {
				return dst, false
			}
			group = group*10 + uint16(c-'0')
			filled++
			if filled == groupSize {
				dst = binary.BigEndian.AppendUint16(dst, group)
				group, filled = 0, 0
			}
		}
	}
	if filled == 0 {
		return dst, true
	}
	for range groupSize - filled {
		group *= 10
	}
	return binary.BigEndian.AppendUint16(dst, group), true
}

func appendBytea(dst, value []byte) ([]byte, bool) {
	data, ok := rows.DecodeBytes(value)
	return append(dst, data...), ok
}

func appendUUID(dst, value []byte) ([]byte, bool) {
	id, err := uuid.ParseBytes(value)
	return append(dst, id[:]...), err == nil
}

// epoch is where the server's days and microseconds count from.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func appendDate(dst, value []byte) ([]byte, bool) {
	const secondsInDay = 24 * 60 * 60
	if string(value) == "infinity" {
		return binary.BigEndian.AppendUint32(dst, math.MaxInt32), true
	}
	day, form, ok := rows.ReadInstant(value)
	return binary.BigEndian.AppendUint32(dst, uint32((day.Unix()-epoch.Unix())/secondsInDay)), ok && form == rows.Date
}

func timestampEncoder(t rows.Type) binaryEncoder {
	epochMicro := epoch.UnixMicro()
	return func(dst, value []byte) ([]byte, bool) {
		if string(value) == "infinity" {
			return binary.BigEndian.AppendUint64(dst, math.MaxInt64), true
		}
		instant, form, ok := rows.ReadInstant(value)
		isExact := instant.Nanosecond()%int(time.Microsecond) == 0
		return binary.BigEndian.AppendUint64(dst, uint64(instant.UnixMicro()-epochMicro)), ok && form == t && isExact
	}
}
