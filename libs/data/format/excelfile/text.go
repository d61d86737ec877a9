package excelfile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Text has two layers of escapes: XML's own, and under them _x000D_ for a character that XML cannot hold.

// escapeSize is that of _x000D_.
const escapeSize = 7

// startsEscape has the bytes that may not stand for themselves.
var startsEscape = [256]bool{'&': true, '\r': true, '_': true}

var entities = map[string]rune{"amp": '&', "lt": '<', "gt": '>', "quot": '"', "apos": '\''}

// appendDecoded appends the characters that written text stands for.
func appendDecoded(dst, written []byte) []byte {
	for {
		at := slices.IndexFunc(written, func(c byte) bool { return startsEscape[c] })
		if at < 0 {
			return append(dst, written...)
		}
		character, size := decodeEscape(written[at:])
		dst = utf8.AppendRune(append(dst, written[:at]...), character)
		written = written[at+size:]
	}
}

// decodeEscape returns the first character of text, and how many bytes spell it.
func decodeEscape(text []byte) (character rune, size int) {
	switch text[0] {
	case '&':
		return decodeEntity(text)
	case '\r': // XML reads every line end as a line feed
		if bytes.HasPrefix(text, []byte("\r\n")) {
			return '\n', 2
		}
		return '\n', 1
	}
	first, isEscape := codeUnit(text)
	if !isEscape {
		return '_', 1
	}
	if second, isPair := codeUnit(text[escapeSize:]); isPair && utf16.IsSurrogate(first) {
		return utf16.DecodeRune(first, second), 2 * escapeSize
	}
	return first, escapeSize
}

func decodeEntity(text []byte) (character rune, size int) {
	const longest = len("&#x0010FFFF;")
	name, _, isClosed := bytes.Cut(text[1:min(len(text), longest)], []byte(";"))
	if named, isNamed := entities[string(name)]; isClosed && isNamed {
		return named, len(name) + 2
	}
	digits, isNumber := bytes.CutPrefix(name, []byte("#"))
	digits, isHex := bytes.CutPrefix(digits, []byte("x"))
	base := 10
	if isHex {
		base = 16
	}
	code, err := strconv.ParseUint(string(digits), base, 21)
	if !isClosed || !isNumber || err != nil {
		return '&', 1
	}
	return rune(code), len(name) + 2
}

// codeUnit reads an escape such as _x000D_ at the start of text.
func codeUnit(text []byte) (unit rune, ok bool) {
	if len(text) < escapeSize || text[0] != '_' || text[1] != 'x' || text[escapeSize-1] != '_' {
		return 0, false
	}
	code, err := strconv.ParseUint(string(text[2:escapeSize-1]), 16, 16)
	return rune(code), err == nil
}

// appendEncoded is the reverse of appendDecoded. The result may also stand in an attribute.
func appendEncoded(dst, text []byte) []byte {
	for at := 0; at < len(text); {
		character, size := utf8.DecodeRune(text[at:])
		switch {
		case character == '&', character == '<', character == '>', character == '"', character == '\r':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(character), 10), ';')
		case character < ' ' && character != '\n' && character != '\t', character == 0xfffe, character == 0xffff, mayStartEscape(text[at:]):
			dst = fmt.Appendf(dst, "_x%04X_", character)
		default:
			dst = utf8.AppendRune(dst, character)
		}
		at += size
	}
	return dst
}

// mayStartEscape reports whether text starts as _x000D does. What follows it may itself be written as an escape.
func mayStartEscape(text []byte) bool {
	if text[0] != '_' || len(text) < escapeSize {
		return false
	}
	_, isEscape := codeUnit(append(bytes.Clone(text[:escapeSize-1]), '_'))
	return isEscape
}
