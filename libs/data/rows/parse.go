package rows

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"unicode/utf8"

	"github.com/google/uuid"
)

// A parser appends a value in the form of one type, or else says what is wrong with it, and what to do.
type parser func(dst, value []byte) (_ []byte, complaint string)

const nullsAdvice = "if it means no value, list it in `nulls`"

// parsers has those of every type but the numbers. Only a server can judge an interval.
var parsers = map[Type]parser{
	Text: parseText, Interval: parseText, Boolean: parseBoolean, Bytes: parseBytes, UUID: parseUUID, JSON: parseJSON,
	Date: parseDate, Timestamp: parseTimestamp, TimestampTZ: parseTimestampTZ, Time: parseTime,
}

func parseText(dst, value []byte) ([]byte, string) {
	switch {
	case bytes.IndexByte(value, 0) >= 0:
		return dst, "holds a NUL character, which text in SQL cannot; remove it, or make the column `bytes`"
	case !utf8.Valid(value):
		return dst, "is not UTF-8; make the column `bytes`"
	}
	return append(dst, value...), ""
}

// booleanWords has the words for true and for false in turn.
var booleanWords = [...]string{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0", "on", "off"}

// ParseBoolean reads the usual words for true and false, in any letter case. It is for
// a column that is known to be boolean, since elsewhere "no" may be Norway.
func ParseBoolean(text []byte) (value, ok bool) {
	for i, word := range booleanWords {
		if len(text) == len(word) && bytes.EqualFold(text, []byte(word)) {
			return i%2 == 0, true
		}
	}
	return false, false
}

func parseBoolean(dst, value []byte) ([]byte, string) {
	truth, ok := ParseBoolean(bytes.TrimSpace(value))
	if !ok {
		return dst, "is not a boolean; " + nullsAdvice
	}
	return strconv.AppendBool(dst, truth), ""
}

func booleanAsNumber(dst, value []byte) ([]byte, string) {
	switch string(value) {
	case "true":
		return append(dst, '1'), ""
	case "false":
		return append(dst, '0'), ""
	default:
		return numberParser(Integer, false)(dst, value)
	}
}

const bytesPrefix = `\x`

// AppendBytes appends data in the form of [Bytes].
func AppendBytes(dst, data []byte) []byte { return hex.AppendEncode(append(dst, bytesPrefix...), data) }

// DecodeBytes returns the data that a value of [Bytes] stands for, which is never nil.
func DecodeBytes(value []byte) (_ []byte, ok bool) {
	digits, hasPrefix := bytes.CutPrefix(value, []byte(bytesPrefix))
	data, err := hex.AppendDecode([]byte{}, digits)
	return data, hasPrefix && err == nil
}

// parseBytes takes other text for its own bytes, unless a backslash in it may be an escape.
func parseBytes(dst, value []byte) ([]byte, string) {
	if bytes.IndexByte(value, '\\') < 0 {
		return AppendBytes(dst, value), ""
	}
	data, ok := DecodeBytes(value)
	if !ok {
		return dst, `is not bytes; write them as \x and pairs of hexadecimal digits`
	}
	return AppendBytes(dst, data), ""
}

func parseUUID(dst, value []byte) ([]byte, string) {
	digits := bytes.ReplaceAll(bytes.Trim(value, " {}"), []byte("-"), nil)
	id, err := uuid.ParseBytes(digits)
	if err != nil || len(digits) != 32 {
		return dst, "is not a uuid; " + nullsAdvice
	}
	return append(dst, id.String()...), ""
}

func parseJSON(dst, value []byte) ([]byte, string) {
	if !json.Valid(value) {
		return dst, "is not JSON; " + nullsAdvice
	}
	return parseText(dst, value)
}
